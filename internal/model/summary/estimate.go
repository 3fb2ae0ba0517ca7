package summary

import (
	"fmt"
	"slices"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Estimate is the time that a rollout has left. It is zero when there is none to give.
type Estimate struct {
	Left time.Duration
	// Without names the nodes that it does not cover, as in "without 1 failed node", or is "".
	Without string
}

// Estimate goes by the completed nodes. There is none while anything holds the whole rollout, since no one knows for how long.
func (b *Board) Estimate(now time.Time) Estimate {
	rollout, completed := b.Rollout, len(b.groups[Completed])
	moves := rollout.Status.Phase == api.PhaseRolling && rollout.Status.Reason == "" && !lifecycle.Paused(rollout) && !lifecycle.Aborting(rollout)
	if completed == 0 || !moves || b.Unattended() {
		return Estimate{}
	}
	usual := b.took / time.Duration(completed)
	slots := procedure.Window(&rollout.Spec.Strategy, len(b.all))
	var work, longest time.Duration
	for _, upgrade := range b.groups[InFlight] {
		if b.held[upgrade.UID] != nil {
			slots--
			continue
		}
		// A node that has already taken longer than the average is still given some time.
		left := max(usual-now.Sub(SlotTaken(upgrade)), usual/10)
		work, longest = work+left, max(longest, left)
	}
	if longest == 0 {
		return Estimate{}
	}
	for _, upgrade := range b.groups[Failed] {
		if lifecycle.HoldsSlot(upgrade) {
			slots--
		}
	}
	for uid := range b.groups[Waiting] {
		if b.held[uid] == nil {
			work, longest = work+usual, max(longest, usual)
		}
	}
	return Estimate{Left: max(work/time.Duration(max(slots, 1)), longest, time.Second), Without: without(len(b.groups[Failed]), len(b.held))}
}

func without(failed, held int) string {
	switch {
	case failed > 0 && held > 0:
		return fmt.Sprintf("without %d failed and %s", failed, prose.Count(held, "held node"))
	case failed > 0:
		return "without " + prose.Count(failed, "failed node")
	case held > 0:
		return "without " + prose.Count(held, "held node")
	}
	return ""
}

// SlotTaken returns when the node's latest attempt began.
func SlotTaken(upgrade *api.NodeUpgrade) time.Time {
	for _, entry := range slices.Backward(upgrade.Status.History) {
		if entry.Phase == api.PhasePreparing {
			return entry.Time.Time
		}
	}
	return Since(upgrade)
}

func slotTime(upgrade *api.NodeUpgrade) time.Duration {
	if GroupOf(upgrade) != Completed {
		return 0
	}
	return Since(upgrade).Sub(SlotTaken(upgrade))
}
