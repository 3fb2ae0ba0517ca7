package e2e

import (
	"path/filepath"
	"testing"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestCapturedInputGetsThePlannersOwnAnswer(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2, sim.NodeLabel("rack", "a")), sim.Deployment("db", 1, sim.PinnedTo("n-1")), sim.MaxUnavailable("db", 1))
	racks, err := filepath.Abs("../examples/policies/one-node-per-rack")
	h.Must(err)
	eval := func(args ...string) Result {
		fixture := h.Noderoll(append([]string{"policy", "input"}, args...)...).Expect(0).Stdout
		return h.Noderoll("policy", "eval", h.WriteFile("fixture.json", fixture), "--policy", racks)
	}
	gate := sim.NewGate()
	rollout := h.NewRollout(2, h.Upgrade(0))
	rollout.Spec.Strategy.FirstNodes = []string{"n-0"}
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.HTTP("before", gate.Block())}
	file, db := h.File(rollout), h.Pods("app", "db")[0]
	pod, budget := db.Namespace+"/"+db.Name, db.Namespace+"/db"

	// No rollout exists yet.
	h.Noderoll("policy", "input", "n-1").Expect(2, "-f FILE")
	h.Noderoll("policy", "input", "n-9", "-f", file).Expect(2, `no node named "n-9"`)
	h.Noderoll("policy", "input", "n-1", "-f", file, "--pod", "db").Expect(2, "choose from "+pod)
	h.Noderoll("policy", "input", "n-1", "-f", file, "--budget", budget).Expect(0, `"pinnedPods": 1`, `"reservations": []`)
	eval("n-0", "-f", file).Expect(0, "noderoll.node on n-0: allow")
	eval("n-1", "-f", file, "--pod", pod).Expect(0, pod+": evict")

	const reason = "n-0 is down in rack a."
	run := h.StartRun(rollout, "--policy", racks)
	h.WaitCall("before", "n-0")
	h.WaitBlocked("n-1", reason)
	eval("n-1").Expect(1, "rack.rego:5", reason)
	rollout.Labels = map[string]string{"edit": "unapplied"}
	h.Noderoll("policy", "input", "n-1", "-f", h.File(rollout)).Expect(0, `"edit": "unapplied"`, `"name": "n-0"`)
	h.Noderoll("policy", "input", "n-0").Expect(2, "n-0 is Preparing already")
	gate.Release()
	run.Result().Expect(0)

	// A finished rollout of the same name gives way to the file's.
	rollout.Spec.Target = nil
	eval("n-0", "-f", h.File(rollout)).Expect(0, "n-0: allow")
}
