package preset

import (
	"context"
	"slices"
	"strconv"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

// Runner is the part of action.Runner that a rehearsal needs.
type Runner interface {
	Run(ctx context.Context, task action.Task, point api.Point, actions api.Actions) (failure string, err error)
	Applies(ctx context.Context, task action.Task, when *api.When) (whyNot, failure string, err error)
	NodeFull(ctx context.Context, task action.Task) (bool, error)
}

// RehearsalBegun reports whether the rehearsal at a point is running or has ended.
func RehearsalBegun(upgrade *api.NodeUpgrade, point api.Point) bool {
	status := lifecycle.ActionStatus(upgrade, point, procedure.RehearsalAction)
	return status.State == api.ActionRunning || lifecycle.ActionEnded(status)
}

// Rehearse runs the checks that apply to the task's node, and records what they find. If the node must not
// go on, it returns the move that fails it. The point is stage, or preDrain for the rehearsal in the node's turn.
func Rehearse(ctx context.Context, runner Runner, task action.Task, point api.Point) (lifecycle.Move, error) {
	record := func() *api.NodeUpgrade { return task.Current().(*api.NodeUpgrade) }
	spec := record().Spec.DeepCopy()
	// Run would delete the Job of an action that has come after the rehearsal, and is being resumed.
	if !lifecycle.ActionEnded(lifecycle.ActionStatus(record(), point, procedure.RehearsalAction)) {
		if goesAhead, err := goesAhead(ctx, runner, task, point); !goesAhead {
			return lifecycle.Move{}, err
		}
		steps, err := applying(ctx, runner, task, spec.Procedure.Upgrade.Steps, spec.Procedure.Upgrade.Rollback)
		reboots := procedure.Reboots(steps)
		if err != nil || !reboots && spec.Procedure.Upgrade.Kubeadm == nil {
			return lifecycle.Move{}, err
		}
		if _, err := runner.Run(ctx, task, point, api.Actions{rehearsal(spec, reboots)}); err != nil {
			return lifecycle.Move{}, err
		}
	}
	status := lifecycle.ActionStatus(record(), point, procedure.RehearsalAction)
	if status.State != api.ActionSucceeded {
		return lifecycle.Fail(record(), lifecycle.ReasonActionFailed, "Rehearsal failed: "+status.Message), nil
	}
	before, err := applying(ctx, runner, task, spec.Procedure.Hooks.PreDrain, spec.Procedure.Upgrade.Steps)
	if err != nil {
		return lifecycle.Move{}, err
	}
	return Report(ctx, task, status.Output, before)
}

// goesAhead leaves out the rehearsal in the turn of a node that has filled up since it was staged. Only its drain will make room.
func goesAhead(ctx context.Context, runner Runner, task action.Task, point api.Point) (bool, error) {
	upgrade := task.Current().(*api.NodeUpgrade)
	if begun := RehearsalBegun(upgrade, point); begun || point == api.PointStage {
		return begun || procedure.Rehearses(&upgrade.Spec.Procedure), nil
	}
	hooksBegun := slices.ContainsFunc(upgrade.Status.Actions, func(status api.ActionStatus) bool {
		return status.Point == point && status.Name != procedure.RehearsalAction
	})
	if hooksBegun || !procedure.Rehearses(&upgrade.Spec.Procedure) {
		return false, nil
	}
	if full, err := runner.NodeFull(ctx, task); !full {
		return err == nil, err
	}
	skipped := api.Finding{Check: "rehearsal", Warning: true, Message: "The node was full in its turn, so it was not rehearsed again."}
	return false, task.Amend(ctx, func(record lifecycle.Record) {
		if status := &record.(*api.NodeUpgrade).Status; !slices.Contains(status.Findings, skipped) {
			status.Findings = append(status.Findings, skipped)
		}
	})
}

// applying returns the actions that may run on the node. A path on the host may yet be made by an earlier step, so it counts as there.
func applying(ctx context.Context, runner Runner, task action.Task, lists ...api.Actions) (apply api.Actions, err error) {
	for _, own := range slices.Concat(lists...) {
		when := own.When.DeepCopy()
		if when != nil {
			when.HostPathExists = ""
		}
		whyNot, _, err := runner.Applies(ctx, task, when)
		if err != nil {
			return nil, err
		}
		if whyNot == "" {
			apply = append(apply, own)
		}
	}
	return apply, nil
}

func rehearsal(spec *api.NodeUpgradeSpec, reboots bool) api.Action {
	env := settings(&spec.Procedure.Upgrade)
	env["NODEROLL_PRESET_KUBEADM"] = strconv.FormatBool(spec.Procedure.Upgrade.Kubeadm != nil)
	env["NODEROLL_PRESET_REBOOT"], env["NODEROLL_PRESET_CHECK_ONLY"] = strconv.FormatBool(reboots), strconv.FormatBool(spec.CheckOnly)
	return api.Action{Name: procedure.RehearsalAction, OnInterrupt: api.OnInterruptRerun, Host: &api.HostAction{Script: join(rehearsalScript), Env: env}}
}
