// Package health holds the one definition of a healthy node: Ready, with no bad condition that it did not have before
// its drain, and with a ready pod of each DaemonSet that had one. A node must be healthy to be uncordoned, and through its soak.
package health

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// badConditions are Kubernetes' own, and those of node-problem-detector's stock configuration.
// Others are not guessed at, because some, such as EtcdIsVoter, are good when True.
var badConditions = []corev1.NodeConditionType{
	corev1.NodeNetworkUnavailable, corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure,
	"ContainerRuntimeUnhealthy", "CorruptDockerOverlay2", "CperHardwareErrorFatal", "DiskBadBlock", "FrequentContainerdRestart",
	"FrequentDockerRestart", frequentKubeletRestart, "FrequentUnregisterNetDevice", "KernelDeadlock", "KubeletUnhealthy",
	"KubeProxyUnhealthy", "NTPProblem", "ReadonlyFilesystem", "XfsShutdown",
}

const frequentKubeletRestart = "FrequentKubeletRestart"

// NoteBefore records how a node was before its drain.
func NoteBefore(status *api.DrainStatus, node *corev1.Node, pods []*corev1.Pod) {
	// All of them, because a retry may bring a spec that calls more of them bad.
	for _, condition := range node.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && condition.Type != corev1.NodeReady {
			status.Conditions = append(status.Conditions, string(condition.Type))
		}
	}
	for _, pod := range pods {
		if daemonSet := kube.DaemonSetOf(pod); daemonSet != "" && kube.PodReady(pod) {
			status.ReadyDaemonSets = append(status.ReadyDaemonSets, daemonSet)
		}
	}
}

// Troubles reads a record's Node, and returns it with all that keeps it from being healthy.
func Troubles(ctx context.Context, reader client.Reader, upgrade *api.NodeUpgrade) (*corev1.Node, []api.Blocker, error) {
	node, err := kube.NodeOf(ctx, reader, upgrade)
	if err != nil {
		return nil, nil, err
	}
	troubles := conditionTroubles(upgrade, node)
	if !kube.NodeReady(node) || upgrade.Status.Drain == nil || len(upgrade.Status.Drain.ReadyDaemonSets) == 0 {
		return node, troubles, nil
	}
	pods, err := kube.PodsOn(ctx, reader, node.Name)
	if err != nil {
		return nil, nil, err
	}
	for _, daemonSet := range upgrade.Status.Drain.ReadyDaemonSets {
		own := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return kube.DaemonSetOf(pod) != daemonSet })
		if slices.ContainsFunc(own, kube.PodReady) {
			continue
		}
		wanted, err := stillWants(ctx, reader, daemonSet, node)
		if err != nil {
			return nil, nil, err
		}
		if wanted {
			troubles = append(troubles, daemonSetTrouble(daemonSet, own))
		}
	}
	return node, troubles, nil
}

func conditionTroubles(upgrade *api.NodeUpgrade, node *corev1.Node) (troubles []api.Blocker) {
	if !kube.NodeReady(node) {
		troubles = []api.Blocker{{Reason: lifecycle.ReasonNodeNotReady, Message: "The node is not Ready. It goes on when its kubelet reports Ready."}}
	}
	for _, condition := range node.Status.Conditions {
		name := string(condition.Type)
		bad := slices.Contains(badConditions, condition.Type) || slices.Contains(upgrade.Spec.Procedure.Upgrade.BadConditions, name)
		old := upgrade.Status.Drain != nil && slices.Contains(upgrade.Status.Drain.Conditions, name)
		// This one stays True for a while after the crashes of the very kubelet that a rollback has replaced.
		outdated := name == frequentKubeletRestart && lifecycle.RollingBack(upgrade)
		if condition.Status != corev1.ConditionTrue || !bad || old || outdated {
			continue
		}
		message := fmt.Sprintf("The node has the condition %s, which it did not have before", name)
		if detail := prose.Head(prose.Line(condition.Message), 200); detail != "" {
			message += ": " + detail
		}
		troubles = append(troubles, api.Blocker{Reason: "BadCondition", Message: prose.Sentence(message) + " It goes on when that has cleared."})
	}
	return troubles
}

func daemonSetTrouble(daemonSet string, pods []*corev1.Pod) api.Blocker {
	trouble := api.Blocker{
		Reason: "DaemonSetNotReady", Message: fmt.Sprintf("DaemonSet %s had a ready pod on the node, and has none now. It goes on when that pod is ready.", daemonSet),
	}
	if len(pods) > 0 {
		trouble.Pod = kube.Key(pods[0])
		trouble.Message += " It is " + trouble.Pod + "."
	}
	return trouble
}

// stillWants reports whether a DaemonSet exists and would still put a pod on the node.
func stillWants(ctx context.Context, reader client.Reader, key string, node *corev1.Node) (bool, error) {
	namespace, name, _ := strings.Cut(key, "/")
	var daemonSet appsv1.DaemonSet
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &daemonSet); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	// A taint that was added after its old pod started keeps the new one off for good. The fence and Kubernetes' own taints go away by themselves.
	pod := &corev1.Pod{Spec: daemonSet.Spec.Template.Spec}
	if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return kube.Repels(&taint) && taint.Key != api.TaintFence && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && !kube.Tolerates(pod, &taint)
	}) {
		return false, nil
	}
	return nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
}
