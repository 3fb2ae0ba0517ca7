package schedule

import (
	"cmp"
	"context"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
)

// Prospect is what a drain would do with a node's pods, if it began now.
type Prospect struct {
	Blockers []api.Blocker
	Stays    []api.StayingPod
	Leaving  []Departure
	// Finishing names a pod that the drain would wait for to finish, or is "".
	Finishing string
}

// Departure is a pod that a drain would evict.
type Departure struct {
	*index.Pod
	Facts input.Pod
	// Overrules is set when a drain rule gets the pod past its budget.
	Overrules bool
}

// ProspectOf asks policy about each of a node's pods, as the drainer will.
func ProspectOf(ctx context.Context, state *index.State, rules *policy.Set, rollout *api.NodeRollout, node *index.Node, now time.Time) Prospect {
	var prospect Prospect
	drain := state.DrainOf(input.RolloutOf(rollout), &rollout.Spec.Procedure, node.Object, node.Object.Status.NodeInfo.KubeletVersion, nil, now, placement.Mover(state))
	for _, pod := range node.Pods {
		query, rule := drain.Query(pod)
		switch verdict := rules.Pod(ctx, query); {
		case len(verdict.Block) > 0:
			prospect.Blockers = append(prospect.Blockers, policy.Blockers(verdict.Block, api.Blocker{Reason: lifecycle.ReasonPodBlocks, Pod: kube.Key(pod.Object)})...)
		case kube.PodFinished(pod.Object) || query.Pod.Terminating:
		case len(verdict.Wait) > 0:
			prospect.Finishing = cmp.Or(prospect.Finishing, kube.Key(pod.Object))
		case len(verdict.Keep) > 0:
			prospect.Stays = append(prospect.Stays, api.StayingPod{Pod: kube.Key(pod.Object), UID: pod.Object.UID, Reason: verdict.Keep[0].Message})
		default:
			prospect.Leaving = append(prospect.Leaving, Departure{Pod: pod, Facts: query.Pod, Overrules: overrulesBudget(pod, rule)})
		}
	}
	return prospect
}
