package upgrader

import (
	"context"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/drained"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// commit checks live that the node is still drained, then writes hostChanged.
// If it is not, commit returns the move that turns it back.
func (u *upgrader) commit(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	upgrade := task.Record()
	if upgrade.Status.HostChanged {
		return lifecycle.Move{}, nil
	}
	if wake.Closed(task.Stop()) {
		return lifecycle.Move{}, lifecycle.ErrStopped
	}
	node, pods, err := kube.NodeWithPods(ctx, u.cluster, upgrade)
	if err != nil {
		return lifecycle.Move{}, err
	}
	if flaw := drained.WhyNot(upgrade, node, pods); flaw != "" {
		return lifecycle.Move{Event: schemas.NodeRefilled, Reason: "NotDrained", Message: flaw}, nil
	}
	// A request to back out is a write to the same record, so the resourceVersion check puts the two in order:
	// either this sees the request, or the request finds hostChanged set.
	return lifecycle.Move{}, task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		if lifecycle.BackoutAsked(upgrade) != nil {
			return lifecycle.ErrStopped
		}
		upgrade.Status.HostChanged = true
		return nil
	})
}
