package remedy

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// DesiredHealthy is how many pods a budget wants healthy when its workloads have that many replicas.
// As in the disruption controller, a percentage in either field rounds up.
func DesiredHealthy(spec *policyv1.PodDisruptionBudgetSpec, replicas int32) int32 {
	// The API server has validated both fields.
	scaled := func(value *intstr.IntOrString) int32 {
		count, _ := intstr.GetScaledValueFromIntOrPercent(value, int(replicas), true)
		return int32(count)
	}
	switch {
	case spec.MaxUnavailable != nil:
		return max(0, replicas-scaled(spec.MaxUnavailable))
	case spec.MinAvailable != nil:
		return scaled(spec.MinAvailable)
	}
	return 0
}

// SurgeMayOpen reports whether one more replica could let a pod past its budget. It reads only
// the index, so it leaves out whether the workload is autoscaled and whether the replica has room.
func SurgeMayOpen(pod *index.Pod) bool {
	if !surgeableOwner(pod.Object) {
		return false
	}
	if len(pod.Budgets) == 0 {
		return true
	}
	surged := pod.Budgets[0].Expected() + 1
	return surged > DesiredHealthy(&pod.Budgets[0].Object.Spec, surged)
}

func surgeableOwner(pod *corev1.Pod) bool { return kube.Controller(pod).Kind == "ReplicaSet" }
