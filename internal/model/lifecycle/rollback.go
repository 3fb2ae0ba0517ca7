package lifecycle

import (
	"slices"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/schemas"
)

// RollingBack reports whether a node's rollback has begun and is not confirmed yet. That includes one that has failed.
func RollingBack(upgrade *api.NodeUpgrade) bool {
	return upgrade.Status.Rollback != nil && upgrade.Status.HostChanged
}

// RollbackDue reports whether upgrade.onFailure asks for a rollback now. It never asks twice in one attempt.
func RollbackDue(upgrade *api.NodeUpgrade) bool {
	return upgrade.Spec.Procedure.Upgrade.OnFailure == api.OnFailureRollBack &&
		upgrade.Status.Phase == api.PhaseFailed && HoldsSlot(upgrade) && upgrade.Status.Rollback == nil
}

// RollbackPhase returns where the rollback of a failed node starts, or goes on if it has failed before.
func RollbackPhase(upgrade *api.NodeUpgrade, drained bool) api.Phase {
	failedIn := FailedIn(upgrade)
	switch {
	case RollingBack(upgrade) && failedIn != api.PhaseRollingBack:
		return failedIn
	case failedIn == api.PhaseSettling:
		// The node was back in service, so what its preDrain hooks did has to be done again.
		return api.PhasePreparing
	case !drained:
		return api.PhaseDraining
	}
	return api.PhaseRollingBack
}

// beginRollback keeps the failure that the rollback answers. On a later try, it has what failed run again.
func beginRollback(upgrade *api.NodeUpgrade, to api.Phase) {
	status := &upgrade.Status
	first := status.Rollback == nil
	if first {
		cause, _, _ := strings.Cut(status.Message, staysAsItIs)
		cause, _, _ = strings.Cut(cause, rollsBackNext)
		status.Rollback = &api.Rollback{Reason: status.Reason, Message: cause}
	}
	point := api.PointRollback
	if to == api.PhasePreparing {
		point = api.PointPreDrain
	}
	// If every action had passed and the Node did not show it, no one action is known to be at fault.
	all := first || !slices.ContainsFunc(status.Actions, func(action api.ActionStatus) bool {
		return action.Point == point && action.State != api.ActionSucceeded && action.State != api.ActionSkipped
	})
	for i := range status.Actions {
		action := &status.Actions[i]
		passed := action.State == api.ActionSucceeded || action.State == api.ActionSkipped
		if action.Point == point && to != api.PhaseRestoring && (all || !passed) {
			Rearm(action)
		}
		// The planner has seen the end of whatever was given up, or was told not to wait.
		action.MayBeRunning = false
	}
}

// rolledBack is the backout that follows a confirmed rollback.
func rolledBack(upgrade *api.NodeUpgrade) *api.Backout {
	message := withAdvice(upgrade.Status.Rollback.Message, " The node was rolled back, and is in service. `noderoll retry %s` upgrades it afresh.", upgrade)
	return &api.Backout{Reason: ReasonRolledBack, Message: message, Then: api.PhaseFailed}
}

// rollbackFailed is the end of a rollback that cannot go on.
func rollbackFailed(upgrade *api.NodeUpgrade, cause string) Move {
	message := "The rollback failed. " + cause + " The upgrade had failed with this: " + upgrade.Status.Rollback.Message
	return Move{
		Event: schemas.NodeFailed, Reason: ReasonRollbackFailed,
		Message: withAdvice(message, staysAsItIs+" until `noderoll rollback %[1]s` has gone through, or `noderoll release %[1]s`.", upgrade),
	}
}
