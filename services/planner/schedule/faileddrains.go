package schedule

import (
	"slices"
	"strings"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// maxAttempts is how many drains may time out before a node waits for something to change.
const maxAttempts = 3

// failedDrains counts the drains that were given up since an operator last asked for a retry.
func failedDrains(upgrade *api.NodeUpgrade) int {
	if upgrade == nil {
		return 0
	}
	count := 0
	for _, entry := range upgrade.Status.History {
		switch {
		case entry.Event == string(schemas.NodeRetried):
			count = 0
		case entry.Event == string(schemas.NodeBackedOut) && (entry.Reason == lifecycle.ReasonDrainTimedOut || entry.Reason == lifecycle.ReasonPolicyDenied):
			count++
		}
	}
	return count
}

// failedDrainBlockers keeps a node from being cordoned again and again for nothing.
func (d *decider) failedDrainBlockers(candidate *Candidate) []api.Blocker {
	if candidate.failedDrains == 0 || candidate.Upgrade.Status.Backout == nil {
		return nil
	}
	backout := candidate.Upgrade.Status.Backout
	remaining := slices.DeleteFunc(slices.Clone(backout.Blockers), func(blocker api.Blocker) bool { return !d.stillBlocks(candidate.Node, blocker) })
	// Only the drainer can tell whether a volume or a fence still holds a drain up.
	unverifiable := slices.DeleteFunc(slices.Clone(backout.Blockers), func(blocker api.Blocker) bool { return blocker.Pod != "" })
	if backout.Reason == lifecycle.ReasonDrainTimedOut && len(unverifiable) > 0 && candidate.failedDrains >= maxAttempts {
		return append(blocked(lifecycle.ReasonBlocked, "Its drain was given up %d times. It is tried again on `noderoll retry %s`.", candidate.failedDrains, candidate.Node.Name), unverifiable...)
	}
	if backout.Reason == lifecycle.ReasonDrainTimedOut && len(remaining) > 0 {
		if candidate.failedDrains >= maxAttempts {
			return append(blocked(lifecycle.ReasonBlocked, "Its drain was given up %d times. It is tried again when what follows has changed, or on `noderoll retry %s`.",
				candidate.failedDrains, candidate.Node.Name), remaining...)
		}
		// Another drain could not hurry a pod that is already being deleted.
		if stuck := slices.DeleteFunc(remaining, func(blocker api.Blocker) bool { return blocker.Reason != lifecycle.ReasonTerminating }); len(stuck) > 0 {
			return stuck
		}
		return nil
	}
	// The cause may be gone or may be one that only the drainer sees, so each new attempt waits longer.
	pause := wake.Doubling(2*candidate.failedDrains, 10*time.Minute)
	if wait := lifecycle.Last(candidate.Upgrade).Time.Add(pause).Sub(d.Now); wait > 0 {
		d.recheckIn(wait)
		return append(blocked(backout.Reason, "It was handed back, and is tried again %s later.", pause.Round(100*time.Millisecond)), backout.Blockers...)
	}
	return nil
}

// stillBlocks reports whether a pod that held up a drain is still there, and still held in the same way.
func (d *decider) stillBlocks(node *index.Node, blocker api.Blocker) bool {
	budget := d.unchangedBudget(blocker)
	if blocker.Budget != "" && budget == nil {
		return false
	}
	var there bool
	var needed int32
	for _, pod := range node.Pods {
		// A StatefulSet's new pod has the same name as the one that was stuck terminating.
		recreated := blocker.Reason == lifecycle.ReasonTerminating && pod.Object.DeletionTimestamp == nil
		if kube.Key(pod.Object) == blocker.Pod && !recreated {
			there = true
		}
		if budget != nil && pod.Charged() == budget {
			needed++
		}
	}
	budgetOpened := budget != nil && blocker.Reason == lifecycle.ReasonBudget && budget.Object.Status.DisruptionsAllowed >= needed
	return there && !budgetOpened
}

// unchangedBudget returns the budget that a blocker names, or nil if it was edited, scaled or deleted since.
func (d *decider) unchangedBudget(blocker api.Blocker) *index.Budget {
	namespace, name, _ := strings.Cut(blocker.Budget, "/")
	if budget := d.Fleet.Budget(namespace, name); budget != nil && budget.Revision() == blocker.BudgetRevision {
		return budget
	}
	return nil
}

// recordClosedBudgets notes the budgets on which a drain timed out, so that other nodes are not cordoned only to time out on them too.
func (d *decider) recordClosedBudgets(upgrade *api.NodeUpgrade) {
	backout := upgrade.Status.Backout
	if backout == nil || backout.Reason != lifecycle.ReasonDrainTimedOut || lifecycle.Ended(upgrade) {
		return
	}
	for _, blocker := range backout.Blockers {
		if budget := d.unchangedBudget(blocker); budget != nil && blocker.Reason == lifecycle.ReasonBudget {
			d.closed[budget] = upgrade.Spec.NodeName
		}
	}
}
