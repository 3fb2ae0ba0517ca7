package planner

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/drained"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// planRequest answers an operator's retry or release. It reports whether there is one.
func (p *planner) planRequest(work *agenda, rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) bool {
	request := lifecycle.OpenRequest(upgrade)
	if request == nil || request.Type == api.RequestBackOut {
		return false
	}
	work.recheckIn(time.Second)
	if rollout != nil {
		rollout.moving++
		// The rollout leaves Halted first, so that no one who watches takes it for over while the node moves.
		if rollout.Status.Phase == api.PhaseHalted && schedule.Active(rollout.NodeRollout) && p.mine(rollout.NodeRollout) {
			return true
		}
	}
	move, refusal := answerTo(request, rollout, node, upgrade)
	redoSteps := upgrade.Status.Reason == lifecycle.ReasonNotConfirmed && !confirmedSince(node, upgrade)
	work.urgent = append(work.urgent, asChore(func(ctx context.Context) (err error) {
		if refusal != "" {
			_, err := writeStatus(ctx, p, upgrade, func(next *api.NodeUpgrade) error {
				next.Status.HandledRequest, next.Status.RequestRefusal = request.ID, refusal
				return nil
			})
			return err
		}
		if busy, err := p.awaitHostActions(ctx, upgrade, request); busy || err != nil {
			return err
		}
		if move.Event == schemas.NodeRetried && rollout != nil && p.flawOf(rollout.NodeRollout) == nil {
			if upgrade, err = p.copyProcedure(ctx, rollout.NodeRollout, upgrade); err != nil {
				return err
			}
		}
		return advance(ctx, p, upgrade, move, func(next *api.NodeUpgrade) {
			next.Status.HandledRequest, next.Status.RequestRefusal = request.ID, ""
			if move.Event == schemas.NodeRetried {
				forgetFailures(next, redoSteps)
			}
		})
	}))
	return true
}

// answerTo returns the move that grants a request, or why it cannot be granted.
func answerTo(request *api.Request, rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) (move lifecycle.Move, refusal string) {
	if refusal := lifecycle.Unfit(upgrade, request.Type); refusal != "" {
		return move, refusal
	}
	if request.Type == api.RequestRelease {
		return lifecycle.Move{Event: schemas.NodeReleasing, Message: request.Message}, ""
	}
	move = lifecycle.Move{Event: schemas.NodeRetried, Message: request.Message}
	switch {
	case !node.Is(upgrade):
		return move, "its Node was deleted; release it instead"
	case lifecycle.HoldsSlot(upgrade):
		move.To = lifecycle.FailedIn(upgrade)
		if move.To == api.PhaseUpgrading && refilled(node, upgrade) {
			move.To = api.PhaseDraining
		}
	case rollout == nil || !schedule.Active(rollout.NodeRollout):
		return move, "its rollout has ended; start another, as with `noderoll run --again`"
	case upgrade.Status.Phase == api.PhasePending:
		move.To = api.PhasePending
	default:
		move.To = api.PhaseQueued
	}
	return move, ""
}

// refilled reports whether someone has put a failed node back in service, even if only for a while.
func refilled(node *index.Node, upgrade *api.NodeUpgrade) bool {
	var pods []*corev1.Pod
	for _, pod := range node.Pods {
		pods = append(pods, pod.Object)
	}
	return drained.WhyNot(upgrade, node.Object, pods) != ""
}

func confirmedSince(node *index.Node, upgrade *api.NodeUpgrade) bool {
	target, err := kubeversion.Parse(upgrade.Spec.Procedure.TargetVersion())
	return err == nil && schedule.AtTarget(node, target)
}

// forgetFailures has the failed action run again, and nothing that succeeded, unless the steps as a whole did not work.
func forgetFailures(upgrade *api.NodeUpgrade, redoSteps bool) {
	upgrade.Status.Backout = nil
	var latest *api.ActionStatus
	for i := range upgrade.Status.Actions {
		status := &upgrade.Status.Actions[i]
		if redoSteps && status.Point == api.PointSteps {
			lifecycle.Rearm(status)
		}
		// Any earlier failure was tolerated, by onFailure: Continue.
		if status.State == api.ActionFailed && (latest == nil || !status.FinishedAt.Before(latest.FinishedAt)) {
			latest = status
		}
	}
	if latest != nil && upgrade.Status.Reason == lifecycle.ReasonActionFailed {
		lifecycle.Rearm(latest)
	}
}

// awaitHostActions holds a request while a host action that was given up may still be at work on the node.
func (p *planner) awaitHostActions(ctx context.Context, upgrade *api.NodeUpgrade, request *api.Request) (busy bool, err error) {
	for _, status := range upgrade.Status.Actions {
		if request.Force || !status.MayBeRunning || status.Job == nil {
			continue
		}
		follower, err := action.ReadJob(ctx, p.term.API, status.Job)
		if err != nil {
			return false, err
		}
		if !action.StillRunning(status, follower) {
			continue
		}
		blockers := []api.Blocker{{Reason: lifecycle.ReasonStillRunning, Message: fmt.Sprintf(
			"Action %s may still be running on the host. The request goes on when Job %s/%s has seen it end; --force does not wait.",
			status.Name, status.Job.Namespace, status.Job.Name)}}
		if !slices.Equal(upgrade.Status.Blockers, blockers) {
			_, err = writeStatus(ctx, p, upgrade, func(next *api.NodeUpgrade) error {
				next.Status.Blockers = blockers
				return nil
			})
		}
		return true, err
	}
	return false, nil
}
