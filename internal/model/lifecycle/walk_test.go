package lifecycle_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

// TestRandomWalk offers random moves, most of them wrong, and checks what must hold after any that is taken.
func TestRandomWalk(t *testing.T) {
	visited, rolledBack := map[api.Phase]bool{}, 0
	forward := []api.Phase{api.PhaseUpgrading, api.PhaseChecking, api.PhaseUncordoning, api.PhaseSettling, api.PhaseCompleted}
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		node := nodeIn(api.PhaseQueued)
		var moves, slots int32
		// confirmed is set from node.rolledback until the host may change again.
		var confirmed bool
		for range 200 {
			phase := node.Status.Phase
			// The upgrader draws the line at some time before it reports success.
			by, move := randomMove(random, phase)
			if phase == api.PhaseUpgrading && (move.Event == schemas.NodeUpgraded || random.IntN(4) == 0) {
				node.Status.HostChanged = true
			}
			wasChanged, wasRollingBack := node.Status.HostChanged, lifecycle.RollingBack(node)
			if lifecycle.Apply(node, by, move, now) != nil {
				continue
			}
			moves++
			if move.Event == schemas.NodeReady {
				slots++
			}
			to := node.Status.Phase
			visited[to] = true
			confirmed = move.Event == schemas.NodeRolledBack || confirmed && to != api.PhaseUpgrading && to != api.PhaseRollingBack
			cleared := wasChanged && !node.Status.HostChanged
			if cleared {
				rolledBack++
			}
			for claim, holds := range map[string]bool{
				"only the owner moves":                         by == lifecycle.Node.Owner(phase),
				"each move is one entry":                       lifecycle.Sequence(node) == moves && lifecycle.Last(node).Phase == to,
				"attempts count slots":                         node.Status.Attempt == slots,
				"one condition is true":                        len(trueConditions(node)) == 1,
				"a changed host never backs out":               !node.Status.HostChanged || to != api.PhaseReverting && !lifecycle.Waiting(node),
				"only a confirmed rollback clears hostChanged": !cleared || confirmed && phase == api.PhaseRestoring,
				"a rollback never goes forward":                !wasRollingBack || !slices.Contains(forward, to),
				"a failure keeps a changed host out":           move.Event != schemas.NodeFailed || lifecycle.HoldsSlot(node) == node.Status.HostChanged,
				"an untouched node backs out first":            to != api.PhaseFailed || node.Status.HostChanged || phase == api.PhaseStaging || phase == api.PhaseCompensating || phase == api.PhaseReleasing,
			} {
				if !holds {
					t.Fatalf("seed %d breaks %q: %+v", seed, claim, node.Status.History)
				}
			}
		}
	}
	if rolledBack == 0 {
		t.Error("no walk finished a rollback")
	}
	for _, row := range lifecycle.Node {
		if !visited[row.Phase] {
			t.Errorf("no walk entered %s", row.Phase)
		}
	}
}

func randomMove(random *rand.Rand, phase api.Phase) (lifecycle.Service, lifecycle.Move) {
	row := lifecycle.Node[random.IntN(len(lifecycle.Node))]
	if random.IntN(3) == 0 {
		row = lifecycle.Row{Owner: lifecycle.Node.Owner(phase), Exits: exits(lifecycle.Node, phase)}
	}
	if len(row.Exits) == 0 {
		return row.Owner, lifecycle.Move{}
	}
	// Half take the usual exit, or few walks would get far.
	exit := row.Exits[random.IntN(2)*random.IntN(len(row.Exits))]
	return row.Owner, lifecycle.Move{Event: exit.Event, To: exit.To, Backout: &api.Backout{Then: api.PhasePending}}
}
