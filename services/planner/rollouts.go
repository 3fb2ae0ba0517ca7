package planner

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// countEvery limits how often a rollout is written only to bring its counts up to date.
const countEvery = 500 * time.Millisecond

// rolloutView is a rollout with what one pass has learned of it.
type rolloutView struct {
	*api.NodeRollout
	schedule.Scope
	// outcome is nil unless the rollout is active.
	outcome *schedule.Outcome
	counts  api.NodeCounts
	// moving counts the nodes that a service is at work on, or is about to be.
	moving int
	// stuck counts the failed nodes that hold a slot.
	stuck int32
}

func (r *rolloutView) tally(upgrade *api.NodeUpgrade) {
	lifecycle.Tally(&r.counts, upgrade)
	if lifecycle.InFlight(upgrade) || upgrade.Status.Phase == api.PhaseStaging {
		r.moving++
	} else if lifecycle.HoldsSlot(upgrade) {
		r.stuck++
	}
}

// planRollout finds the one write, if any, that a rollout needs.
func (p *planner) planRollout(work *agenda, view *rolloutView) {
	rollout, counts := view.NodeRollout, view.counts
	if p.sender.chase(rollout, work.now) {
		work.recheckIn(ownersTurn)
	}
	if lifecycle.Rollout.Owner(rollout.Status.Phase) != lifecycle.Planner || rollout.DeletionTimestamp != nil || !p.mine(rollout) && !lifecycle.Aborting(rollout) {
		return
	}
	var nextWindow *metav1.Time
	if view.outcome != nil && !view.outcome.NextWindow.IsZero() {
		nextWindow = new(metav1.NewTime(view.outcome.NextWindow))
	}
	count := func(next *api.NodeRollout) {
		next.Status.Nodes, next.Status.ObservedGeneration, next.Status.NextWindow = counts, next.Generation, nextWindow
	}
	move, says := p.nextFor(view)
	if move.Event != "" {
		work.urgent = append(work.urgent, asChore(func(ctx context.Context) error { return advance(ctx, p, rollout, move, count) }))
		return
	}

	stamps := lifecycle.Ended(rollout) && !outbox.Settled(rollout) && p.term.Outbox.Mark(rollout).Published >= lifecycle.Sequence(rollout)
	if lifecycle.Says(rollout, says.Reason, says.Message) && rollout.Status.ObservedGeneration == rollout.Generation && !stamps {
		if counts == rollout.Status.Nodes && nextWindow.Equal(rollout.Status.NextWindow) {
			return
		}
		if wait := countEvery - work.now.Sub(p.countedAt); wait > 0 {
			work.recheckIn(wait)
			return
		}
	}
	work.counted = true
	work.urgent = append(work.urgent, asChore(func(ctx context.Context) error {
		_, err := writeStatus(ctx, p, rollout, func(next *api.NodeRollout) error {
			count(next)
			lifecycle.Say(next, says.Reason, says.Message)
			return nil
		})
		return err
	}))
}

// nextFor returns the rollout's next move or, when it has none, what it should say.
func (p *planner) nextFor(view *rolloutView) (move lifecycle.Move, says api.Blocker) {
	rollout := view.NodeRollout
	switch {
	case lifecycle.Ended(rollout):
		return move, api.Blocker{Reason: rollout.Status.Reason, Message: rollout.Status.Message}
	case lifecycle.Aborting(rollout) && view.counts.Waiting+view.counts.InFlight == 0:
		return lifecycle.Move{Event: schemas.RolloutAborted, Reason: lifecycle.ReasonAborted, Message: rollout.Annotations[api.AnnotationAborted]}, says
	case lifecycle.Aborting(rollout):
		return move, api.Blocker{Reason: "Aborting", Message: "Untouched nodes are backing out, and the others are finishing."}
	case rollout.Status.Phase == "":
		return p.accept(rollout)
	}

	outcome, halted := view.outcome, rollout.Status.Phase == api.PhaseHalted
	switch {
	case halted && (outcome.Halt == nil || view.moving > 0):
		return lifecycle.Move{Event: schemas.RolloutContinued}, says
	case halted:
		return move, *outcome.Halt
	case outcome.Halt != nil && view.moving == 0:
		return lifecycle.Move{Event: schemas.RolloutHalted, Reason: outcome.Halt.Reason, Message: outcome.Halt.Message}, says
	case view.counts.Waiting+view.counts.InFlight == 0 && view.moving == 0:
		return lifecycle.Move{Event: schemas.RolloutFinishing}, says
	case lifecycle.Paused(rollout) && !announcedPause(rollout):
		return lifecycle.Move{Event: schemas.RolloutPaused, Reason: schedule.ReasonPaused, Message: rollout.Annotations[api.AnnotationPaused]}, says
	case !lifecycle.Paused(rollout) && announcedPause(rollout):
		return lifecycle.Move{Event: schemas.RolloutResumed}, says
	case p.stopping(rollout) && view.moving > 0:
		return move, api.Blocker{Reason: "Stopping", Message: "Untouched nodes are backing out, and the others are finishing."}
	}
	if waitsFor := outcome.Explain(view.moving > 0); waitsFor != nil {
		says = *waitsFor
	}
	return move, says
}

// accept starts a new rollout, unless it must not run. A refusal is judged again on every change.
func (p *planner) accept(rollout *api.NodeRollout) (move lifecycle.Move, says api.Blocker) {
	if flaw := p.flawOf(rollout); flaw != nil {
		return move, *flaw
	}
	if refusals := schedule.Refusals(p.index, rollout, p.server); len(refusals) > 0 {
		return move, api.Blocker{Reason: lifecycle.ReasonRefused, Message: strings.Join(refusals, ". ")}
	}
	switch {
	case p.stopping(rollout):
		return move, api.Blocker{Reason: lifecycle.ReasonStopped, Message: "`noderoll run` was stopped. The same command resumes it."}
	case lifecycle.Paused(rollout):
		return move, api.Blocker{Reason: schedule.ReasonPaused, Message: "The rollout is paused. Not even its preRollout hooks run until it is resumed."}
	case !p.term.Bus.Up():
		return move, api.Blocker{Reason: "BrokerDown", Message: "NATS is down. The rollout starts when it is back."}
	}
	return lifecycle.Move{Event: schemas.RolloutStarted}, says
}

func announcedPause(rollout *api.NodeRollout) bool {
	for _, entry := range slices.Backward(rollout.Status.History) {
		if event := schemas.Event(entry.Event); event == schemas.RolloutPaused || event == schemas.RolloutResumed {
			return event == schemas.RolloutPaused
		}
	}
	return false
}
