package index

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// Resources holds amounts in thousandths.
type Resources map[corev1.ResourceName]int64

// Requests returns what the scheduler sets aside for a pod, the pod's own place included.
func Requests(pod *corev1.Pod) Resources {
	requests := Resources{corev1.ResourcePods: 1000}
	for name, quantity := range resource.PodRequests(pod, resource.PodResourcesOptions{}) {
		requests[name] = quantity.MilliValue()
	}
	return requests
}

// Add adds other that many times.
func (r Resources) Add(other Resources, times int64) {
	for name, amount := range other {
		r[name] += times * amount
	}
}

func (n *Node) addRequests(pod *corev1.Pod, times int64) {
	n.revision++
	if !kube.PodFinished(pod) {
		n.Requested.Add(Requests(pod), times)
	}
}
