package guarantee

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// DrainedBeforeSteps is guarantee 3: no upgrade step runs before the node's
// preDrain hooks have passed and its drain is complete. Both must hold when
// hostChanged is written, and no step may show, in the record or as a Job, before.
func DrainedBeforeSteps(h History) []Violation {
	jobs := map[types.UID]bool{}
	return h.replay(3, func(before *state, change Change) []string {
		switch object := change.Object.(type) {
		case *v1alpha1.NodeUpgrade:
			old := before.upgrades[object.UID]
			if object.Status.HostChanged && (old == nil || !old.Status.HostChanged) {
				return unprepared(before, object)
			}
			if !object.Status.HostChanged && stepStarted(object) && (old == nil || !stepStarted(old)) {
				return []string{"a step started on " + object.Spec.NodeName + " before hostChanged was written"}
			}
		case *batchv1.Job:
			seen := jobs[object.UID]
			jobs[object.UID] = true
			owner := before.upgrades[types.UID(object.Labels[v1alpha1.LabelOwner])]
			if !seen && owner != nil && !owner.Status.HostChanged && namesOnlyAStep(owner.Spec.Procedure, object.Labels[v1alpha1.LabelAction]) {
				return []string{fmt.Sprintf("step Job %s was created for %s before hostChanged was written", object.Name, owner.Spec.NodeName)}
			}
		}
		return nil
	})
}

func unprepared(cluster *state, upgrade *v1alpha1.NodeUpgrade) []string {
	var problems []string
	name := upgrade.Spec.NodeName
	if hooks := unpassed(upgrade, v1alpha1.PointPreDrain, upgrade.Spec.Procedure.Hooks.PreDrain); len(hooks) > 0 {
		problems = append(problems, fmt.Sprintf("the upgrade of %s began before %v had passed", name, hooks))
	}
	mode := upgrade.Spec.Procedure.Drain.Mode
	if node := cluster.nodes[upgrade.Spec.NodeUID]; node != nil && mode != v1alpha1.ModeNone && !node.Spec.Unschedulable {
		problems = append(problems, fmt.Sprintf("the upgrade of %s began while it was not cordoned", name))
	}
	for _, pod := range cluster.pods {
		if pod.Spec.NodeName == name && mode != v1alpha1.ModeNone && mode != v1alpha1.ModeCordonOnly && !mayStay(pod, upgrade) {
			problems = append(problems, fmt.Sprintf("the upgrade of %s began while %s/%s was still on it", name, pod.Namespace, pod.Name))
		}
	}
	return problems
}

func mayStay(pod *corev1.Pod, upgrade *v1alpha1.NodeUpgrade) bool {
	owner := metav1.GetControllerOf(pod)
	switch {
	case pod.Status.Phase == corev1.PodSucceeded, pod.Status.Phase == corev1.PodFailed,
		pod.Annotations[corev1.MirrorPodAnnotationKey] != "",
		pod.Labels[v1alpha1.LabelOwner] != "",
		owner != nil && owner.Kind == "DaemonSet" && upgrade.Status.Changes.Fence == "":
		return true
	case upgrade.Status.Drain == nil:
		return false
	}
	return slices.ContainsFunc(upgrade.Status.Drain.Stays, func(stays v1alpha1.StayingPod) bool {
		return stays.UID == pod.UID || owner != nil && stays.ControllerUID == owner.UID
	})
}

func stepStarted(upgrade *v1alpha1.NodeUpgrade) bool {
	return slices.ContainsFunc(upgrade.Status.Actions, func(action v1alpha1.ActionStatus) bool {
		return action.Point == v1alpha1.PointSteps && action.Try > 0
	})
}

// namesOnlyAStep allows for names being unique only within their own list.
func namesOnlyAStep(procedure v1alpha1.Procedure, name string) bool {
	named := func(action v1alpha1.Action) bool { return action.Name == name }
	earlier := slices.Concat(procedure.Upgrade.Stage, procedure.Hooks.PreDrain, procedure.Hooks.OnBackout)
	return slices.ContainsFunc(procedure.Upgrade.Steps, named) && !slices.ContainsFunc(earlier, named)
}
