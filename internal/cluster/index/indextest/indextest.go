// Package indextest builds healthy clusters in memory, for tests and benchmarks of pure decisions.
package indextest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// Node is Ready, and has room for that many pods of a Workload. labels are keys and values in turn.
func Node(name string, room int64, labels ...string) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("250"), corev1.ResourceCPU: *resource.NewQuantity(room, resource.DecimalSI)},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:    corev1.NodeSystemInfo{KubeletVersion: "v1.34.3"},
		},
	}
	for i := 0; i < len(labels); i += 2 {
		node.Labels[labels[i]] = labels[i+1]
	}
	return node
}

// Workload has one ready pod, of one CPU, for each entry of Nodes.
type Workload struct {
	Namespace, Name string
	Nodes           []string
	// MaxUnavailable, if set, gives it that budget.
	MaxUnavailable *int32
	// Local gives each pod a local volume.
	Local bool
	// Edit, if set, changes each pod.
	Edit func(*corev1.Pod)
}

// Selector selects a workload's pods.
func Selector(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": name}}
}

// Apart keeps a workload's pods in different domains of a label.
func Apart(key string) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: Selector(pod.Labels["app"]), TopologyKey: key}},
		}}
	}
}

// Objects returns the budget, the volumes and the pods.
func (w Workload) Objects() (objects []client.Object) {
	identity := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: w.Namespace, Name: name, UID: types.UID(w.Namespace + "/" + name)}
	}
	if replicas := int32(len(w.Nodes)); w.MaxUnavailable != nil {
		objects = append(objects, &policyv1.PodDisruptionBudget{
			ObjectMeta: identity(w.Name), Spec: policyv1.PodDisruptionBudgetSpec{Selector: Selector(w.Name)},
			Status: policyv1.PodDisruptionBudgetStatus{
				ExpectedPods: replicas, CurrentHealthy: replicas, DesiredHealthy: max(0, replicas-*w.MaxUnavailable), DisruptionsAllowed: min(replicas, *w.MaxUnavailable),
			},
		})
	}
	for i, node := range w.Nodes {
		pod := &corev1.Pod{
			ObjectMeta: identity(fmt.Sprintf("%s-%d", w.Name, i)),
			Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
			}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}
		pod.Labels = map[string]string{"app": w.Name}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: w.Name, UID: identity(w.Name).UID, Controller: new(true)}}
		if w.Local {
			pod.OwnerReferences[0].Kind = "StatefulSet"
			objects = append(objects, localVolume(pod)...)
		}
		if w.Edit != nil {
			w.Edit(pod)
		}
		objects = append(objects, pod)
	}
	return objects
}

func localVolume(pod *corev1.Pod) []client.Object {
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name}}}}
	here := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}}
	return []client.Object{
		&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: string(pod.UID)}},
		&corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: string(pod.UID)}, Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{here}}}},
		}}},
	}
}

// Rollout is under way, and takes every node through once.
func Rollout(name string, maxUnavailable int32) *api.NodeRollout {
	rollout := &api.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name)}}
	rollout.Spec.Strategy.MaxUnavailable, rollout.Status.Phase = new(intstr.FromInt32(maxUnavailable)), api.PhaseRolling
	return rollout
}
