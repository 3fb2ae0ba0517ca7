package schedule

import (
	"slices"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
)

// budgetEstimate is what a node's drain would take from one budget. It is a rough count, made without
// policy, and so good only for ranking.
type budgetEstimate struct {
	budget *index.Budget
	// pods counts those to evict, and tied those of them that can run on no other node.
	pods, tied int32
}

// Memo caches each node's budget estimates, so that a decision need not look at every pod.
// It also times the waits that no record does. Its zero value is ready.
type Memo struct {
	nodes map[*index.Node]nodeEstimates
	// standbyClocks is keyed by a node's name.
	standbyClocks map[string]standbyClock
	// policyWaits holds the nodes that policy had yet to answer about in the last decision.
	policyWaits map[denialKey]policyWait
	// recovered holds the evicted workloads that were seen to be back, and are still on record.
	recovered map[evictedKey]bool
}

type nodeEstimates struct {
	revision  [2]int
	estimates []budgetEstimate
}

func (m *Memo) estimatesOf(state *index.State, node *index.Node) []budgetEstimate {
	known, found := m.nodes[node]
	if found && known.revision == state.Revision(node) {
		return known.estimates
	}
	var estimates []budgetEstimate
	for _, pod := range node.Pods {
		ending := pod.Object.DeletionTimestamp != nil || kube.PodFinished(pod.Object)
		if len(pod.Budgets) == 0 || ending || kube.Controller(pod.Object).Kind == "DaemonSet" {
			continue
		}
		i := slices.IndexFunc(estimates, func(other budgetEstimate) bool { return other.budget == pod.Budgets[0] })
		if i < 0 {
			i, estimates = len(estimates), append(estimates, budgetEstimate{budget: pod.Budgets[0]})
		}
		estimates[i].pods++
		if placement.Tie(state, pod.Object) != "" {
			estimates[i].tied++
		}
	}
	// Nothing tells the cache of a deleted node, so empty it once it has outgrown the cluster.
	if m.nodes == nil || len(m.nodes) > 2*len(state.Nodes()) {
		m.nodes = map[*index.Node]nodeEstimates{}
	}
	m.nodes[node] = nodeEstimates{revision: state.Revision(node), estimates: estimates}
	return estimates
}
