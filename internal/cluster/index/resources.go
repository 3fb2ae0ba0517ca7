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

// Placeholder reports whether a pod has a negative priority, and so only keeps room until another pod preempts it.
func Placeholder(pod *corev1.Pod) bool { return pod.Spec.Priority != nil && *pod.Spec.Priority < 0 }

// placeholderPrefix marks the entries of Node.Requested that count placeholders alone. No real resource's name has a colon.
const placeholderPrefix = "placeholder:"

// Preemptible returns how much of a resource the node's placeholders request.
func (n *Node) Preemptible(name corev1.ResourceName) int64 {
	return n.Requested[placeholderPrefix+name]
}

func (n *Node) addRequests(pod *corev1.Pod, times int64) {
	n.revision++
	if kube.PodFinished(pod) {
		return
	}
	requests := Requests(pod)
	n.Requested.Add(requests, times)
	if Placeholder(pod) {
		for name, amount := range requests {
			n.Requested[placeholderPrefix+name] += times * amount
		}
	}
}
