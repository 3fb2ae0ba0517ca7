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
	ReasonTerminating   = "PodTerminating"
	ReasonStillRunning  = "ActionStillRunning"
	ReasonReleased      = "Released"
	ReasonRejected      = "Rejected"
	ReasonNotDrained    = "NotDrained"

	// ReasonAlreadyFailed is a Skipped record in place of a released one that was deleted. It counts as failed.
	ReasonAlreadyFailed = "AlreadyFailed"
	// ReasonError is a request that has failed and is being repeated.
	ReasonError = "Error"
	// ReasonPersistentError is an error that has lasted, and so needs a person.
	ReasonPersistentError = "PersistentError"
	// ReasonBlocked is a node that has used up its attempts, or a rollout with only such nodes left.
	ReasonBlocked = "Blocked"
	// ReasonRefused is a rollout that cannot run as it is written.
	ReasonRefused = "Refused"
	// ReasonNeedsLocalRun is work that only `noderoll run` can do, with the rollout's own file.
	ReasonNeedsLocalRun = "NeedsLocalRun"
)
