// Package hookrunner runs the user's hooks.
package hookrunner

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/action/preset"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/schemas"
)

type hookrunner struct {
	actions *action.Runner
	// cluster is the API server itself, never a cache.
	cluster client.Reader
}

// New defines the service. Without local, it runs no local action.
func New(local *action.Local) service.Definition {
	return service.Definition{Service: lifecycle.Hookrunner, Setup: func(ctx context.Context, term *service.Term) error {
		actions, err := action.NewRunner(ctx, term.Actions(), local, &api.NodeUpgrade{}, &api.NodeRollout{})
		if err != nil {
			return err
		}
		h := hookrunner{actions: actions, cluster: term.API}
		return worker.Register(ctx, term, worker.Phases{
			Node: map[api.Phase]worker.Handler[*api.NodeUpgrade]{
				api.PhasePreparing:    h.prepare,
				api.PhaseChecking:     h.hooks(api.PointPostUpgrade, schemas.NodeChecked),
				api.PhaseSettling:     h.settle,
				api.PhaseCompensating: h.compensate,
			},
			Rollout: map[api.Phase]worker.Handler[*api.NodeRollout]{
				api.PhaseStarting:  h.startRollout,
				api.PhaseFinishing: h.finishRollout,
			},
		})
	}}
}

// hooks returns the handler of a phase that is one list of hooks.
func (h hookrunner) hooks(point api.Point, passed schemas.Event) worker.Handler[*api.NodeUpgrade] {
	return func(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
		failure, err := h.actions.Run(ctx, task, point, procedure.At(&task.Record().Spec.Procedure, point))
		if failure != "" {
			return lifecycle.Fail(task.Record(), lifecycle.ReasonActionFailed, failure), nil
		}
		return lifecycle.Move{Event: passed}, err
	}
}

// prepare rehearses the node again, since it may have been staged days ago, and then runs the preDrain hooks.
func (h hookrunner) prepare(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	if !lifecycle.RollingBack(task.Record()) {
		if fails, err := preset.Rehearse(ctx, h.actions, task, api.PointPreDrain); fails.Event != "" || err != nil {
			return fails, err
		}
	}
	return h.hooks(api.PointPreDrain, schemas.NodePrepared)(ctx, task)
}

// settle runs the postUncordon hooks, and then keeps the slot for the soak.
func (h hookrunner) settle(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	move, err := h.hooks(api.PointPostUncordon, schemas.NodeCompleted)(ctx, task)
	if err != nil || move.Event != schemas.NodeCompleted || task.Record().Spec.Soak.Or(0) == 0 {
		return move, err
	}
	return soak(ctx, h.cluster, task)
}

// compensate runs the onBackout hooks, and sends the node where its backout says.
func (h hookrunner) compensate(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	backout := task.Record().Status.Backout
	if backout == nil {
		return lifecycle.Move{}, errors.New("status.backout is missing")
	}
	move := lifecycle.Move{Event: schemas.NodeBackedOut, To: backout.Then, Reason: backout.Reason, Message: backout.Message}
	failure, err := h.actions.Run(ctx, task, api.PointOnBackout, task.Record().Spec.Procedure.Hooks.OnBackout)
	if failure != "" {
		move.To, move.Reason, move.Message = api.PhaseFailed, lifecycle.ReasonActionFailed, failure+" It was backing out after this: "+backout.Message
	}
	return move, err
}
