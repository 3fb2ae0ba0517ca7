package schedule

import (
	"cmp"
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/fleet"
	"github.com/noderoll/noderoll/internal/kube"
)

// rank puts the best node first. The list comes sorted by name, which settles ties.
func (c *cycle) rank(rollout *active) {
	for _, candidate := range rollout.Waiting {
		candidate.trial = behindShutBudget(candidate.Node)
	}
	slices.SortStableFunc(rollout.Waiting, func(a, b *Candidate) int {
		return cmp.Or(first(a.Node.ControlPlane, b.Node.ControlPlane), first(!a.trial, !b.trial), cmp.Compare(a.setbacks, b.setbacks))
	})
}

func behindShutBudget(node *fleet.Node) bool {
	return slices.ContainsFunc(node.Pods, func(pod *fleet.Pod) bool {
		budget := pod.Charged()
		return budget != nil && budget.Capacity() == 0 && kube.DaemonSetOf(pod.Object) == ""
	})
}

// stillToDrain reports whether a node with a slot has yet to finish its drain, or to back out of it.
func stillToDrain(node *fleet.Node) bool {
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
