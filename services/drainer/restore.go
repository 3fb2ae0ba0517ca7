package drainer

import (
	"context"
	"fmt"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/health"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// restore lifts the fence, and waits until a node that was upgraded or rolled back is healthy.
func (d *drainer) restore(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	changed := wake.NewSignal()
	defer d.changed.Subscribe(task.Record().Spec.NodeName, changed)()
	timeout := task.Record().Spec.Procedure.Upgrade.ConfirmTimeout.Or(procedure.DefaultConfirmTimeout)

	for started := time.Now(); ; {
		var blockers []api.Blocker
		err := d.liftFence(ctx, task)
		if err == nil {
			_, blockers, err = health.Troubles(ctx, d.client, task.Record())
		}
		switch {
		case err != nil && action.EndsPhase(ctx, err):
			return lifecycle.Move{}, err
		case err != nil:
			blockers = []api.Blocker{errorBlocker(err)}
		case len(blockers) == 0:
			return lifecycle.Move{Event: schemas.NodeRestored}, nil
		}
		if wake.Closed(task.Stop()) {
			return lifecycle.Move{}, lifecycle.ErrStopped
		}
		if timeout > 0 && time.Since(started) >= timeout {
			reason, summary := lifecycle.Summarize(blockers)
			after := map[bool]string{false: "upgrade", true: "rollback"}[lifecycle.RollingBack(task.Record())]
			return lifecycle.Fail(task.Record(), reason, fmt.Sprintf("It had not recovered %s after its %s. %s", prose.Duration(timeout), after, summary)), nil
		}
		err = task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
			lifecycle.Block(upgrade, blockers)
			return nil
		})
		if err != nil {
			return lifecycle.Move{}, err
		}
		if err := changed.Wait(ctx, task.Stop(), 2*time.Second); err != nil {
			return lifecycle.Move{}, err
		}
	}
}

func (d *drainer) liftFence(ctx context.Context, task worker.NodeTask) error {
	if task.Record().Status.Changes.Fence == "" {
		return nil
	}
	if err := d.changes.Fence(ctx, task.Record()); err != nil {
		return err
	}
	return task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		upgrade.Status.Changes.Fence = ""
		return nil
	})
}
