package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestAfterAWipeANewSubscriberGetsEveryUnfinishedNodeWhole(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 4))
	services := h.StartServices()
	during, after := sim.NewGate(), sim.NewGate()
	step := sim.Sequence(after.Block(), h.Upgrade(0)).Except("n-0", sim.Sequence(during.Block(), h.Upgrade(0)))
	h.Must(h.Client.Create(h.Context(), h.NewRollout(2, step)))
	h.WaitCall("upgrade", "n-0")
	h.WaitCall("upgrade", "n-1")

	// One node ends while there is no broker, one is in flight, and two have yet to start.
	services.NATS.Kill()
	h.Must(os.RemoveAll(filepath.Join(h.Dir, "jetstream")))
	during.Release()
	h.WaitPhase("n-0", v1alpha1.PhaseCompleted)
	services.NATS.Start()
	after.Release()
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)

	stream := h.ExpectPublished(services.NATSAs("auditor"))
	for node, upgrade := range h.NodeUpgrades() {
		heard := 0
		for _, event := range stream.Events {
			if event.Record == upgrade.UID {
				heard++
			}
		}
		if heard != len(plainPassage) {
			t.Errorf("the new stream has %d events of %s", heard, node)
		}
	}
}
