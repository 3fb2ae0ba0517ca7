package command

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/steer"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

func (d *desk) execute(ctx context.Context, o order) (outcome, error) {
	switch o.name {
	case schemas.CommandStart:
		return d.start(ctx, o)
	case schemas.CommandPause:
		return d.onRollout(ctx, o, steer.Pause)
	case schemas.CommandResume:
		return d.onRollout(ctx, o, steer.Resume)
	case schemas.CommandAbort:
		return d.onRollout(ctx, o, steer.Abort)
	case schemas.CommandHold:
		return d.onNode(ctx, o, steer.Hold)
	case schemas.CommandUnhold:
		return d.onNode(ctx, o, steer.Unhold)
	case schemas.CommandApprove:
		return d.onUpgrade(ctx, o, steer.Approve)
	case schemas.CommandReject:
		return d.onUpgrade(ctx, o, steer.Reject)
	case schemas.CommandComplete:
		return d.complete(ctx, o)
	}
	return outcome{}, reject(unknownCommand, "%q is no command", o.name)
}

// get reads the object that a field of the data names.
func (d *desk) get(ctx context.Context, field, name string, object client.Object) error {
	if ifName(name) == "" {
		return reject(malformed, "data.%s must be the name of an object: lower-case letters, digits, dashes and dots", field)
	}
	return d.api.Get(ctx, client.ObjectKey{Name: name}, object)
}

func (d *desk) onRollout(ctx context.Context, o order, act func(context.Context, client.Writer, *api.NodeRollout, steer.Wish) (string, error)) (outcome, error) {
	data, err := dataOf[schemas.RolloutCommand](o)
	done, rollout := outcome{rollout: data.Rollout}, &api.NodeRollout{}
	if err == nil {
		err = d.get(ctx, "rollout", data.Rollout, rollout)
	}
	if err == nil {
		done.message, err = act(ctx, d.api, rollout, steer.Wish{By: o.by, Reason: data.Reason})
	}
	return done, err
}

func (d *desk) onNode(ctx context.Context, o order, act func(context.Context, client.Writer, *corev1.Node, string, steer.Wish) (string, error)) (outcome, error) {
	data, err := dataOf[schemas.HoldCommand](o)
	done, node := outcome{node: data.Node}, &corev1.Node{}
	if err == nil {
		err = d.get(ctx, "node", data.Node, node)
	}
	if err == nil {
		done.message, err = act(ctx, d.api, node, o.source, steer.Wish{By: o.by, Reason: data.Reason})
	}
	return done, err
}

func (d *desk) onUpgrade(ctx context.Context, o order, act func(context.Context, client.Writer, *api.NodeRollout, *api.NodeUpgrade, steer.Wish) (string, error)) (outcome, error) {
	data, err := dataOf[schemas.ApprovalCommand](o)
	done, rollout, node := outcome{rollout: data.Rollout, node: data.Node}, &api.NodeRollout{}, &corev1.Node{}
	if err == nil {
		err = d.get(ctx, "rollout", data.Rollout, rollout)
	}
	if err == nil {
		err = d.get(ctx, "node", data.Node, node)
	}
	if err != nil {
		return done, err
	}
	upgrade := &api.NodeUpgrade{}
	if err := d.api.Get(ctx, client.ObjectKey{Name: lifecycle.UpgradeName(rollout, node)}, upgrade); client.IgnoreNotFound(err) != nil {
		return done, err
	} else if err != nil {
		return done, reject(notFound, "rollout %s has no record of node %s; a rollout that has just started may need a moment", rollout.Name, node.Name)
	}
	done.message, err = act(ctx, d.api, rollout, upgrade, steer.Wish{By: o.by, Reason: data.Reason})
	return done, err
}

func (d *desk) complete(ctx context.Context, o order) (outcome, error) {
	data, err := dataOf[schemas.CompleteCommand](o)
	done := outcome{rollout: data.Rollout}
	if err != nil {
		return done, err
	}
	var record lifecycle.Record
	if data.NodeUpgrade != "" || data.Rollout == "" {
		upgrade := &api.NodeUpgrade{}
		record, err = upgrade, d.get(ctx, "nodeUpgrade", data.NodeUpgrade, upgrade)
		done.rollout, done.node = upgrade.Spec.Rollout, upgrade.Spec.NodeName
	} else {
		record = &api.NodeRollout{}
		err = d.get(ctx, "rollout", data.Rollout, record)
	}
	if err != nil {
		return done, err
	}
	if attempt := record.GetProgress().Attempt; data.Attempt != attempt {
		return done, reject(refused, "%s is at attempt %d, not %d", record.GetName(), attempt, data.Attempt)
	}
	done.message, err = steer.Complete(ctx, d.api, record, data.Action, data.Failed, steer.Wish{By: o.by, Reason: data.Reason})
	return done, err
}
