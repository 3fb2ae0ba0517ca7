// Package upgrader changes the host and confirms the result.
package upgrader

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/action/preset"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/wake"
)

// actions is the part of action.Runner that the upgrader uses.
type actions interface {
	preset.Runner
	CheckHost(ctx context.Context, task action.Task) (failure string, err error)
}

type upgrader struct {
	// cluster is the API server itself, never a cache.
	cluster client.Reader
	actions actions
	// nodeChanged is keyed by a node's name.
	nodeChanged wake.Hub
	deprecated  deprecatedAPIs
}

// New defines the service. Without local, it runs no local action.
func New(local *action.Local) service.Definition {
	return service.Definition{Service: lifecycle.Upgrader, Setup: func(ctx context.Context, term *service.Term) (err error) {
		u := &upgrader{cluster: term.API}
		u.deprecated.metrics = func(ctx context.Context) ([]byte, error) {
			return term.API.Clientset.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
		}
		if u.actions, err = action.NewRunner(ctx, term.Actions(), local, &api.NodeUpgrade{}); err != nil {
			return err
		}
		if err := kube.Watch(ctx, term.Cache, &corev1.Node{}, func(node *corev1.Node, _ bool) { u.nodeChanged.Raise(node.Name) }); err != nil {
			return err
		}
		return worker.Register(ctx, term, worker.Phases{Node: map[api.Phase]worker.Handler[*api.NodeUpgrade]{
			api.PhaseStaging:     u.stage,
			api.PhaseUpgrading:   u.upgrade,
			api.PhaseRollingBack: u.rollBack,
		}})
	}}
}

// upgrade writes hostChanged, after which a node no longer backs out. It then runs the steps, and confirms them.
func (u *upgrader) upgrade(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	if turnBack, err := u.commit(ctx, task); err != nil || turnBack.Event != "" {
		return turnBack, err
	}
	return u.changeHost(ctx, task, api.PointSteps, preset.Steps(&task.Record().Spec.Procedure.Upgrade))
}

func (u *upgrader) rollBack(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	return u.changeHost(ctx, task, api.PointRollback, preset.Rollback(&task.Record().Spec.Procedure.Upgrade))
}

// changeHost runs the steps, or the actions that undo them, and confirms the result.
func (u *upgrader) changeHost(ctx context.Context, task worker.NodeTask, point api.Point, list api.Actions) (lifecycle.Move, error) {
	failure, err := u.actions.Run(ctx, task, point, list)
	if notDrained, is := errors.AsType[*action.NotDrained](err); is {
		return drainAgain(task.Record(), notDrained.Why), nil
	}
	if err != nil {
		return lifecycle.Move{}, err
	}
	if failure != "" {
		return lifecycle.Fail(task.Record(), lifecycle.ReasonActionFailed, failure), nil
	}
	return u.confirm(ctx, task)
}
