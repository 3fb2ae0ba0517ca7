package index_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/index/indextest"
)

func TestADeploymentIsOneWorkloadAcrossItsReplicaSets(t *testing.T) {
	podOf := func(hash string) *corev1.Pod {
		pod := indextest.Workload{Namespace: "default", Name: "web-" + hash, Nodes: []string{"n"}}.Objects()[0].(*corev1.Pod)
		pod.Labels["pod-template-hash"] = hash
		return pod
	}
	first, second := podOf("old"), podOf("new")
	state := index.New(first, second)
	if got := state.WorkloadOf(first).String(); got != "Deployment default/web" {
		t.Fatalf("the workload is %s", got)
	}
	for _, step := range []struct {
		name            string
		change          func(*corev1.Pod)
		replicas, ready int32
	}{
		{"unchanged", func(*corev1.Pod) {}, 2, 2},
		{"unready", func(pod *corev1.Pod) { pod.Status.Conditions = nil }, 2, 1},
		{"terminating", func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }, 1, 1},
		{"relabelled", func(pod *corev1.Pod) { pod.Labels["role"] = "primary" }, 2, 2},
		{"finished", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }, 1, 1},
		{"orphaned", func(pod *corev1.Pod) { pod.OwnerReferences = nil }, 1, 1},
	} {
		changed := second.DeepCopy()
		step.change(changed)
		state.Put(changed, false)
		if workload := state.WorkloadOf(first); workload.Replicas() != step.replicas || workload.Ready() != step.ready {
			t.Errorf("with one pod %s, %d of %d are ready", step.name, workload.Ready(), workload.Replicas())
		}
	}
	state.Put(first, true)
	if state.WorkloadOf(first) != nil {
		t.Error("the workload outlasts its pods")
	}
}
