package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestBadInputExitsWith2AndChangesNothing(t *testing.T) {
	h := NewHarnessWithoutCRDs(t, sim.Node("control", sim.ControlPlane()), sim.Node("worker", sim.NodeLabel("pool", "general")))
	const steps = "\n  upgrade: {steps: [{name: a, http: {url: 'http://127.0.0.1/'}}]}"
	for spec, want := range map[string]string{
		"nodeSelector: {}\n  stratgy: {}":                                                                        "bad.yaml:6: spec.stratgy",
		"nodeSelector: {}\n  paused: [1]":                                                                        "bad.yaml:6: spec.paused",
		"nodeSelector: {}\n  drain: {timeout: -5m}":                                                              "bad.yaml:6: spec.drain.timeout",
		"nodeSelector: {matchLabels: {pool: gpu}}":                                                               "matches no node",
		"nodeSelector: {}\n  target: {kubernetesVersion: v1.x}" + steps:                                          "must be a full version",
		"nodeSelector: {}\n  target: {kubernetesVersion: v1.20.1}" + steps:                                       "downgrade",
		"nodeSelector: {}\n  target: {kubernetesVersion: v1.36.0}" + steps:                                       "skips a minor version",
		"nodeSelector: {matchLabels: {pool: general}}\n  target: {kubernetesVersion: " + h.Version + "}" + steps: "workers ahead of the API server on control",
	} {
		file := h.WriteFile("bad.yaml", "apiVersion: noderoll.io/v1alpha1\nkind: NodeRollout\nmetadata: {name: bad}\nspec:\n  "+spec+"\n")
		h.Noderoll("run", "--yes", "-f", file).Expect(2, want)
	}
	policy := h.PolicyDir("package noderoll.node\n\ndeny contains x if {")
	h.Run(h.NewRollout(1, sim.Fail()), "--policy", policy).Expect(2, filepath.Join(policy, "rules.rego")+":3")

	if err := h.Client.Get(h.Context(), client.ObjectKey{Name: SystemNamespace}, &corev1.Namespace{}); !apierrors.IsNotFound(err) {
		t.Errorf("the namespace was created: %v", err)
	}
	if _, err := h.Clientset.Discovery().ServerResourcesForGroupVersion(v1alpha1.GroupVersion.String()); !apierrors.IsNotFound(err) {
		t.Errorf("the CRDs were installed: %v", err)
	}
}

func TestCtrlCBacksOutUntouchedNodesAndTheSameCommandResumes(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	hook, step := sim.NewGate(), sim.NewGate()
	rollout := h.NewRollout(2, sim.Sequence(step.Block(), h.Upgrade(0)))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.HTTP("before", sim.Succeed().Except("n-1", hook.Block()))}
	run := h.StartRun(rollout)
	h.WaitCall("upgrade", "n-0")
	h.WaitCall("before", "n-1")

	run.Signal(syscall.SIGINT)
	h.WaitPhase("n-1", v1alpha1.PhasePending)
	step.Release()
	run.Result().Expect(1)
	h.ExpectPhases(map[string]v1alpha1.Phase{"n-0": v1alpha1.PhaseCompleted, "n-1": v1alpha1.PhasePending})
	h.ExpectCalled("upgrade", "n-0")

	hook.Release()
	h.Run(rollout).Expect(0, "3 completed")
	h.Run(rollout).Expect(0, "--again")
	h.Run(rollout, "--again").Expect(0, "3 skipped")
}

func TestRunResumesAfterBeingKilled(t *testing.T) {
	h := NewHarnessWithoutCRDs(t, sim.Nodes("n", 2))
	gate := sim.NewGate()
	rollout := h.NewRollout(1, sim.Sequence(gate.Block(), h.Upgrade(0)))
	run := h.StartRun(rollout)
	first := h.WaitCall("upgrade", "n-0")
	run.Kill()
	gate.Release()

	h.Run(rollout).Expect(0, "2 completed")
	if again := h.Actions.Calls("/upgrade")[1]; again.ID != first.ID {
		t.Errorf("the step was sent again as %s, not as %s", again.ID, first.ID)
	}
}

func TestExecRunsOnlyWhatTheFileSays(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	gate := sim.NewGate()
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Hooks.PreRollout = v1alpha1.Actions{h.HTTP("wait", gate.Block())}
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "say", Exec: &v1alpha1.ExecAction{Command: []string{"echo", "from the file"}}}}
	run := h.StartRun(rollout)

	stored := h.WaitRollout("roll", v1alpha1.PhaseStarting)
	h.Edit(stored, func() { stored.Spec.Hooks.PreDrain[0].Exec.Command = []string{"echo", "from the cluster"} })
	gate.Release()
	run.Result().Expect(0)
	if output := h.NodeUpgrades()["n"].Status.Actions[0].Output; strings.TrimSpace(output) != "from the file" {
		t.Errorf("the command printed %q", output)
	}
}
