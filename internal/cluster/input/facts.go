package input

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
)

// Time formats a time as every input does.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// RolloutOf describes a rollout.
func RolloutOf(rollout *api.NodeRollout) Rollout {
	return Rollout{
		Name: rollout.Name, Labels: rollout.Labels, Annotations: rollout.Annotations,
		TargetVersion: kubeversion.Canonical(rollout.Spec.TargetVersion()),
	}
}

// NodeOf describes a node.
func NodeOf(node *corev1.Node) Node {
	conditions := make(map[string]string, len(node.Status.Conditions))
	for _, condition := range node.Status.Conditions {
		conditions[string(condition.Type)] = string(condition.Status)
	}
	return Node{
		Name: node.Name, Labels: node.Labels, Annotations: node.Annotations, KubeletVersion: node.Status.NodeInfo.KubeletVersion,
		ControlPlane: kube.ControlPlane(node), Ready: kube.NodeReady(node), Cordoned: node.Spec.Unschedulable, Conditions: conditions,
		Leaving: kube.NodeLeaving(node),
	}
}

// PodOf describes a pod, given the budgets that select it.
func PodOf(pod *corev1.Pod, budgets []string) Pod {
	owner := kube.Controller(pod)
	facts := Pod{
		Namespace: pod.Namespace, Name: pod.Name, Labels: pod.Labels, Annotations: pod.Annotations,
		Phase: string(cmp.Or(pod.Status.Phase, corev1.PodPending)), Ready: kube.PodReady(pod), Terminating: pod.DeletionTimestamp != nil,
		CreatedAt: Time(pod.CreationTimestamp.Time), OwnerKind: owner.Kind, OwnerName: owner.Name,
		PriorityClassName: pod.Spec.PriorityClassName, Static: kube.StaticPod(pod), Action: kube.ActionPod(pod), Budgets: budgets,
		ToleratesCordon: kube.Tolerates(pod, &corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}),
		ToleratesFence:  kube.Tolerates(pod, &fence.Taint), SkipsScheduler: kube.SkipsScheduler(pod),
	}
	if until := kube.DoNotDisruptUntil(pod); !until.IsZero() {
		facts.DoNotDisruptUntil = Time(until)
	}
	for i := range pod.Spec.Volumes {
		if volume := &pod.Spec.Volumes[i]; volume.EmptyDir != nil {
			facts.EmptyDirs = append(facts.EmptyDirs, volume.Name)
		}
	}
	return facts
}

// BudgetOf describes a budget as far as the object itself tells.
func BudgetOf(budget *policyv1.PodDisruptionBudget) Budget {
	status := &budget.Status
	facts := Budget{
		Namespace: budget.Namespace, Name: budget.Name, Labels: budget.Labels, Annotations: budget.Annotations,
		DisruptionsAllowed: status.DisruptionsAllowed, CurrentHealthy: status.CurrentHealthy,
		DesiredHealthy: status.DesiredHealthy, ExpectedPods: status.ExpectedPods,
		UnhealthyPodEvictionPolicy: string(ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget)),
	}
	if condition := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); condition != nil && condition.Reason == policyv1.SyncFailedReason {
		facts.SyncError = cmp.Or(condition.Message, condition.Reason)
	}
	return facts
}
