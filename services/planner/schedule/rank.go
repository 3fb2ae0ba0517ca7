package schedule

import (
	"cmp"
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
)

// A node's worth is counted in pod starts that its drain would queue for. The weights
// come from forecasts of generated fleets, where nearby values did within a few percent as well.
const (
	rivalWeight = 0.5
	chainWeight = 2
	loadWeight  = 0.1
	// shortlist is how many of the best nodes are weighed again before each start.
	shortlist = 64
)

// demand is the work that a rollout's waiting nodes have left for one budget.
type demand struct{ tied, movable int32 }

// rank puts first the nodes on which the most work hangs. The list comes sorted by name, which settles ties.
func (c *cycle) rank(rollout *active) {
	demands := map[*index.Budget]*demand{}
	for _, candidate := range rollout.Waiting {
		candidate.claims = c.Memo.claimsOf(c.Fleet, candidate.Node)
		for _, claim := range candidate.claims {
			left := demands[claim.budget]
			if left == nil {
				left = &demand{}
				demands[claim.budget] = left
			}
			left.tied += claim.tied
			left.movable += claim.pods - claim.tied
		}
	}
	rounds := max(1, float64(len(rollout.Waiting))/float64(rollout.Window))
	for _, candidate := range rollout.Waiting {
		candidate.trial = needsTrial(candidate.claims)
		for _, claim := range candidate.claims {
			left, capacity := demands[claim.budget], float64(max(1, claim.budget.Capacity()))
			if rivals := float64(left.tied-claim.tied) / capacity; claim.tied > 0 {
				// Each rival's whole upgrade comes before or after this one. A chain that is longer than the rounds left sets the end.
				candidate.urgency += rivalWeight*rivals + chainWeight*max(0, min(rivals, rivals+1.5-rounds))
			}
			// A budget that lets its pods go slowly must be kept busy from the start.
			candidate.urgency += loadWeight * float64(claim.pods-claim.tied) * float64(left.movable) / capacity / rounds
		}
	}
	slices.SortStableFunc(rollout.Waiting, func(a, b *Candidate) int {
		if order := compareTurns(a, b); order != 0 {
			return order
		}
		return cmp.Compare(b.urgency, a.urgency)
	})
	rollout.reweigh = true
}

// compareTurns is the part of the order that no gain in speed may change.
func compareTurns(a, b *Candidate) int {
	return cmp.Or(first(a.Node.ControlPlane, b.Node.ControlPlane), cmp.Compare(a.place, b.place),
		first(!a.trial, !b.trial), cmp.Compare(a.setbacks, b.setbacks), first(a.inBegunDomain, b.inBegunDomain))
}

// weigh reorders the best of the nodes that are left, by how long each would queue behind the drains under way.
func (c *cycle) weigh(rollout *active, left []*Candidate) {
	if !rollout.reweigh || rollout.unavailable >= rollout.Window || len(rollout.Holds) > 0 {
		return
	}
	rollout.reweigh = false
	// Policy is likely to refuse a node that needs a reserved budget, so those make no shortlist.
	var free, rivals []*Candidate
	for _, candidate := range left {
		if len(free) == shortlist {
			break
		}
		if candidate.rival = slices.ContainsFunc(candidate.claims, c.reservedAway); candidate.rival {
			rivals = append(rivals, candidate)
		} else {
			free = append(free, candidate)
			candidate.worth = candidate.urgency - c.queueFor(candidate.claims)
		}
	}
	weighed := left[:copy(left, append(free, rivals...))]
	slices.SortStableFunc(weighed, func(a, b *Candidate) int {
		if order := cmp.Or(compareTurns(a, b), first(!a.rival, !b.rival)); order != 0 || a.rival {
			return order
		}
		if rollout.stagingTakesTime && (a.Phase() == api.PhasePending) != (b.Phase() == api.PhasePending) {
			return first(a.Phase() == api.PhasePending, b.Phase() == api.PhasePending)
		}
		return cmp.Compare(b.worth, a.worth)
	})
}

func (c *cycle) reservedAway(claim claim) bool {
	var held int32
	for _, reservation := range c.reserved[claim.budget.Key] {
		held += reservation.Pods
	}
	return held > 0 && held+max(1, claim.tied) > claim.budget.Capacity()
}

// queueFor returns how many pods have to start, one after the other, before a drain's last eviction.
func (c *cycle) queueFor(claims []claim) (longest float64) {
	for _, claim := range claims {
		status, capacity := &claim.budget.Object.Status, float64(max(1, claim.budget.Capacity()))
		// A pod that is down already is, on average, halfway back.
		ahead := float64(c.evictionsDue[claim.budget]) + float64(max(0, claim.budget.Expected()-status.CurrentHealthy))/2
		longest = max(longest, (ahead+float64(claim.pods))/capacity-1)
	}
	return longest
}

// needsTrial reports whether a node could not drain even in a healthy cluster, unless a budget opens for it.
func needsTrial(claims []claim) bool {
	return slices.ContainsFunc(claims, func(claim claim) bool { return max(1, claim.tied) > claim.budget.Capacity() })
}

// stillToDrain reports whether a node with a slot has yet to finish its drain.
func stillToDrain(node *index.Node) bool {
	holder := node.SlotHolder()
	return holder == nil || holder.Status.Phase == api.PhasePreparing || holder.Status.Phase == api.PhaseDraining
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
