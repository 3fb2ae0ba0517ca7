package planner

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/drained"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// operatorRequest returns the retry, release or rollback that waits for an answer, or nil.
func operatorRequest(upgrade *api.NodeUpgrade) *api.Request {
	request := lifecycle.OpenRequest(upgrade)
	if request == nil || request.Type == api.RequestBackOut {
		return nil
	}
	return request
}

// planRequest answers an operator's retry, release or rollback. It reports whether there is one.
func (s *snapshot) planRequest(plan *writePlan, rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) bool {
	request := operatorRequest(upgrade)
	if request == nil {
		return s.planRollbackOnFailure(plan, rollout, node, upgrade)
	}
	// The request may have to wait for a Job, and the planner does not watch Jobs.
	plan.recheckIn(time.Second)
	if rollout != nil {
		rollout.moving++
		// Whoever watches a rollout takes Halted for its end. So the rollout leaves
		// Halted in this decision, and the request is answered in the next.
		if rollout.Status.Phase == api.PhaseHalted && schedule.Active(rollout.NodeRollout) && s.manages(rollout.NodeRollout) {
			return true
		}
	}
	grant, spec := grantRequest{upgrade: upgrade, request: request, nodeGone: !node.Is(upgrade)}, &upgrade.Spec.Procedure
	if request.Type != api.RequestRelease && rollout != nil && s.specProblems[rollout.UID] == nil {
		grant.procedureFrom, spec = &assignment{rollout.NodeRollout, procedure.PassOf(upgrade)}, &rollout.Spec.Procedure
	}
	move, refusal := answerTo(request, rollout, node, upgrade)
	if refusal == "" && move.Event == schemas.NodeRollingBack {
		refusal = procedure.WhyNoRollback(spec, node.ControlPlane)
	}
	if refusal != "" {
		plan.urgent = append(plan.urgent, refuseRequest{upgrade, refusal})
		return true
	}
	grant.move = move
	// Every step succeeded, yet the node is not at the target, so no one step is known to be at fault.
	grant.redoSteps = move.Event == schemas.NodeRetried && upgrade.Status.Reason == lifecycle.ReasonNotConfirmed && !atTarget(node, upgrade)
	plan.urgent = append(plan.urgent, grant)
	return true
}

// planRollbackOnFailure starts the rollback that upgrade.onFailure asks for, also after an abort. It reports whether there is one.
func (s *snapshot) planRollbackOnFailure(plan *writePlan, rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) bool {
	if !lifecycle.RollbackDue(upgrade) || !node.Is(upgrade) || procedure.WhyNoRollback(&upgrade.Spec.Procedure, node.ControlPlane) != "" {
		return false
	}
	plan.recheckIn(time.Second)
	// A step that was given up may run on for ever, and the rollout must be able to halt and say so meanwhile.
	if rollout != nil && len(upgrade.Status.Blockers) == 0 {
		rollout.moving++
		rollout.rollbacksDue++
	}
	plan.urgent = append(plan.urgent, grantRequest{upgrade: upgrade, move: rollbackMove(node, upgrade, "upgrade.onFailure is RollBack.")})
	return true
}

func rollbackMove(node *index.Node, upgrade *api.NodeUpgrade, why string) lifecycle.Move {
	return lifecycle.Move{Event: schemas.NodeRollingBack, To: lifecycle.RollbackPhase(upgrade, !refilled(node, upgrade)), Message: why}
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
	// Half of a rollback is no state from which to go forward, so a retry goes on with it.
	case request.Type == api.RequestRollBack || lifecycle.RollingBack(upgrade):
		move = rollbackMove(node, upgrade, request.Message)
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

func atTarget(node *index.Node, upgrade *api.NodeUpgrade) bool {
	target, err := kubeversion.Parse(upgrade.Spec.Procedure.TargetVersion())
	return err == nil && schedule.AtTarget(node, target)
}

// resetForRetry has the action that failed the node run again. Those that succeeded do not, except the steps under redoSteps.
func resetForRetry(upgrade *api.NodeUpgrade, redoSteps bool) {
	upgrade.Status.Backout = nil
	var latest *api.ActionStatus
	for i := range upgrade.Status.Actions {
		status := &upgrade.Status.Actions[i]
		// A try that was still open when the node failed is long past its timeout, and may be of another kind by now.
		if redoSteps && status.Point == api.PointSteps || status.State == api.ActionRunning {
			lifecycle.Rearm(status)
		}
		// Only the latest failure stopped the node. Any earlier one was tolerated by onFailure: Continue.
		if status.State == api.ActionFailed && (latest == nil || !status.FinishedAt.Before(latest.FinishedAt)) {
			latest = status
		}
	}
	if latest != nil && upgrade.Status.Reason == lifecycle.ReasonActionFailed {
		lifecycle.Rearm(latest)
	}
}
