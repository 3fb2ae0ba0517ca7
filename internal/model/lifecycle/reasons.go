package lifecycle

import "time"

// StalledAfter is how long an error lasts before its record gets ReasonPersistentError.
const StalledAfter = 10 * time.Second

// Reasons that more than one package reads or writes. They are part of the public contract.
const (
	ReasonAborted       = "Aborted"
	ReasonDeleted       = "Deleted"
	ReasonNodeDeleted   = "NodeDeleted"
	ReasonStopped       = "Stopped"
	ReasonActionFailed  = "ActionFailed"
	ReasonDrainTimedOut = "DrainTimedOut"
	ReasonPolicyDenied  = "PolicyDenied"
	ReasonNotConfirmed  = "NotConfirmed"
	ReasonNodeNotReady  = "NodeNotReady"
	ReasonPodBlocks     = "PodBlocks"
	ReasonBudget        = "BudgetExhausted"
	ReasonWaitCycle     = "WaitCycle"
	ReasonPodFinishing  = "PodFinishing"
	ReasonTerminating   = "PodTerminating"
	ReasonStillRunning  = "ActionStillRunning"
	ReasonReleased      = "Released"
	ReasonRejected      = "Rejected"
	ReasonNotDrained    = "NotDrained"

	// ReasonCheckFailed is an untouched node whose rehearsal found that its upgrade would go wrong.
	ReasonCheckFailed = "CheckFailed"
	// ReasonCheckPassed is how a node of a checkOnly rollout is Skipped when no check has failed.
	ReasonCheckPassed = "CheckPassed"
	// ReasonNotChecked is how it is Skipped when it is in no state to be checked.
	ReasonNotChecked = "NotChecked"
	// ReasonNodeFull is a node whose staging waits for room for its pod.
	ReasonNodeFull = "NodeFull"
	// ReasonRolledBack is a failed node that is in service again, as it was before its upgrade.
	ReasonRolledBack     = "RolledBack"
	ReasonRollbackFailed = "RollbackFailed"

	// ReasonAlreadyFailed is a Skipped record in place of a released one that was deleted. It counts as failed.
	ReasonAlreadyFailed = "AlreadyFailed"
	// ReasonError is a request that has failed and is being repeated.
	ReasonError = "Error"
	// ReasonPersistentError is an error that has lasted, and so needs a person.
	ReasonPersistentError = "PersistentError"
	// ReasonBlocked is a node that has used up its attempts, or a rollout with only such nodes left.
	ReasonBlocked = "Blocked"
	// ReasonNotRecovered is a rollout with a workload that is past strategy.recoveryTimeout.
	ReasonNotRecovered = "WorkloadsNotRecovered"
	// ReasonRefused is a rollout that cannot run as it is written.
	ReasonRefused = "Refused"
	// ReasonNeedsLocalRun is work that only `noderoll run` can do, with the rollout's own file.
	ReasonNeedsLocalRun = "NeedsLocalRun"
)

// ReasonAwaitingApproval is a node that waits for `noderoll approve`.
const ReasonAwaitingApproval = "AwaitingApproval"

// WaitsItsTurn reports whether a reason says no more than that other nodes go first.
func WaitsItsTurn(reason string) bool {
	switch reason {
	case "NoSlot", "ControlPlaneFirst", "Canary", "FirstNodes", "OtherDomain", "BudgetReserved", "NoRoom", "Rehearsing", "EarlierVersionFirst", "IdleNodesFirst":
		return true
	}
	return false
}
