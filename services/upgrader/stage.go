package upgrader

import (
	"context"
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action/preset"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/schemas"
)

// stage does what can be done ahead of the node's slot, finds out whether the node needs one, and rehearses its upgrade.
func (u *upgrader) stage(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	// An action that is found running comes first, so that whatever ends the phase also ends that action.
	if !preset.RehearsalBegun(task.Record(), api.PointStage) {
		if ends, err := u.prepareHost(ctx, task); ends.Event != "" || err != nil {
			return ends, err
		}
		u.checkRemovedAPIs(ctx, task)
	}
	if fails, err := preset.Rehearse(ctx, u.actions, task, api.PointStage); fails.Event != "" || err != nil {
		return fails, err
	}
	warnings := preset.Describe(task.Record().Status.Findings, true)
	if task.Record().Spec.CheckOnly {
		return lifecycle.Move{Event: schemas.NodeSkipped, Reason: lifecycle.ReasonCheckPassed, Message: warnings}, nil
	}
	return lifecycle.Move{Event: schemas.NodeStaged, Message: warnings}, nil
}

// prepareHost runs the staging actions and judges spec.when. It returns a move if the node goes no further.
func (u *upgrader) prepareHost(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	spec := &task.Record().Spec
	resumes := slices.ContainsFunc(task.Record().Status.Actions, func(status api.ActionStatus) bool {
		return status.Point == api.PointStage && status.State == api.ActionRunning
	})
	if procedure.TouchesHost(&spec.Procedure) && !resumes {
		// A rollout waits for room. A check has to end.
		if spec.CheckOnly {
			if full, err := u.actions.NodeFull(ctx, task); full || err != nil {
				return lifecycle.Move{Event: schemas.NodeSkipped, Reason: lifecycle.ReasonNotChecked, Message: "The node has as many pods as its kubelet takes, so it was not checked."}, err
			}
		}
		if failure, err := u.actions.CheckHost(ctx, task); failure != "" || err != nil {
			return lifecycle.Fail(task.Record(), "HostUnsupported", failure), err
		}
	}
	failure, err := u.actions.Run(ctx, task, api.PointStage, preset.Stage(&spec.Procedure.Upgrade, spec.CheckOnly))
	if err != nil {
		return lifecycle.Move{}, err
	}
	if failure != "" {
		// What would spoil the download itself is found by kubeadm's staging action, since the rehearsal needs the download.
		if own := lifecycle.ActionStatus(task.Record(), api.PointStage, procedure.KubeadmAction); spec.Procedure.Upgrade.Kubeadm != nil && own.State == api.ActionFailed {
			if fails, err := preset.Report(ctx, task, own.Output, nil); fails.Event != "" || err != nil {
				return fails, err
			}
		}
		return lifecycle.Fail(task.Record(), lifecycle.ReasonActionFailed, failure), nil
	}
	whyNot, failure, err := u.actions.Applies(ctx, task, spec.Procedure.When)
	switch {
	case failure != "" || err != nil:
		return lifecycle.Fail(task.Record(), lifecycle.ReasonActionFailed, failure), err
	case whyNot != "":
		return lifecycle.Move{Event: schemas.NodeSkipped, Reason: "NotNeeded", Message: whyNot}, nil
	}
	return lifecycle.Move{}, nil
}
