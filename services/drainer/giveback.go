package drainer

import (
	"context"
	"errors"
	"fmt"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/schemas"
)

// uncordon gives an upgraded node back.
func (d *drainer) uncordon(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	// A node that vanishes after its upgrade is a failure, not something that is done.
	if _, err := kube.NodeOf(ctx, d.client, task.Record()); err != nil {
		return lifecycle.Move{}, err
	}
	if err := d.changes.All(ctx, task.Record()); err != nil {
		return lifecycle.Move{}, err
	}
	return lifecycle.Move{Event: schemas.NodeUncordoned}, task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		upgrade.Status.Changes = api.Changes{}
		d.forgetRecovered(upgrade)
		return nil
	})
}

// revert gives back a node whose host is unchanged, or was rolled back.
func (d *drainer) revert(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	return lifecycle.Move{Event: schemas.NodeReverted}, d.undo(ctx, task)
}

// release gives up on a failed node. One that is not Ready keeps its cordon, which becomes the operator's.
func (d *drainer) release(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	upgrade := task.Record()
	move := lifecycle.Move{Event: schemas.NodeReleased, Reason: lifecycle.ReasonReleased, Message: "It was released. " + lifecycle.Last(upgrade).Message}
	if err := d.changes.Abandon(ctx, upgrade); err != nil {
		return move, err
	}
	node, err := kube.NodeOf(ctx, d.client, upgrade)
	if err == nil && node.Spec.Unschedulable {
		move.Message += fmt.Sprintf(" It stays cordoned until `kubectl uncordon %s`.", node.Name)
	} else if err != nil && !errors.Is(err, kube.ErrNodeGone) {
		return move, err
	}
	return move, forgetChanges(ctx, task)
}

func (d *drainer) undo(ctx context.Context, task worker.NodeTask) error {
	if err := d.changes.All(ctx, task.Record()); err != nil {
		return err
	}
	return forgetChanges(ctx, task)
}

func forgetChanges(ctx context.Context, task worker.NodeTask) error {
	return task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		upgrade.Status.Changes = api.Changes{}
		return nil
	})
}
