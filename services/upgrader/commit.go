package upgrader

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// commit checks live that the node is still drained, then writes hostChanged.
// If it is not, commit returns the move that turns it back.
func (u *upgrader) commit(ctx context.Context, task *worker.NodeTask) (lifecycle.Move, error) {
	upgrade := task.Record()
	if upgrade.Status.HostChanged {
		return lifecycle.Move{}, nil
	}
	if wake.Closed(task.Stop()) {
		return lifecycle.Move{}, lifecycle.ErrStopped
	}
	node, err := kube.NodeOf(ctx, u.term.API, upgrade)
	if err != nil {
		return lifecycle.Move{}, err
	}
	pods, err := kube.PodsOn(ctx, u.term.API, node.Name)
	if err != nil {
		return lifecycle.Move{}, err
	}
	if flaw := drainFlaw(upgrade, node, pods); flaw != "" {
		return lifecycle.Move{Event: schemas.NodeRefilled, Reason: "NotDrained", Message: flaw}, nil
	}
	// The resourceVersion check settles the race with a request: one of the two writes comes first.
	return lifecycle.Move{}, task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		if lifecycle.BackoutAsked(upgrade) != nil {
			return lifecycle.ErrStopped
		}
		upgrade.Status.HostChanged = true
		return nil
	})
}

// drainFlaw says how a node differs from what the drainer handed over, or returns "".
func drainFlaw(upgrade *api.NodeUpgrade, node *corev1.Node, pods []*corev1.Pod) string {
	switch mode := procedure.Mode(&upgrade.Spec.Procedure); {
	case upgrade.Status.Drain == nil:
		return "No drain is on record."
	case !node.Spec.Unschedulable && mode != api.ModeNone:
		return "The node was uncordoned after its drain."
	case !kube.NodeReady(node):
		return "The node stopped being Ready after its drain."
	case upgrade.Status.Changes.Fence != "" && !fence.Tainted(node):
		return "The fence was taken down after the drain."
	case mode != api.ModeDrain:
		return ""
	}
	var arrived []string
	for _, pod := range pods {
		if kube.Newcomer(upgrade.Status.Drain, pod) {
			arrived = append(arrived, kube.Key(pod))
		}
	}
	if len(arrived) > 0 {
		return prose.List(arrived) + " came to the node after its drain."
	}
	return ""
}
