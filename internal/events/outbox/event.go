package outbox

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cloudevents/sdk-go/v2/event"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

// Event builds the event of one history entry, and its NATS subject. Whoever builds it gets the same source and id.
func Event(record lifecycle.Record, sequence int32) (subject string, e event.Event, err error) {
	progress := record.GetProgress()
	entry := progress.History[sequence-1]
	name := schemas.Event(entry.Event)

	e = event.New()
	e.SetID(fmt.Sprintf("%s-%d", record.GetUID(), sequence))
	e.SetSource("/noderoll/" + entry.By)
	e.SetType(name.Type())
	e.SetTime(entry.Time.UTC())
	if progress.TraceParent != "" {
		e.SetExtension("traceparent", progress.TraceParent)
	}
	transition := schemas.Transition{
		UID: string(record.GetUID()), Sequence: sequence, Phase: string(entry.Phase), Reason: entry.Reason, Message: entry.Message,
	}
	switch record := record.(type) {
	case *api.NodeUpgrade:
		spec := &record.Spec
		transition.Rollout, transition.ToVersion = spec.Rollout, kubeversion.Canonical(spec.Procedure.TargetVersion())
		e.SetSubject(spec.NodeName)
		err = e.SetData(event.ApplicationJSON, schemas.NodeData{
			Transition: transition, Node: spec.NodeName, NodeUpgrade: record.Name, Attempt: entry.Attempt, FromVersion: spec.FromVersion,
			FinalVersion: spec.FinalVersion,
		})
	case *api.NodeRollout:
		transition.Rollout, transition.ToVersion = record.Name, kubeversion.Canonical(record.Spec.TargetVersion())
		err = e.SetData(event.ApplicationJSON, schemas.RolloutData{Transition: transition})
	}
	return name.Subject(transition.Rollout, e.Subject()), e, err
}

// Notice is all that a service takes from an event: which record to read, and what to expect there.
type Notice struct {
	// Record is empty but for its name.
	Record lifecycle.Record
	// Node is empty in a rollout's event.
	Node     string
	UID      types.UID
	Sequence int32
}

// Read decodes a lifecycle event.
func Read(body []byte) (Notice, error) {
	var e event.Event
	if err := json.Unmarshal(body, &e); err != nil {
		return Notice{}, err
	}
	var data schemas.NodeData
	if err := e.DataAs(&data); err != nil {
		return Notice{}, err
	}
	notice := Notice{Node: data.Node, UID: types.UID(data.UID), Sequence: data.Sequence, Record: &api.NodeRollout{}}
	notice.Record.SetName(data.Rollout)
	if data.NodeUpgrade != "" {
		notice.Record = &api.NodeUpgrade{}
		notice.Record.SetName(data.NodeUpgrade)
	}
	if notice.Record.GetName() == "" || notice.UID == "" || notice.Sequence < 1 {
		return Notice{}, errors.New("the event names no record")
	}
	return notice, nil
}

// Subjects returns the NATS subjects on which a service gets its work.
func Subjects(service lifecycle.Service) []string {
	var subjects []string
	for _, name := range append(lifecycle.Node.EventsFor(service), lifecycle.Rollout.EventsFor(service)...) {
		subjects = append(subjects, name.Subject("*", "*"))
	}
	return subjects
}
