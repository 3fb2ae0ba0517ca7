package e2e

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestEachDaemonSetModeLeavesWhatItSays(t *testing.T) {
	h := NewHarness(t, sim.Node("keep"), sim.Node("evict"), sim.Node("all"), sim.Node("bystander"),
		sim.Deployment("web", 1, sim.Prefers("all")), sim.DaemonSet("logs"),
		sim.DaemonSet("csi", sim.HostPath("/var/lib/kubelet/plugins_registry"), sim.TolerateAll()),
		sim.DaemonSet("cni", sim.HostPath("/etc/cni/net.d"), sim.TolerateAll()))
	// The pod of "logs" is on "evict" from before this taint, and so cannot come back.
	h.EditNode("evict", func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "example.com/reserved", Effect: corev1.TaintEffectNoSchedule}}
	})
	h.StartServices()
	for _, test := range []struct {
		node string
		mode v1alpha1.DaemonSetMode
		stay []string
		says string
	}{
		{"keep", v1alpha1.DaemonSetsKeep, []string{"cni", "csi", "logs"}, "drain.daemonSets is Keep"},
		{"evict", "", []string{"cni", "csi"}, "EvictAll would remove it"},
		{"all", v1alpha1.DaemonSetsEvictAll, nil, "Upgrading"},
	} {
		gate := sim.NewGate()
		rollout := h.NewRollout(1, sim.Sequence(gate.Block(), h.Upgrade(0)))
		rollout.Name, rollout.Spec.NodeNames, rollout.Spec.Drain.DaemonSets = test.node, []string{test.node}, test.mode
		run := h.StartRun(rollout)
		h.WaitCall("upgrade", test.node)
		h.Noderoll("why", test.node).Expect(0, test.says)
		h.ExpectAppsOn(test.node, test.stay...)
		gate.Release()
		run.Result().Expect(0)
	}

	h.ExpectOrder(Gone("web", "all"), Fenced("all"), Evicted("logs", "all"), Gone("logs", "all"),
		Evicted("csi", "all"), Gone("csi", "all"), Evicted("cni", "all"), Gone("cni", "all"), Enters("all", v1alpha1.PhaseUpgrading))
	for _, agent := range []string{"logs", "csi", "cni"} {
		h.ExpectBetween(Enters("all", v1alpha1.PhaseRestoring), Ready(agent, "all"), Enters("all", v1alpha1.PhaseChecking))
		h.ExpectNever(Evicted(agent, "bystander"))
	}
	h.ExpectNever(Fenced("keep"))
}

func TestWithoutALiveFenceNoAgentIsEvicted(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2), sim.DaemonSet("cni", sim.TolerateAll()))
	h.StartServices()
	h.RemoveFence()
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.NodeNames = []string{"n-0"}
	rollout.Spec.Drain = v1alpha1.Drain{DaemonSets: v1alpha1.DaemonSetsEvictAll}
	h.Must(h.Client.Create(h.Context(), rollout))

	h.WaitSays("n-0", v1alpha1.PhaseDraining, "FenceNotLive")
	h.Noderoll("abort").Expect(0)
	h.WaitRollout("roll", v1alpha1.PhaseAborted)
	h.ExpectNever(Evicted("cni", "n-0"))
}

func TestADaemonSetRollsWhileADrainIsBlocked(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2), sim.DaemonSet("agent"), sim.Deployment("db", 1, sim.Prefers("n-0")), sim.MinAvailable("db", 1))
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.NodeNames, rollout.Spec.Drain.DaemonSets = []string{"n-0"}, v1alpha1.DaemonSetsEvictAll
	run := h.StartRun(rollout)
	h.WaitSays("n-0", v1alpha1.PhaseDraining, "default/db")

	agent := &appsv1.DaemonSet{ObjectMeta: sim.Named("agent")}
	h.Edit(agent, func() { agent.Spec.Template.Labels["version"] = "2" })
	h.Until("both nodes run the new agent", func() bool {
		pods := h.Pods("version", "2")
		return len(pods) == 2 && sim.PodReady(&pods[0]) && sim.PodReady(&pods[1])
	})
	h.ExpectNever(Fenced("n-0"))
	h.Scale("db", 2)
	run.Result().Expect(0)
}

func TestStorageOutlastsTheVolumesThatItServes(t *testing.T) {
	nodes := []string{"n-0"}
	h := NewHarness(t, sim.Nodes("n", 2), sim.LocalStatefulSet("db", nodes), sim.LocalStatefulSet("kept", nodes),
		sim.DaemonSet("csi", sim.HostPath("/var/lib/kubelet/plugins")), sim.Deployment("engine", 1, sim.PinnedTo("n-0")))
	attach := func(app string) *storagev1.VolumeAttachment {
		var claim corev1.PersistentVolumeClaim
		h.Must(h.Client.Get(h.Context(), client.ObjectKey{Namespace: sim.DefaultNamespace, Name: "data-" + app + "-0"}, &claim))
		attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: app}, Spec: storagev1.VolumeAttachmentSpec{
			Attacher: "disk.example.com", NodeName: "n-0", Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &claim.Spec.VolumeName},
		}}
		h.Must(h.Client.Create(h.Context(), attachment))
		return attachment
	}
	attachment := attach("db")
	attach("kept")
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.NodeNames = nodes
	rollout.Spec.Drain.Rules = []v1alpha1.DrainRule{Rule("kept", v1alpha1.DrainKeep), {PodSelector: sim.AppSelector("engine"), Order: new(int32(1050))}}
	h.StartServices()
	run := h.StartRun(rollout)

	h.WaitSays("n-0", v1alpha1.PhaseDraining, "VolumeAttached", *attachment.Spec.Source.PersistentVolumeName, "disk.example.com")
	h.ExpectAppsOn("n-0", "csi", "engine", "kept")
	h.ExpectNever(Fenced("n-0"))
	h.Must(h.Client.Delete(h.Context(), attachment))
	run.Result().Expect(0)
	h.ExpectOrder(Gone("db", "n-0"), Gone("engine", "n-0"), Evicted("csi", "n-0"))
	h.ExpectNever(Evicted("kept", "n-0"))
}

func TestTheLastNodeKeepsWhatTheClusterNeeds(t *testing.T) {
	h := NewHarness(t, sim.Node("only"), sim.Deployment("web", 1), sim.DaemonSet("cni"),
		sim.Deployment("own", 1, sim.PodLabel("app.kubernetes.io/part-of", "noderoll")), sim.MinAvailable("own", 1),
		sim.Deployment("dns", 1, sim.PodLabel("k8s-app", "kube-dns")).In("kube-system"))
	gate := sim.NewGate()
	rollout := h.NewRollout(1, sim.Sequence(gate.Block(), h.Upgrade(100*time.Millisecond)))
	rollout.Spec.Drain.DaemonSets = v1alpha1.DaemonSetsEvictAll
	run := h.StartRun(rollout)

	h.WaitCall("upgrade", "only")
	h.ExpectAppsOn("only", "cni", "dns", "own")
	gate.Release()
	run.Result().Expect(0, "1 completed")
}
