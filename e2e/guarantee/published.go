package guarantee

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// Stream is what a new subscriber finds in the event stream.
type Stream struct {
	// ID is the stream's incarnation.
	ID     string
	Events []Event
	// AsOf is a revision from before the stream was read. Later transitions need not be in it.
	AsOf uint64
	// Unattended says that no service was left to publish. The stream then owes only what the records say that it has.
	Unattended bool
}

// Event is one lifecycle event.
type Event struct {
	ID, Type string
	Record   types.UID
	Sequence int
}

// Published is guarantee 7: every transition is published at least once, in order per node, under a stable id.
// A history may only grow. The rest is judged where the stream has been read.
func Published(h History) []Violation {
	records, deleted := map[types.UID]record{}, map[types.UID]bool{}
	owing := map[types.UID]record{}
	violations := h.replay(7, func(_ *state, change Change) []string {
		now, ok := change.Object.(record)
		if !ok {
			return nil
		}
		before := records[now.GetUID()]
		records[now.GetUID()], deleted[now.GetUID()] = now, change.Deleted
		if h.Stream != nil && change.Revision <= h.Stream.AsOf {
			owing[now.GetUID()] = now
		}
		if before != nil && !extends(now.GetProgress().History, before.GetProgress().History) {
			return []string{"the history of " + now.GetName() + " was rewritten"}
		}
		return nil
	})
	if h.Stream == nil {
		return violations
	}
	complain := func(format string, arguments ...any) {
		violations = append(violations, Violation{Guarantee: 7, Message: fmt.Sprintf(format, arguments...)})
	}
	ids := map[types.UID][]string{}
	for _, event := range h.Stream.Events {
		known, heard := records[event.Record], ids[event.Record]
		if known == nil || event.Sequence < 1 || event.Sequence > len(known.GetProgress().History) {
			complain("event %s is of no recorded transition", event.ID)
			continue
		}
		switch entry := known.GetProgress().History[event.Sequence-1]; {
		case event.Type != "io.noderoll."+entry.Event+".v1":
			complain("transition %d of %s is %s, and was published as %s", event.Sequence, known.GetName(), entry.Event, event.Type)
		case event.Sequence > len(heard)+1:
			complain("transition %d of %s came before transition %d", event.Sequence, known.GetName(), len(heard)+1)
		case event.Sequence > len(heard):
			ids[event.Record] = append(heard, event.ID)
		case event.ID != heard[event.Sequence-1]:
			complain("transition %d of %s was published as both %s and %s", event.Sequence, known.GetName(), heard[event.Sequence-1], event.ID)
		}
	}
	for _, uid := range slices.Sorted(maps.Keys(owing)) {
		owed := h.Stream.owes(owing[uid].GetProgress())
		if len(ids[uid]) < owed && !deleted[uid] && !h.Stream.publishedElsewhere(records[uid].GetProgress()) {
			complain("only %d of the %d transitions of %s were published", len(ids[uid]), owed, records[uid].GetName())
		}
	}
	return violations
}

// owes returns how many of a record's transitions must be in the stream.
func (s *Stream) owes(progress *v1alpha1.Progress) int {
	switch {
	case s.publishedElsewhere(progress):
		return 0
	case !s.Unattended:
		return len(progress.History)
	case progress.Outbox.Stream == s.ID:
		return int(progress.Outbox.Published)
	}
	return 0
}

// publishedElsewhere reports whether a record had ended, and was published in full, before this stream began.
func (s *Stream) publishedElsewhere(progress *v1alpha1.Progress) bool {
	return ended(progress) && progress.Outbox.Stream != s.ID && int(progress.Outbox.Published) == len(progress.History)
}

func extends(history, earlier []v1alpha1.Transition) bool {
	return len(history) >= len(earlier) && slices.EqualFunc(history[:len(earlier)], earlier, func(a, b v1alpha1.Transition) bool {
		return a.Event == b.Event && a.Time.Equal(&b.Time)
	})
}

func ended(progress *v1alpha1.Progress) bool {
	return slices.Contains([]v1alpha1.Phase{v1alpha1.PhaseCompleted, v1alpha1.PhaseFailed, v1alpha1.PhaseSkipped, v1alpha1.PhaseAborted}, progress.Phase)
}
