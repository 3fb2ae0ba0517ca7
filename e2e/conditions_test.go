package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestConditionsAreJudgedForEachNode(t *testing.T) {
	h := NewHarness(t, sim.Node("gpu", sim.NodeLabel("gpu", "yes")), sim.Node("old"), sim.Node("recent"))
	for node, version := range map[string]string{"gpu": "v1.32.9-eks-4f2a", "old": "v1.32.1+k3s1", "recent": "v1.33.0"} {
		h.Must(h.SetKubeletVersion(h.Context(), node, version))
	}
	only := func(name string, when v1alpha1.When) v1alpha1.Action {
		action := h.HTTP(name, sim.Succeed())
		action.When = &when
		return action
	}
	rollout := h.NewRollout(3, h.Upgrade(0))
	rollout.Spec.When = &v1alpha1.When{From: "1.32"}
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{
		only("on-path", v1alpha1.When{From: ">=1.32.9", To: ">=1.33"}),
		only("off-path", v1alpha1.When{To: "1.99"}),
		only("on-gpu", v1alpha1.When{NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"gpu": "yes"}}}),
	}
	h.Run(rollout).Expect(0, "2 completed", "1 skipped")

	h.ExpectCalled("on-path", "gpu")
	h.ExpectCalled("off-path")
	h.ExpectCalled("on-gpu", "gpu")
	if skipped := h.WaitSays("recent", v1alpha1.PhaseSkipped, "NotNeeded"); skipped.Status.Attempt != 0 {
		t.Error("a node that was not needed took a slot")
	}
}

func TestAWindowsNodeIsNamedBeforeItsCordon(t *testing.T) {
	h := NewHarness(t, sim.Node("win"))
	node := h.Node("win")
	node.Status.NodeInfo.OperatingSystem = "windows"
	h.Must(h.Client.Status().Update(h.Context(), node))
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Upgrade.Steps = v1alpha1.Actions{{Name: "reboot", Reboot: &v1alpha1.RebootAction{}}}

	h.Run(rollout).Expect(1, "win", "cannot run host actions", "windows")
	if attempt := h.NodeUpgrades()["win"].Status.Attempt; attempt != 0 {
		t.Errorf("it was given a slot %d times", attempt)
	}
}

func TestANodeIsStagedAgainWhenItsStagingChanges(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	gate := sim.NewGate()
	rollout := h.NewRollout(1, sim.Sequence(gate.Block(), h.Upgrade(0)))
	rollout.Spec.Upgrade.Stage = v1alpha1.Actions{h.HTTP("old", sim.Succeed())}
	run := h.StartRun(rollout)
	h.Until("one node is in its step", func() bool { return len(h.Actions.Nodes("/upgrade")) == 1 })
	waiting := map[string]string{"n-0": "n-1", "n-1": "n-0"}[h.Actions.Nodes("/upgrade")[0]]
	h.WaitPhase(waiting, v1alpha1.PhasePending)

	stored := h.WaitRollout("roll", v1alpha1.PhaseRolling)
	h.Edit(stored, func() { stored.Spec.Upgrade.Stage = v1alpha1.Actions{h.HTTP("new", sim.Succeed())} })
	h.Until("the planner has seen the edit", func() bool {
		return h.WaitRollout("roll", v1alpha1.PhaseRolling).Status.ObservedGeneration == stored.Generation
	})
	gate.Release()
	run.Result().Expect(0)
	h.ExpectCalled("new", waiting)
}
