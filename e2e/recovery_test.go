package e2e

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestRetryResumesAtTheFailedActionWithTheNewSpec(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	rollout := h.NewRollout(1, sim.Fail())
	tolerated := h.HTTP("tolerated", sim.Fail())
	tolerated.OnFailure = v1alpha1.OnFailureContinue
	rollout.Spec.Upgrade.Steps = v1alpha1.Actions{h.HTTP("first", sim.Succeed()), tolerated, rollout.Spec.Upgrade.Steps[0]}
	h.Run(rollout).Expect(1, "noderoll retry n-0")
	h.Noderoll("logs", "n-0").Expect(0, "steps/first: Succeeded", "steps/upgrade: Failed", "Internal Server Error")
	h.Noderoll("retry", "n-1").Expect(2, "only a node that has failed")
	h.Noderoll("retry", "n-0").Expect(0, "next `noderoll run")

	rollout.Spec.Upgrade.Steps[2].HTTP = h.HTTP("mended", h.Upgrade(0)).HTTP
	h.Run(rollout).Expect(0, "2 completed")
	for _, once := range []string{"/first", "/tolerated"} {
		if calls := len(h.Actions.Calls(once)); calls != 2 {
			t.Errorf("%s ran %d times on two nodes", once, calls)
		}
	}
}

func TestReleaseUncordonsOnlyAReadyNode(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	h.StartServices()
	h.Must(h.Client.Create(h.Context(), h.NewRollout(2, sim.Fail().Except("n-2", h.Upgrade(0)))))
	h.WaitRollout("roll", v1alpha1.PhaseHalted)
	h.ExpectPhases(map[string]v1alpha1.Phase{"n-0": v1alpha1.PhaseFailed, "n-1": v1alpha1.PhaseFailed})

	h.Must(h.KillKubelet(h.Context(), "n-1"))
	h.Noderoll("release", "n-0", "--reason", "known bad").Expect(0, "known bad")
	h.Noderoll("release", "n-1").Expect(0, "kubectl uncordon n-1")
	h.ExpectCordoned("n-0", false)
	h.ExpectCordoned("n-1", true)
	h.WaitPhase("n-2", v1alpha1.PhaseCompleted)
	h.WaitRollout("roll", v1alpha1.PhaseFailed)
	h.EditNode("n-1", func(node *corev1.Node) { node.Spec.Unschedulable = false })
}

func TestAbortBacksOutUntouchedNodesAndFinishesTheOthers(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	step := sim.NewGate()
	rollout := h.NewRollout(2, sim.Sequence(step.Block(), h.Upgrade(0)))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.HTTP("before", sim.Succeed().Except("n-1", sim.NewGate().Block()))}
	rollout.Spec.Hooks.PostRollout = v1alpha1.Actions{h.HTTP("after", sim.Succeed())}
	run := h.StartRun(rollout)
	h.WaitCall("upgrade", "n-0")
	h.WaitCall("before", "n-1")

	h.Noderoll("abort", "--reason", "wrong kernel").Expect(0)
	h.WaitPhase("n-1", v1alpha1.PhaseSkipped)
	step.Release()
	run.Result().Expect(1, "Aborted", "wrong kernel")
	h.ExpectPhases(map[string]v1alpha1.Phase{"n-0": v1alpha1.PhaseCompleted, "n-2": v1alpha1.PhaseSkipped})
	h.ExpectCalled("after")
}

func TestAnAbsentAPIServerAndIts403sAreRiddenOut(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	gateway, kubeconfig := h.Gateway(h.Kubeconfig)
	started, proceed := h.WriteFile("started", ""), h.WriteFile("proceed", "")
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Upgrade.Steps = append(v1alpha1.Actions{{Name: "long", Exec: &v1alpha1.ExecAction{
		Command: []string{"sh", "-c", `echo "$NODEROLL_NODE" >>"$0"; until [ -s "$1" ]; do sleep 0.1; done`, started, proceed},
	}}}, rollout.Spec.Upgrade.Steps...)
	run := h.StartRun(rollout, "--kubeconfig", kubeconfig, "--verbose")
	h.Until("the step runs", func() bool { return h.read(started) != "" })

	gateway.Set(sim.Away)
	run.WaitOutput("the term ended")
	h.WriteFile("proceed", "yes")
	gateway.Set(http.StatusForbidden)
	refused := gateway.Refused.Load()
	h.Until("it has met the 403s", func() bool { return gateway.Refused.Load() > refused+2 })
	gateway.Set(sim.Healthy)

	run.Result().Expect(0, "2 completed")
	if got := h.read(started); got != "n-0\nn-1\n" {
		t.Errorf("the step started for %q", got)
	}
}

func TestRetryDrainsAgainANodeThatWasBackInService(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	h.StartServices()
	rollout := h.NewRollout(1, sim.Fail())
	rollout.Spec.NodeNames, rollout.Spec.Drain.Timeout = []string{"n-0"}, "20s"
	h.Run(rollout).Expect(1)

	h.EditNode("n-0", func(node *corev1.Node) { node.Spec.Unschedulable = false })
	h.Create(sim.Deployment("web", 1, sim.Prefers("n-0")))
	h.EditNode("n-0", func(node *corev1.Node) { node.Spec.Unschedulable = true })
	// The first drain was long ago.
	failed := h.NodeUpgrades()["n-0"]
	failed.Status.Drain.StartedAt.Time = time.Now().Add(-time.Hour)
	h.Must(h.Client.Status().Patch(h.Context(), failed, client.MergeFrom(h.NodeUpgrades()["n-0"])))
	gate := sim.NewGate()
	h.HTTP("upgrade", sim.Sequence(gate.Block(), h.Upgrade(0)))
	h.Noderoll("retry", "n-0").Expect(0)

	h.Until("the step runs again", func() bool { return len(h.Actions.Calls("/upgrade")) == 2 })
	h.ExpectAppsOn("n-0")
	gate.Release()
	h.WaitPhase("n-0", v1alpha1.PhaseCompleted)
	// The cordon still had noderoll's marker, so it is lifted.
	h.EditNode("n-0", func(node *corev1.Node) { node.Spec.Unschedulable = true })
}
