package sim_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/e2e/sim"
)

func TestCluster(t *testing.T) {
	cluster, err := sim.Start(t.Context(), sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Stop)

	// The cases share the cluster and run in order, each on nodes of its own.
	for _, test := range []struct {
		name string
		run  func(fixture)
	}{
		{"a budget refuses an eviction, and an evicted pod moves", testEviction},
		{"a local volume pins its pod", testLocalVolume},
		{"jobs finish as annotated", testJobs},
		{"an action upgrades a node", testUpgrade},
		{"a service account is bound by RBAC", testRBAC},
		{"a dead kubelet freezes its pods", testDeadKubelet},
		{"a finalizer is left alone", testFinalizer},
	} {
		t.Run(test.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			test.run(fixture{t, ctx, cluster})
		})
	}
}

func testEviction(f fixture) {
	f.add(sim.Nodes("a", 2), sim.DaemonSet("agent", sim.PinnedTo("a-1")), sim.MaxUnavailable("agent", 1),
		sim.Deployment("web", 2, sim.Prefers("a-0"), sim.StartAfter(time.Second)), sim.MaxUnavailable("web", 1),
		sim.Deployment("sick", 1, sim.NeverReady()))
	if sim.PodReady(&f.pods("sick")[0]) {
		f.t.Error("a NeverReady pod is ready")
	}
	web := f.pods("web")
	if web[0].Spec.NodeName != "a-0" || web[1].Spec.NodeName != "a-0" {
		f.t.Fatalf("web runs on %s and %s, want a-0", web[0].Spec.NodeName, web[1].Spec.NodeName)
	}
	f.must(f.Client.Patch(f.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a-0"}},
		client.RawPatch(types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`))))

	f.must(f.evict(web[0]))
	if err := f.evict(web[1]); !apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause) {
		f.t.Fatalf("second eviction: got %v, want the budget's refusal", err)
	}
	f.until("the budget opens", func() bool { return f.evict(web[1]) == nil })
	f.until("web has moved", func() bool {
		pods := f.pods("web")
		return len(pods) == 2 && pods[0].Spec.NodeName == "a-1" && pods[1].Spec.NodeName == "a-1"
	})
}

func testLocalVolume(f fixture) {
	f.add(sim.Nodes("b", 2), sim.LocalStatefulSet("db", []string{"b-1", "b-0"}).In("shop"))
	old := f.pods("db")[0]
	f.must(f.evict(old))
	f.until("db-0 is back on b-1", func() bool {
		pod := f.pods("db")[0]
		return pod.Name == "db-0" && pod.UID != old.UID && pod.Spec.NodeName == "b-1" && sim.PodReady(&pod)
	})
}

func testJobs(f fixture) {
	f.add(sim.Job("good"), sim.Job("bad", sim.ExitCode(1)), sim.Job("held", sim.Held()), sim.Job("killed", sim.Held()))
	status := func(name string) batchv1.JobStatus {
		var job batchv1.Job
		f.must(f.Client.Get(f.ctx, client.ObjectKey{Namespace: sim.DefaultNamespace, Name: name}, &job))
		return job.Status
	}
	f.until("two jobs finish", func() bool { return status("good").Succeeded == 1 && status("bad").Failed == 1 })
	held := f.pods("held")[0]
	if held.Status.Phase != corev1.PodRunning {
		f.t.Fatalf("the held pod is %s", held.Status.Phase)
	}
	f.must(f.FinishPod(f.ctx, &held, 0))
	f.must(f.evict(f.pods("killed")[0]))
	f.until("the others end", func() bool { return status("held").Succeeded == 1 && len(f.pods("killed")) == 0 })
}

func testUpgrade(f fixture) {
	f.add(sim.Node("c", sim.ControlPlane()))
	actions := sim.NewActions()
	defer actions.Close()
	gate := sim.NewGate()
	url := actions.Handle("/upgrade", sim.Sequence(gate.AskAgain(), f.Upgrade(0)))

	expect := func(status int, version string) {
		response, err := http.Post(url, "application/cloudevents+json", strings.NewReader(`{"id":"1","subject":"c"}`))
		f.must(err)
		defer response.Body.Close()
		var node corev1.Node
		f.must(f.Client.Get(f.ctx, client.ObjectKey{Name: "c"}, &node))
		if got := node.Status.NodeInfo.KubeletVersion; response.StatusCode != status || got != version {
			f.t.Errorf("got %d and %s, want %d and %s", response.StatusCode, got, status, version)
		}
	}
	expect(http.StatusAccepted, f.OldVersion)
	gate.Release()
	expect(http.StatusOK, f.Version)
}

func testRBAC(f fixture) {
	kubeconfig, err := f.KubeconfigFor(f.ctx, sim.DefaultNamespace, "default")
	f.must(err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	f.must(err)
	if _, err := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes().List(f.ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		f.t.Errorf("got %v, want 403", err)
	}
}

func testDeadKubelet(f fixture) {
	f.add(sim.Node("d"), sim.Pod("staying", sim.PinnedTo("d")), sim.Pod("leaving", sim.PinnedTo("d"), sim.StopAfter(2*time.Second)))
	f.must(f.evict(f.pods("leaving")[0]))
	f.must(f.KillKubelet(f.ctx, "d"))

	// Once a slower pod has started elsewhere, these have had their time.
	f.must(f.Add(f.ctx, sim.Pod("arriving", sim.PinnedTo("d"), sim.TolerateAll()), sim.Pod("clock", sim.PinnedTo("a-1"), sim.StartAfter(3*time.Second))))
	f.until("the clock starts", func() bool { return sim.PodReady(&f.pods("clock")[0]) })
	state := func() string {
		return fmt.Sprintf("leaving=%d staying=%t arriving=%t", len(f.pods("leaving")), sim.PodReady(&f.pods("staying")[0]), sim.PodReady(&f.pods("arriving")[0]))
	}
	if got, want := state(), "leaving=1 staying=false arriving=false"; got != want {
		f.t.Fatalf("got %s, want %s", got, want)
	}
	f.must(f.ReviveKubelet(f.ctx, "d"))
	f.until("the pods carry on", func() bool { return state() == "leaving=0 staying=true arriving=true" })
}

func testFinalizer(f fixture) {
	f.add(sim.Pod("stuck", func(pod *corev1.PodTemplateSpec) { pod.Finalizers = []string{"example.com/keep"} }))
	f.must(f.evict(f.pods("stuck")[0]))
	f.until("only the finalizer holds the pod", func() bool {
		pods := f.pods("stuck")
		return len(pods) == 1 && *pods[0].DeletionGracePeriodSeconds == 0
	})
}

type fixture struct {
	t   *testing.T
	ctx context.Context
	*sim.Cluster
}

func (f fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) add(groups ...sim.Objects) {
	f.t.Helper()
	f.must(f.Add(f.ctx, groups...))
	f.must(f.WaitReady(f.ctx))
}

func (f fixture) pods(app string) []corev1.Pod {
	f.t.Helper()
	var pods corev1.PodList
	f.must(f.Client.List(f.ctx, &pods, client.MatchingLabels{sim.AppLabel: app}))
	return pods.Items
}

func (f fixture) evict(pod corev1.Pod) error {
	return f.Clientset.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}).MaxRetries(0).Do(f.ctx).Error()
}

func (f fixture) until(what string, done func() bool) {
	f.t.Helper()
	if err := wait.PollUntilContextCancel(f.ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) { return done(), nil }); err != nil {
		f.t.Fatalf("waiting until %s: %v", what, err)
	}
}
