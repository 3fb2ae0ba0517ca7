// Package progress turns a rollout's records into text for people. It does no I/O and reads no clock.
package progress

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

type nodeSet map[types.UID]*api.NodeUpgrade

func (s nodeSet) sorted() []*api.NodeUpgrade {
	return slices.SortedFunc(maps.Values(s), func(a, b *api.NodeUpgrade) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
}

// Board is a running tally of one rollout. An update costs the same however many nodes there are.
type Board struct {
	Rollout *api.NodeRollout

	all, inFlight, staging, failed, held nodeSet
	completed, skipped                   nodeSet
	// passes holds the latest pass of each Node that is on a path. The earlier ones are not counted.
	passes map[types.UID]*api.NodeUpgrade
	// took sums the slot time of the completed nodes.
	took time.Duration
}

// NewBoard returns a board that holds the given nodes.
func NewBoard(rollout *api.NodeRollout, upgrades ...*api.NodeUpgrade) *Board {
	b := &Board{Rollout: rollout, passes: map[types.UID]*api.NodeUpgrade{}}
	for _, set := range []*nodeSet{&b.all, &b.inFlight, &b.staging, &b.failed, &b.held, &b.completed, &b.skipped} {
		*set = nodeSet{}
	}
	for _, upgrade := range upgrades {
		b.Set(upgrade)
	}
	return b
}

// Set adds a node, or replaces what was known of it.
func (b *Board) Set(upgrade *api.NodeUpgrade) {
	if known := b.passes[upgrade.Spec.NodeUID]; known != nil {
		if known.Spec.Pass > upgrade.Spec.Pass {
			return
		}
		b.Remove(known)
	}
	b.Remove(upgrade)
	if upgrade.Spec.Pass > 0 {
		b.passes[upgrade.Spec.NodeUID] = upgrade
	}
	b.all[upgrade.UID] = upgrade
	if group := b.group(upgrade); group != nil {
		group[upgrade.UID] = upgrade
	}
	b.took += slotTime(upgrade)
}

// Remove forgets a node.
func (b *Board) Remove(upgrade *api.NodeUpgrade) {
	if known := b.all[upgrade.UID]; known != nil {
		delete(b.all, known.UID)
		delete(b.passes, known.Spec.NodeUID)
		delete(b.group(known), known.UID)
		b.took -= slotTime(known)
	}
}

// group returns nil for a node that only waits its turn.
func (b *Board) group(upgrade *api.NodeUpgrade) nodeSet {
	switch phase := upgrade.Status.Phase; {
	case lifecycle.InFlight(upgrade):
		return b.inFlight
	case phase == api.PhaseStaging:
		return b.staging
	case phase == api.PhaseFailed:
		return b.failed
	case lifecycle.StoppedOnTheWay(upgrade):
		return nil
	case phase == api.PhaseCompleted:
		return b.completed
	case lifecycle.Ended(upgrade):
		return b.skipped
	case Held(upgrade):
		return b.held
	}
	return nil
}

// Held reports whether a node waits for more than its turn.
func Held(upgrade *api.NodeUpgrade) bool {
	return lifecycle.Waiting(upgrade) && upgrade.Status.Phase != api.PhaseStaging && !onlyWaitsItsTurn(upgrade.Status.Reason)
}

// onlyWaitsItsTurn reports whether a reason says no more than that a node waits its turn.
func onlyWaitsItsTurn(reason string) bool {
	switch reason {
	case "", "NoSlot", "Queued", "ControlPlaneFirst", "Canary", "FirstNodes", "OtherDomain", "BudgetReserved", "NoRoom", "Rehearsing",
		"EarlierVersionFirst", "IdleNodesFirst":
		return true
	}
	return false
}

// Counts counts the nodes by where they are.
func (b *Board) Counts() api.NodeCounts {
	counts := api.NodeCounts{
		Total: int32(len(b.all)), InFlight: int32(len(b.inFlight)),
		Completed: int32(len(b.completed)), Failed: int32(len(b.failed)), Skipped: int32(len(b.skipped)),
	}
	counts.Waiting = counts.Total - counts.InFlight - counts.Completed - counts.Failed - counts.Skipped
	return counts
}

// InFlight returns the nodes in flight, by name.
func (b *Board) InFlight() []*api.NodeUpgrade { return b.inFlight.sorted() }

// Staging counts the nodes whose stage actions run.
func (b *Board) Staging() int { return len(b.staging) }

// Succeeded reports whether the rollout completed with no failed node.
func (b *Board) Succeeded() bool {
	return b.Rollout.Status.Phase == api.PhaseCompleted && len(b.failed) == 0 && b.Rollout.Status.Nodes.Failed == 0
}

// TimeLeft estimates from the completed nodes. It returns 0 when there is nothing to go by, or nothing moves.
func (b *Board) TimeLeft(now time.Time) time.Duration {
	if len(b.completed) == 0 || len(b.inFlight) == 0 {
		return 0
	}
	usual := b.took / time.Duration(len(b.completed))
	waiting := int(b.Counts().Waiting)
	work, longest := usual*time.Duration(waiting), time.Duration(0)
	if waiting > 0 {
		longest = usual
	}
	for _, upgrade := range b.inFlight {
		// A node that has already taken longer than the average is still given some time.
		left := max(usual-now.Sub(slotTaken(upgrade)), usual/10)
		work, longest = work+left, max(longest, left)
	}
	return max(work/time.Duration(procedure.Window(&b.Rollout.Spec.Strategy, len(b.all))), longest)
}

// slotTaken returns when the node's latest attempt began.
func slotTaken(upgrade *api.NodeUpgrade) time.Time {
	for _, entry := range slices.Backward(upgrade.Status.History) {
		if entry.Phase == api.PhasePreparing {
			return entry.Time.Time
		}
	}
	return Since(upgrade)
}

func slotTime(upgrade *api.NodeUpgrade) time.Duration {
	if upgrade.Status.Phase != api.PhaseCompleted || lifecycle.StoppedOnTheWay(upgrade) {
		return 0
	}
	return Since(upgrade).Sub(slotTaken(upgrade))
}
