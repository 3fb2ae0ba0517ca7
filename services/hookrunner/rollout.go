package hookrunner

import (
	"context"
	"fmt"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/schemas"
)

// ownHooks returns the hooks that a rollout runs. A check runs none.
func ownHooks(rollout *api.NodeRollout) api.Hooks {
	if rollout.Spec.CheckOnly {
		return api.Hooks{}
	}
	return rollout.Spec.Hooks
}

func (h hookrunner) startRollout(ctx context.Context, task worker.RolloutTask) (lifecycle.Move, error) {
	failure, err := h.actions.Run(ctx, task, api.PointPreRollout, ownHooks(task.Record()).PreRollout)
	if failure != "" {
		return lifecycle.Move{Event: schemas.RolloutFailed, Reason: lifecycle.ReasonActionFailed, Message: failure + " No node was touched."}, nil
	}
	return lifecycle.Move{Event: schemas.RolloutPrepared}, err
}

func (h hookrunner) finishRollout(ctx context.Context, task worker.RolloutTask) (lifecycle.Move, error) {
	failure, err := h.actions.Run(ctx, task, api.PointPostRollout, ownHooks(task.Record()).PostRollout)
	if failure != "" {
		return lifecycle.Move{Event: schemas.RolloutFailed, Reason: lifecycle.ReasonActionFailed, Message: failure}, nil
	}
	nodes := task.Record().Status.Nodes
	move := lifecycle.Move{
		Event:   schemas.RolloutCompleted,
		Message: fmt.Sprintf("%d completed, %d skipped, %d failed.", nodes.Completed, nodes.Skipped, nodes.Failed),
	}
	if task.Record().Spec.CheckOnly {
		move.Message = fmt.Sprintf("%d of %s failed the check. Nothing was upgraded.", nodes.Failed, prose.Count(nodes.Total, "node"))
	}
	if nodes.Failed > 0 {
		move.Event, move.Reason = schemas.RolloutFailed, "NodesFailed"
	}
	return move, err
}
