// Package procedure reads a rollout's spec: its lists of actions, its defaults, and what is wrong with it.
package procedure

import (
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

const (
	// DefaultTimeout applies to an action and to a drain.
	DefaultTimeout = 10 * time.Minute
	// DefaultConfirmTimeout applies to each wait for a node after its steps.
	DefaultConfirmTimeout = 5 * time.Minute
)

const (
	// KubeadmAction names the staging action, the step and the rollback action that upgrade.kubeadm adds.
	KubeadmAction = "kubeadm"
	// RehearsalAction names the action that runs the checks on a host. No action of a user's can have a capital letter.
	RehearsalAction = "Rehearsal"
)

// Points lists the lists of actions in the order in which they run.
var Points = []api.Point{
	api.PointPreRollout, api.PointStage, api.PointPreDrain, api.PointSteps,
	api.PointPostUpgrade, api.PointPostUncordon, api.PointRollback, api.PointOnBackout, api.PointPostRollout,
}

// At returns the actions that the user wrote for one point.
func At(p *api.Procedure, point api.Point) api.Actions {
	switch point {
	case api.PointPreRollout:
		return p.Hooks.PreRollout
	case api.PointStage:
		return p.Upgrade.Stage
	case api.PointPreDrain:
		return p.Hooks.PreDrain
	case api.PointSteps:
		return p.Upgrade.Steps
	case api.PointRollback:
		return p.Upgrade.Rollback
	case api.PointPostUpgrade:
		return p.Hooks.PostUpgrade
	case api.PointPostUncordon:
		return p.Hooks.PostUncordon
	case api.PointOnBackout:
		return p.Hooks.OnBackout
	case api.PointPostRollout:
		return p.Hooks.PostRollout
	}
	return nil
}

// Of returns the procedure that a record follows.
func Of(record lifecycle.Record) *api.Procedure {
	if upgrade, isNode := record.(*api.NodeUpgrade); isNode {
		return &upgrade.Spec.Procedure
	}
	return &record.(*api.NodeRollout).Spec.Procedure
}

// Placed is an action with its place in the manifest.
type Placed struct {
	*api.Action
	Point api.Point
	Path  *field.Path
}

// All yields every action that the user wrote.
func All(p *api.Procedure) iter.Seq[Placed] {
	return func(yield func(Placed) bool) {
		for _, point := range Points {
			section := "hooks"
			if inUpgrade(point) {
				section = "upgrade"
			}
			actions := At(p, point)
			for i := range actions {
				if !yield(Placed{Action: &actions[i], Point: point, Path: field.NewPath("spec", section, string(point)).Index(i)}) {
					return
				}
			}
		}
	}
}

// inUpgrade reports whether a point's list is in spec.upgrade, and not in spec.hooks.
func inUpgrade(point api.Point) bool {
	return point == api.PointStage || lifecycle.NeedsDrainedNode(point)
}

// WhyNoRollback says why a node cannot be rolled back under a procedure, or returns "".
func WhyNoRollback(p *api.Procedure, controlPlane bool) string {
	switch {
	case controlPlane && p.Target != nil:
		return "a control plane is never taken back to an older version; repair it, and then retry it"
	case p.Upgrade.Kubeadm == nil && len(p.Upgrade.Rollback) == 0:
		return "nothing would undo its steps; add upgrade.rollback to the rollout, apply that, and ask again"
	}
	return ""
}

// Local reports whether an action runs on the machine of `noderoll run`.
func Local(action *api.Action) bool { return action.Exec != nil || action.Ansible != nil }

// TouchesHost reports whether a node must be able to run host actions.
func TouchesHost(p *api.Procedure) bool {
	looksAtHost := func(when *api.When) bool { return when != nil && when.HostPathExists != "" }
	for action := range All(p) {
		// One with a nodeSelector counts too: whether it applies is known only when its turn comes.
		if action.Host != nil || action.Reboot != nil || looksAtHost(action.When) {
			return true
		}
	}
	return p.Upgrade.Kubeadm != nil || looksAtHost(p.When)
}

// Rehearses reports whether a procedure has a change that is tried on the host first.
func Rehearses(p *api.Procedure) bool {
	return p.Upgrade.Kubeadm != nil || Reboots(p.Upgrade.Steps) || Reboots(p.Upgrade.Rollback)
}

// Reboots reports whether a list has a reboot action.
func Reboots(actions api.Actions) bool {
	return slices.ContainsFunc(actions, func(action api.Action) bool { return action.Reboot != nil })
}

// StagingTakesTime reports whether staging has anything to run.
func StagingTakesTime(p *api.Procedure) bool { return len(p.Upgrade.Stage) > 0 || TouchesHost(p) }

// StagesAlike reports whether a node that was staged for one procedure is staged for the other.
func StagesAlike(a, b *api.Procedure) bool {
	same := equality.Semantic.DeepEqual
	return same(a.Target, b.Target) && same(a.Upgrade.Stage, b.Upgrade.Stage) &&
		same(a.Upgrade.Kubeadm, b.Upgrade.Kubeadm) && same(a.When, b.When) && TouchesHost(a) == TouchesHost(b)
}

// Runs reports whether an action has a part in a rollout. A check has only staging, and the hooks that ask to run in it.
func Runs(spec *api.NodeRolloutSpec, point api.Point, action *api.Action) bool {
	return !spec.CheckOnly || point == api.PointStage || action.RunInCheck
}

// ToRun returns those of a point's actions that have a part in a rollout.
func ToRun(spec *api.NodeRolloutSpec, point api.Point) api.Actions {
	return slices.DeleteFunc(slices.Clone(At(&spec.Procedure, point)), func(action api.Action) bool { return !Runs(spec, point, &action) })
}

// FirstLocal returns the path of the first action that would run and that only `noderoll run` may run, or nil.
func FirstLocal(spec *api.NodeRolloutSpec) *field.Path {
	for action := range All(&spec.Procedure) {
		if Local(action.Action) && Runs(spec, action.Point, action.Action) {
			return action.Path
		}
	}
	return nil
}
