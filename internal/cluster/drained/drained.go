// Package drained holds the one definition of a drained node. The drainer ends its work by it,
// the upgrader starts its work by it, and the planner chooses by it where a retry resumes.
package drained

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// WhyNot returns a sentence that says why a node is not drained, or "" if it is.
// The pods must have been listed after the Node was read, or one could slip in ahead of the cordon.
func WhyNot(upgrade *api.NodeUpgrade, node *corev1.Node, pods []*corev1.Pod) string {
	spec, status := &upgrade.Spec, &upgrade.Status
	mode := procedure.Mode(&spec.Procedure)
	wantsFence := status.Changes.Fence != "" && procedure.DaemonSets(&spec.Procedure, spec.FromVersion) != api.DaemonSetsKeep
	switch {
	case status.Drain == nil:
		return "No drain is on record."
	// The first release recorded no hash.
	case status.Drain.SpecHash != "" && status.Drain.SpecHash != procedure.DrainHash(&spec.Procedure, spec.FromVersion):
		return "spec.drain has changed since the node was drained."
	case !node.Spec.Unschedulable && mode != api.ModeNone:
		return "The node was uncordoned after its drain."
	// Once the steps have begun, one may stop the kubelet for the next to start again.
	case !kube.NodeReady(node) && !status.HostChanged:
		return "The node stopped being Ready after its drain."
	case wantsFence && !fence.Tainted(node):
		return "The fence was taken down after the drain."
	case mode != api.ModeDrain:
		return ""
	}
	var arrived []string
	for _, pod := range pods {
		if !mayStay(upgrade, pod) {
			arrived = append(arrived, kube.Key(pod))
		}
	}
	if len(arrived) > 0 {
		return prose.List(arrived) + " came to the node after its drain."
	}
	return ""
}

func mayStay(upgrade *api.NodeUpgrade, pod *corev1.Pod) bool {
	if kube.PodFinished(pod) || kube.StaticPod(pod) || upgrade.Status.HostChanged && kube.ActionPod(pod) {
		return true
	}
	controller := kube.Controller(pod).UID
	return slices.ContainsFunc(upgrade.Status.Drain.Stays, func(stays api.StayingPod) bool {
		return stays.UID == pod.UID || controller != "" && stays.ControllerUID == controller
	})
}
