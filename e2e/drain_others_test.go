package e2e

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

const scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// The checker of guarantee 5 sees to it that the cordon and the annotations end as they began.
func TestOtherPeoplesCordonsAndAnnotationsSurvive(t *testing.T) {
	h := NewHarness(t, sim.Node("cordoned", sim.Cordoned()), sim.Node("off", sim.NodeAnnotation(scaleDownDisabled, "false")),
		sim.Node("on", sim.NodeAnnotation(scaleDownDisabled, "true")), sim.Node("plain"))
	gate := sim.NewGate()
	run := h.StartRun(h.NewRollout(4, sim.Sequence(gate.Block(), h.Upgrade(0))))

	for _, node := range []string{"cordoned", "off", "on", "plain"} {
		h.WaitCall("upgrade", node)
		if annotations := h.Node(node).Annotations; annotations[scaleDownDisabled] != "true" || annotations["karpenter.sh/do-not-disrupt"] != "true" {
			t.Errorf("autoscalers are not held off %s: %v", node, annotations)
		}
	}
	gate.Release()
	run.Result().Expect(0, "4 completed")
	h.ExpectCordoned("cordoned", true)
	if got := h.Node("off").Annotations[scaleDownDisabled]; got != "false" {
		t.Errorf("the earlier annotation is now %q", got)
	}
}

func TestNodesJoinVanishAndAreScaledAwayInMidRollout(t *testing.T) {
	h := NewHarness(t, sim.Node("a-draining"), sim.Job("batch", sim.PinnedTo("a-draining"), sim.Held()))
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Drain.Rules = []v1alpha1.DrainRule{Rule("batch", v1alpha1.DrainWait)}
	run := h.StartRun(rollout)
	h.WaitSays("a-draining", v1alpha1.PhaseDraining, "PodFinishing")
	// Idle nodes would have gone first, so these come only now.
	h.Must(h.Add(h.Context(), sim.Node("b-waiting"), sim.Node("c-leaving")))
	// With one slot, only one of them need be staged ahead.
	h.WaitHeld("b-waiting", "NoSlot")
	h.WaitHeld("c-leaving", "NoSlot")

	h.EditNode("c-leaving", func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "ToBeDeletedByClusterAutoscaler", Effect: corev1.TaintEffectNoSchedule}}
	})
	h.Must(h.Add(h.Context(), sim.Node("d-joined")))
	for _, node := range []string{"b-waiting", "a-draining"} {
		h.Must(h.Client.Delete(h.Context(), h.Node(node)))
		h.WaitPhase(node, v1alpha1.PhaseSkipped)
	}
	h.WaitUpgrade("c-leaving", "says that it is being removed", func(u *v1alpha1.NodeUpgrade) bool { return u.Status.Reason == "PolicyDenied" })
	h.Must(h.Client.Delete(h.Context(), h.Node("c-leaving")))
	run.Result().Expect(0, "1 completed", "3 skipped")
	h.ExpectCalled("upgrade", "d-joined")
}

// inMidFlight has one node surging, one fenced and one in a hook, each for as long as the test likes.
func inMidFlight(t *testing.T) (*Harness, *Services) {
	h := NewHarness(t, sim.Node("surging"), sim.Node("fenced"), sim.Node("hooked"), sim.Node("spare"),
		sim.Deployment("single", 1, sim.PinnedTo("surging")), sim.DaemonSet("agent", sim.PinnedTo("fenced")), sim.MinAvailable("agent", 1))
	services := h.StartServices()
	rollout := h.NewRollout(3, h.Upgrade(0))
	rollout.Spec.NodeNames = []string{"surging", "fenced", "hooked"}
	rollout.Spec.Drain = v1alpha1.Drain{DaemonSets: v1alpha1.DaemonSetsEvictAll, Rules: []v1alpha1.DrainRule{Rule("single", v1alpha1.DrainSurge)}}
	hook := h.Job("migrate", sim.Held(), sim.PinnedTo("spare"))
	hook.When = &v1alpha1.When{NodeSelector: sim.HostSelector("hooked")}
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{hook}
	h.Must(h.Client.Create(h.Context(), rollout))

	h.WaitSays("surging", v1alpha1.PhaseDraining, "extra replica")
	h.WaitSays("fenced", v1alpha1.PhaseDraining, "default/agent")
	h.WaitJobPod("migrate")
	h.ExpectOrder(Fenced("fenced"))
	return h, services
}

func (h *Harness) WaitNoJobs() {
	h.t.Helper()
	h.Until("no Job is left", func() bool {
		var jobs batchv1.JobList
		h.Must(h.Client.List(h.t.Context(), &jobs, client.InNamespace(JobsNamespace)))
		return len(jobs.Items) == 0
	})
}

func TestDeletingARolloutInMidDrainLeavesNothing(t *testing.T) {
	h, _ := inMidFlight(t)
	h.Must(h.Client.Delete(h.Context(), h.WaitRollout("roll", v1alpha1.PhaseRolling)))
	h.Until("every record is gone", func() bool { return len(h.NodeUpgrades()) == 0 })
	h.WaitNoJobs()
	h.ExpectCalled("upgrade")
}

func TestCleanupUndoesEverythingWithTheServicesDown(t *testing.T) {
	h, services := inMidFlight(t)
	h.Noderoll("cleanup", "--yes").Expect(2, "services are running")
	for _, service := range services.All() {
		service.Stop()
	}
	services.NATS.Kill()

	h.Noderoll("why", "fenced").Expect(0, "default/agent", "No service is running")
	h.Noderoll("cleanup", "--check").Expect(1, "holds 3 nodes")
	h.Noderoll("cleanup", "--yes").Expect(0)
	h.Noderoll("cleanup", "--check").Expect(0)
	h.WaitNoJobs()
	h.WaitRollout("roll", v1alpha1.PhaseAborted)
	h.ExpectPhases(map[string]v1alpha1.Phase{"surging": v1alpha1.PhaseSkipped, "fenced": v1alpha1.PhaseSkipped, "hooked": v1alpha1.PhaseSkipped})
}
