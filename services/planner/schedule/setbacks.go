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

// setbacks counts the drains that were given up since an operator last asked for a retry.
func setbacks(upgrade *api.NodeUpgrade) int {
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

// setbackBlockers keeps a node from being cordoned again and again for nothing.
func (c *cycle) setbackBlockers(candidate *Candidate) []api.Blocker {
	if candidate.setbacks == 0 || candidate.Upgrade.Status.Backout == nil {
		return nil
	}
	backout := candidate.Upgrade.Status.Backout
	standing := slices.DeleteFunc(slices.Clone(backout.Blockers), func(blocker api.Blocker) bool { return !c.stillStands(candidate.Node, blocker) })
	// Only the drainer can tell whether a volume or a fence still holds a drain up.
	unseen := slices.DeleteFunc(slices.Clone(backout.Blockers), func(blocker api.Blocker) bool { return blocker.Pod != "" })
	if backout.Reason == lifecycle.ReasonDrainTimedOut && len(unseen) > 0 && candidate.setbacks >= maxAttempts {
		return append(blocked(lifecycle.ReasonBlocked, "Its drain was given up %d times. It is tried again on `noderoll retry %s`.", candidate.setbacks, candidate.Node.Name), unseen...)
	}
	if backout.Reason == lifecycle.ReasonDrainTimedOut && len(standing) > 0 {
		if candidate.setbacks >= maxAttempts {
			return append(blocked(lifecycle.ReasonBlocked, "Its drain was given up %d times. It is tried again when what follows has changed, or on `noderoll retry %s`.",
				candidate.setbacks, candidate.Node.Name), standing...)
		}
		// Another drain could not hurry a pod that is already being deleted.
		if stuck := slices.DeleteFunc(standing, func(blocker api.Blocker) bool { return blocker.Reason != lifecycle.ReasonTerminating }); len(stuck) > 0 {
			return stuck
		}
		return nil
	}
	// The cause may be gone or may be one that only the drainer sees, so each new attempt waits longer.
	pause := wake.Doubling(2*candidate.setbacks, 10*time.Minute)
	if wait := lifecycle.Last(candidate.Upgrade).Time.Add(pause).Sub(c.Now); wait > 0 {
		c.recheckIn(wait)
		return append(blocked(backout.Reason, "It was handed back, and is tried again %s later.", pause.Round(100*time.Millisecond)), backout.Blockers...)
	}
	return nil
}

// stillStands reports whether a pod that held up a drain is still there, and still held in the same way.
func (c *cycle) stillStands(node *index.Node, blocker api.Blocker) bool {
	budget := c.unchangedBudget(blocker)
	if blocker.Budget != "" && budget == nil {
		return false
	}
	var there bool
	var needed int32
	for _, pod := range node.Pods {
		// A StatefulSet's new pod has the name of the one that would not go.
		there = there || kube.Key(pod.Object) == blocker.Pod && (blocker.Reason != lifecycle.ReasonTerminating || pod.Object.DeletionTimestamp != nil)
		if budget != nil && pod.Charged() == budget {
			needed++
		}
	}
	return there && (budget == nil || blocker.Reason != lifecycle.ReasonBudget || budget.Object.Status.DisruptionsAllowed < needed)
}

func (c *cycle) unchangedBudget(blocker api.Blocker) *index.Budget {
	namespace, name, _ := strings.Cut(blocker.Budget, "/")
	if budget := c.Fleet.Budget(namespace, name); budget != nil && budget.Revision() == blocker.BudgetRevision {
		return budget
	}
	return nil
}

// noteClosedBudgets has one node's timeout spare all the others theirs.
func (c *cycle) noteClosedBudgets(upgrade *api.NodeUpgrade) {
	backout := upgrade.Status.Backout
	if backout == nil || backout.Reason != lifecycle.ReasonDrainTimedOut || lifecycle.Ended(upgrade) {
		return
	}
	for _, blocker := range backout.Blockers {
		if budget := c.unchangedBudget(blocker); budget != nil && blocker.Reason == lifecycle.ReasonBudget {
			c.closed[budget] = upgrade.Spec.NodeName
		}
	}
}
