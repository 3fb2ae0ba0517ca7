package schedule

import (
	"slices"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
)

// claim is what a node's drain would ask of one budget. It is a rough count, made without
// policy, and so good only for ranking.
type claim struct {
	budget     *index.Budget
	pods, tied int32
}

// Memo spares a decision a look at every pod. Its zero value is ready.
type Memo struct{ nodes map[*index.Node]nodeClaims }

type nodeClaims struct {
	revision [2]int
	claims   []claim
}

func (m *Memo) claimsOf(state *index.State, node *index.Node) []claim {
	known, found := m.nodes[node]
	if found && known.revision == state.Revision(node) {
		return known.claims
	}
	var claims []claim
	for _, pod := range node.Pods {
		if len(pod.Budgets) == 0 || pod.Object.DeletionTimestamp != nil || kube.PodFinished(pod.Object) || kube.Controller(pod.Object).Kind == "DaemonSet" {
			continue
		}
		i := slices.IndexFunc(claims, func(other claim) bool { return other.budget == pod.Budgets[0] })
		if i < 0 {
			i, claims = len(claims), append(claims, claim{budget: pod.Budgets[0]})
		}
		if claims[i].pods++; placement.Tie(state, pod.Object) != "" {
			claims[i].tied++
		}
	}
	// Starting over is how nodes that are gone are forgotten.
	if m.nodes == nil || len(m.nodes) > 2*len(state.Nodes()) {
		m.nodes = map[*index.Node]nodeClaims{}
	}
	m.nodes[node] = nodeClaims{revision: state.Revision(node), claims: claims}
	return claims
}
