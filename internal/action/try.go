package action

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// maxInterruptions ends an action that is cut off every time, such as one that crashes its node.
const maxInterruptions = 5

// try is one start of one action.
type try struct {
	task   Task
	point  api.Point
	action *api.Action
	status api.ActionStatus
	// fresh is set when this very call recorded the try, so that nothing can have started it yet.
	fresh bool
	// label names a look at the host, which is no action of the user's.
	label string
}

type outcome string

const (
	succeeded   outcome = "succeeded"
	failed      outcome = "failed"
	interrupted outcome = "interrupted"
	stopped     outcome = "stopped"
	skipped     outcome = "skipped"
)

// result is how a try ended.
type result struct {
	outcome outcome
	message string
	output  string
	// mayBeRunning is set when the host may still be at it. Nothing may follow such a try.
	mayBeRunning bool
	// tidy removes what the try left, once the result is safely recorded.
	tidy func(context.Context)
}

// id is the same for whoever takes up this try, and differs from that of any other.
func (t *try) id() string {
	record := t.task.Current()
	attempt := record.GetProgress().Attempt
	if t.point == api.PointStage {
		// Staging belongs to no attempt.
		attempt = 0
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%s/%s/%d", record.GetUID(), attempt, t.point, t.action.Name, t.status.Try))
	return fmt.Sprintf("%x", sum[:8])
}

// timeout is 0 when there is none.
func (t *try) timeout() time.Duration { return t.action.Timeout.Or(procedure.DefaultTimeout) }

func (t *try) timeLeft() time.Duration {
	if t.timeout() == 0 {
		return math.MaxInt64
	}
	return time.Until(t.status.StartedAt.Add(t.timeout()))
}

func (t *try) timedOut() result {
	return result{outcome: failed, message: fmt.Sprintf("it was not done within its timeout of %s", prose.Duration(t.timeout()))}
}

// node returns the NodeUpgrade, or nil in a rollout's own hooks.
func (t *try) node() *api.NodeUpgrade {
	upgrade, _ := t.task.Current().(*api.NodeUpgrade)
	return upgrade
}

func (t *try) rolloutName() string {
	if upgrade := t.node(); upgrade != nil {
		return upgrade.Spec.Rollout
	}
	return t.task.Current().GetName()
}

// record writes the try's status, and has the record say so.
func (t *try) record(ctx context.Context) error {
	return t.task.Amend(ctx, func(record lifecycle.Record) {
		lifecycle.SetActionStatus(record, t.status)
		shedOutput(record.GetProgress().Actions, t.status)
		switch t.status.State {
		case api.ActionRunning:
			lifecycle.Say(record, reasonRunning, t.running(""))
		case api.ActionPending:
			lifecycle.Say(record, reasonRunning, fmt.Sprintf("%s is tried again after this: %s", describe(t.point, t.action.Name), t.status.Message))
		}
	})
}

const reasonRunning = "ActionRunning"

// waitsFor says what the running try is held up by.
func (t *try) waitsFor(ctx context.Context, detail string) error {
	return t.task.Say(ctx, reasonRunning, t.running(detail))
}

func (t *try) running(detail string) string {
	message := cmp.Or(t.label, describe(t.point, t.action.Name)) + " is running"
	if job := t.status.Job; job != nil {
		message += fmt.Sprintf(" as Job %s/%s", job.Namespace, job.Name)
	}
	if t.status.Try > 1 {
		message += fmt.Sprintf(" (try %d)", t.status.Try)
	}
	if t.timeout() > 0 {
		message += fmt.Sprintf(", for at most %s", prose.Duration(t.timeout()))
	}
	if detail != "" {
		message += ". " + detail
	}
	return prose.Sentence(message)
}

// conclude applies an action's policies to the end of a try.
func conclude(status api.ActionStatus, action *api.Action, ended result, now time.Time) api.ActionStatus {
	status.FinishedAt = new(metav1.NewMicroTime(now))
	status.Message = prose.Sentence(prose.Head(prose.Line(ended.message), 512))
	status.Output = prose.Tail(prose.Printable(ended.output), maxOutput)
	status.State = api.ActionFailed
	if status.MayBeRunning = ended.mayBeRunning; status.MayBeRunning {
		status.Message += " It may still be running on the host."
		return status
	}
	switch ended.outcome {
	case succeeded:
		status.State = api.ActionSucceeded
	case skipped:
		status.State = api.ActionSkipped
	case stopped:
		status.State = api.ActionStopped
	case failed:
		if status.Failures++; status.Failures <= action.Retries {
			status.State = api.ActionPending
		}
	case interrupted:
		// Retries do not cover this: the try may have done its work, or be at it still.
		status.Interruptions++
		if action.OnInterrupt != api.OnInterruptRerun {
			status.Message += " Its result is unknown. If it is safe to run twice, set onInterrupt: Rerun."
		} else if status.Interruptions <= maxInterruptions {
			status.State = api.ActionPending
		}
	}
	return status
}
