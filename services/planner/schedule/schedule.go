// Package schedule chooses the next nodes. It reads a snapshot and changes nothing.
package schedule

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/policy"
)

// Snapshot is everything that a decision depends on.
type Snapshot struct {
	Fleet *index.State
	Slots ledger.Slots
	Now   time.Time
	// Server is the API server's own version. It counts where no Node runs the control plane.
	Server kubeversion.Version
	// Holds stop a rollout's nodes from starting, for causes outside the snapshot. They are keyed by its UID.
	Holds map[types.UID][]api.Blocker
	// Denials are those of the last decision. They spare asking policy about every waiting node each time.
	Denials Denials
	// Memo may be nil. Otherwise it is the same for each decision on one Fleet.
	Memo *Memo
	// Thorough, if set, picks the nodes for which every blocker is found, whatever that costs.
	Thorough func(node string) bool
}

// Decision says what to do for each active rollout.
type Decision struct {
	Rollouts []*Outcome
	// Retreat, if set, breaks a cycle of drains that wait on each other.
	Retreat *Retreat
	Denials Denials
	// Recheck is how soon the decision could change with nothing else changing. It is 0 if never.
	Recheck time.Duration
}

// Outcome is the decision for one rollout.
type Outcome struct {
	Rollout *api.NodeRollout
	// Waiting holds every selected node that has yet to get its slot, best first.
	Waiting []*Candidate
	// Window is maxUnavailable as a number.
	Window int
	// Holds stop all of the rollout's nodes.
	Holds []api.Blocker
	// NextWindow is when a maintenance window opens, if all are closed.
	NextWindow time.Time
	// Halt is set when no node can start until an operator deals with the failed ones.
	Halt *api.Blocker
}

// Candidate is a node that waits, and what happens to it now.
type Candidate struct {
	Node *index.Node
	// Upgrade is nil until the node has a record.
	Upgrade *api.NodeUpgrade
	// Start gives the node this slot.
	Start *ledger.Slot
	// Stage selects the node for staging.
	Stage bool
	// Blockers say why it waits. They are empty for a node that has its turn, or has yet to be judged.
	Blockers []api.Blocker
	// Leaving is known for a node that starts.
	Leaving []Departure

	claims []claim
	// reserves holds what it would reserve of each budget.
	reserves map[string]int32
	// urgency is how much other work hangs on it, and worth is that less the time its drain would queue.
	urgency, worth float64
	// rival is set when a node in flight has reserved a budget that it needs.
	rival bool
	// place is its position in firstNodes, or their number.
	place int
	// inBegunDomain is set when it shares its value of the topologyKey with the latest node to start.
	inBegunDomain bool
	// trial is set when a budget of its pods allows nothing even when healthy. Some open once a drain begins.
	trial bool
	// setbacks counts its drains that were given up.
	setbacks int
}

// Phase returns the phase of the candidate's record, which is Queued until there is one.
func (c *Candidate) Phase() api.Phase {
	if c.Upgrade == nil || c.Upgrade.Status.Phase == "" {
		return api.PhaseQueued
	}
	return c.Upgrade.Status.Phase
}

// Next returns the nodes that may start now, and why each of the others waits.
func Next(ctx context.Context, snapshot Snapshot, rules *policy.Set) Decision {
	c := newCycle(snapshot, rules)
	for _, rollout := range c.rollouts {
		if !Active(rollout.Rollout) {
			continue
		}
		c.rank(rollout)
		for i := range rollout.Waiting {
			c.weigh(rollout, rollout.Waiting[i:])
			c.consider(ctx, rollout, rollout.Waiting[i])
		}
		c.stageAhead(rollout)
		c.decision.Rollouts = append(c.decision.Rollouts, &rollout.Outcome)
	}
	c.decision.Retreat = c.breakWaitCycle()
	return c.decision
}

// consider starts one node, or finds out why not. Policy is asked last, because it costs the most.
func (c *cycle) consider(ctx context.Context, rollout *active, candidate *Candidate) {
	own := c.ownBlockers(rollout, candidate)
	turn := c.turnBlockers(rollout, candidate)
	if !c.thorough(candidate) && len(own)+len(turn) > 0 {
		// What policy last said still tells more than "no slot" does.
		if denied := c.lastDenial(rollout, candidate); len(own) == 0 && len(rollout.Holds) == 0 && len(denied) > 0 {
			turn = denied
		}
		if candidate.Blockers = turn; len(own) > 0 {
			candidate.Blockers = own
		}
		return
	}
	// The room that its pods would take elsewhere is theirs only if it starts.
	undo := c.placements().Try()
	defer func() {
		if c.busy[candidate.Node] == nil {
			undo()
		}
	}()
	denied, judged := c.judge(ctx, rollout, candidate)
	if candidate.Blockers = slices.Concat(own, denied, turn); len(candidate.Blockers) > 0 || !judged {
		return
	}

	if candidate.Phase() == api.PhasePending {
		candidate.Start = &ledger.Slot{Upgrade: candidate.Upgrade.UID, After: int32(len(candidate.Upgrade.Status.History)), Reserves: candidate.reserves}
		c.occupy(rollout, candidate)
		return
	}
	c.stage(rollout, candidate)
	// With nothing to stage it is Pending in a moment, and a worse node should not take its place.
	if !rollout.stagingTakesTime {
		c.occupy(rollout, candidate)
	}
}

// stageAhead keeps a window's worth of the best nodes staged, so that a free slot never waits for a download.
func (c *cycle) stageAhead(rollout *active) {
	if len(rollout.Holds) > 0 {
		return
	}
	ahead := 0
	for _, candidate := range rollout.Waiting {
		switch {
		case c.busy[candidate.Node] != nil || len(candidate.Blockers) == 0 || !candidate.Node.Ready || c.owners[candidate.Node] != rollout:
		case waitsItsTurn(candidate.Blockers[0]) && ahead < rollout.Window:
			c.stage(rollout, candidate)
			ahead++
		case !waitsItsTurn(candidate.Blockers[0]) && rollout.Rollout.Spec.When != nil:
			// It may turn out not to need the drain that it is being denied.
			c.stage(rollout, candidate)
		}
	}
}

func (c *cycle) stage(rollout *active, candidate *Candidate) {
	if candidate.Phase() == api.PhaseQueued && !candidate.Stage && rollout.staging < 2*rollout.Window {
		candidate.Stage = true
		rollout.staging++
	}
}
