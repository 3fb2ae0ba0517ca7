// Package upgrader changes the host and confirms the result.
package upgrader

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/upgrader/kubeadm"
)

// actions is the part of action.Runner that the upgrader uses.
type actions interface {
	Run(ctx context.Context, task action.Task, point api.Point, actions api.Actions) (failure string, err error)
	Applies(ctx context.Context, task action.Task, when *api.When) (whyNot, failure string, err error)
	CheckHost(ctx context.Context, task action.Task) (failure string, err error)
}

type upgrader struct {
	// cluster is the API server itself, never a cache.
	cluster client.Reader
	actions actions
	// nodeChanged is keyed by a node's name.
	nodeChanged wake.Hub
}

// New defines the service. Without local, it runs no local action.
func New(local *action.Local) service.Definition {
	return service.Definition{Service: lifecycle.Upgrader, Setup: func(ctx context.Context, term *service.Term) (err error) {
		u := &upgrader{cluster: term.API}
		if u.actions, err = action.NewRunner(ctx, term.Actions(), local, &api.NodeUpgrade{}); err != nil {
			return err
		}
		if err := kube.Watch(ctx, term.Cache, &corev1.Node{}, func(node *corev1.Node, _ bool) { u.nodeChanged.Raise(node.Name) }); err != nil {
			return err
		}
		return worker.Register(ctx, term, worker.Phases{Node: map[api.Phase]worker.Handler[*api.NodeUpgrade]{
			api.PhaseStaging:   u.stage,
			api.PhaseUpgrading: u.upgrade,
		}})
	}}
}

// stage does what can be done ahead of the node's slot, and finds out whether the node needs one.
func (u *upgrader) stage(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	spec := &task.Record().Spec.Procedure
	// An action that is found running comes first, so that whatever ends the phase also ends that action.
	resumes := slices.ContainsFunc(task.Record().Status.Actions, func(status api.ActionStatus) bool { return status.State == api.ActionRunning })
	if procedure.TouchesHost(spec) && !resumes {
		if failure, err := u.actions.CheckHost(ctx, task); failure != "" || err != nil {
			return lifecycle.Fail(task.Record(), "HostUnsupported", failure), err
		}
	}
	if failure, err := u.actions.Run(ctx, task, api.PointStage, kubeadm.Stage(&spec.Upgrade)); failure != "" || err != nil {
		return lifecycle.Fail(task.Record(), lifecycle.ReasonActionFailed, failure), err
	}
	whyNot, failure, err := u.actions.Applies(ctx, task, spec.When)
	switch {
	case failure != "" || err != nil:
		return lifecycle.Fail(task.Record(), lifecycle.ReasonActionFailed, failure), err
	case whyNot != "":
		return lifecycle.Move{Event: schemas.NodeSkipped, Reason: "NotNeeded", Message: whyNot}, nil
	}
	return lifecycle.Move{Event: schemas.NodeStaged}, nil
}

// upgrade writes hostChanged, after which a node no longer backs out. It then runs the steps, and confirms them.
func (u *upgrader) upgrade(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	if turnBack, err := u.commit(ctx, task); err != nil || turnBack.Event != "" {
		return turnBack, err
	}
	failure, err := u.actions.Run(ctx, task, api.PointSteps, kubeadm.Steps(&task.Record().Spec.Procedure.Upgrade))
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
