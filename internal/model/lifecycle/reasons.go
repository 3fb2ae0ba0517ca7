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

// Reasons for which a node waits although nothing is wrong.
const (
	ReasonQueued            = "Queued"
	ReasonAwaitingApproval  = "AwaitingApproval"
	ReasonNoSlot            = "NoSlot"
	ReasonControlPlaneFirst = "ControlPlaneFirst"
	ReasonCanary            = "Canary"
	ReasonFirstNodes        = "FirstNodes"
	ReasonOtherDomain       = "OtherDomain"
	ReasonReserved          = "BudgetReserved"
	ReasonNoRoom            = "NoRoom"
	// ReasonRehearsing is a control plane that waits for the other nodes' rehearsals.
	ReasonRehearsing = "Rehearsing"
	// ReasonEarlierVersion is a control plane that waits until the other nodes have caught up on the path.
	ReasonEarlierVersion = "EarlierVersionFirst"
	// ReasonIdleFirst is a node whose drain would wait for a pod to finish.
	ReasonIdleFirst = "IdleNodesFirst"
)

// WaitsItsTurn reports whether a reason says no more than that other nodes go first.
func WaitsItsTurn(reason string) bool {
	switch reason {
	case ReasonNoSlot, ReasonControlPlaneFirst, ReasonCanary, ReasonFirstNodes, ReasonOtherDomain, ReasonReserved, ReasonNoRoom,
		ReasonRehearsing, ReasonEarlierVersion, ReasonIdleFirst:
		return true
	}
	return false
}
