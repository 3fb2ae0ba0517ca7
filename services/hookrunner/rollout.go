package hookrunner

import (
	"context"
	"fmt"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/schemas"
)

func (h hookrunner) startRollout(ctx context.Context, task worker.RolloutTask) (lifecycle.Move, error) {
	failure, err := h.actions.Run(ctx, task, api.PointPreRollout, procedure.ToRun(&task.Record().Spec, api.PointPreRollout))
	if failure != "" {
		return lifecycle.Move{Event: schemas.RolloutFailed, Reason: lifecycle.ReasonActionFailed, Message: failure + " No node was touched."}, nil
	}
	return lifecycle.Move{Event: schemas.RolloutPrepared}, err
}

func (h hookrunner) finishRollout(ctx context.Context, task worker.RolloutTask) (lifecycle.Move, error) {
	failure, err := h.actions.Run(ctx, task, api.PointPostRollout, procedure.ToRun(&task.Record().Spec, api.PointPostRollout))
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
