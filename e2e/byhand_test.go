package e2e

import (
	"syscall"
	"testing"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func (h *Harness) expectNoRecords() {
	h.t.Helper()
	var rollouts v1alpha1.NodeRolloutList
	h.Must(h.Client.List(h.Context(), &rollouts))
	if upgrades := h.NodeUpgrades(); len(rollouts.Items)+len(upgrades) > 0 {
		h.t.Errorf("%d rollouts and %d records are left", len(rollouts.Items), len(upgrades))
	}
}

func TestDrainAndUndrainByHand(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3), sim.DaemonSet("agent", sim.TolerateAll()), sim.Deployment("web", 1, sim.Prefers("n-0")),
		sim.LocalStatefulSet("db", []string{"n-0", "n-1"}), sim.MaxUnavailable("db", 1))
	h.Noderoll("drain", "n-9", "--yes").Expect(2, "no node named")
	h.Noderoll("drain", "n-0", "--daemonsets", "all").Expect(2, "none of Keep")
	h.Noderoll("undrain", "n-0").Expect(2, "has not drained")

	h.Noderoll("drain", "n-0", "--yes").Expect(0, "Node n-0 is drained")
	h.ExpectCordoned("n-0", true)
	h.ExpectAppsOn("n-0")
	h.Noderoll("drain", "n-0", "--yes").Expect(0, "Node n-0 is drained")
	h.Noderoll("why", "n-0").Expect(0, "until `noderoll undrain n-0`")
	h.Noderoll("cleanup", "--check").Expect(1, "n-0")

	// The first node holds the budget that the second needs.
	second := h.StartNoderoll("drain", "n-1", "--yes")
	second.WaitOutput("default/db")
	second.Signal(syscall.SIGINT)
	second.Result().Expect(1, "n-1 was not drained", "default/db")
	h.ExpectNever(Cordoned("n-1"))

	h.Noderoll("undrain", "n-0").Expect(0, "back in service")
	h.ExpectCordoned("n-0", false)
	h.ExpectBetween(Fenced("n-0"), Ready("agent", "n-0"), Enters("n-0", v1alpha1.PhaseUncordoning))
	h.expectNoRecords()
}

func TestADrainByHandThatCannotEndIsUndoneAndADeletedNodeIsLetGo(t *testing.T) {
	h := NewHarnessWithoutCRDs(t, sim.Nodes("n", 2), sim.Deployment("stuck", 1, sim.PinnedTo("n-0")), sim.MaxUnavailable("stuck", 0))
	h.StartServices()
	drain := h.StartNoderoll("drain", "n-0", "--yes")
	drain.WaitOutput("Budget default/stuck does not let")
	drain.Signal(syscall.SIGINT)
	drain.Result().Expect(1, "n-0 was not drained", "default/stuck")
	h.Noderoll("drain", "n-0", "--yes", "--timeout", "5s").Expect(1, "n-0 was not drained", "--timeout of 5s has passed")
	h.ExpectCordoned("n-0", false)
	h.expectNoRecords()

	h.Noderoll("drain", "n-1", "--yes", "--daemonsets", "keep").Expect(0)
	h.Noderoll("drain", "n-1", "--yes").Expect(2, "noderoll undrain n-1")
	h.DeleteNode("n-1")
	h.WaitSays("n-1", v1alpha1.PhaseFailed, "Released")
	h.Noderoll("undrain", "n-1").Expect(0, "was deleted")
	h.expectNoRecords()
}
