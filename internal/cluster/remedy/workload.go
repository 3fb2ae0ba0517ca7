package remedy

import (
	"context"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/surge"
)

// Workload is what decides how many pods like one there are.
type Workload struct {
	// Scalable is its Deployment, ReplicaSet or StatefulSet. It is nil for any other owner.
	Scalable *api.Surge
	// Autoscaler is the one that owns its count, or nil.
	Autoscaler *autoscalingv2.HorizontalPodAutoscaler
	// Unread is set when it could not be read. No remedy that depends on it is offered then.
	Unread bool
}

// WorkloadOf reads a pod's workload. With an error it returns what the pod itself tells.
func WorkloadOf(ctx context.Context, reader client.Reader, pod *corev1.Pod) (found Workload, err error) {
	if owner := kube.Controller(pod); owner.Kind == "StatefulSet" {
		found.Scalable = &api.Surge{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID}
	} else {
		found.Scalable, err = surge.WorkloadOf(ctx, reader, pod)
	}
	if found.Scalable != nil {
		found.Autoscaler, err = surge.AutoscalerOf(ctx, reader, found.Scalable)
	}
	if err != nil {
		return Assume(pod), err
	}
	return found, nil
}

// Assume stands in for a workload that was not read: the pod's own controller, with no autoscaler.
func Assume(pod *corev1.Pod) Workload {
	found := Workload{Unread: true}
	if owner := kube.Controller(pod); surgeableOwner(pod) {
		found.Scalable = &api.Surge{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name, UID: owner.UID}
	}
	return found
}

// Surges reports whether a Surge rule adds a replica to it.
func (w Workload) Surges() bool {
	return w.Scalable != nil && w.Scalable.Kind != "StatefulSet" && w.Autoscaler == nil
}

// NoStandIn says why the last ready pod of a workload that does not surge is held by a Surge rule.
const NoStandIn = "It is the only one that is ready, and only a Deployment or ReplicaSet without a HorizontalPodAutoscaler can be surged."
