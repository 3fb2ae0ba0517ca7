package schedule

import (
	"slices"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/cluster/placement"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/policy"
)

// cycle is one decision in the making. Each start counts at once against the nodes that come after it.
type cycle struct {
	Snapshot
	rules    *policy.Set
	decision Decision
	// rollouts holds those under way, oldest first. One that was aborted starts nothing, but its limits hold until it has ended.
	rollouts []*active
	// busy holds the nodes with a slot, and those given one in this cycle.
	busy map[*index.Node]*tenant
	// owners holds, for each waiting node, the oldest rollout that waits for it.
	owners        map[*index.Node]*active
	controlPlanes []*index.Node
	// oldestServer is worked out on first use.
	oldestServer   kubeversion.Version
	oldestServerAt string
	// closed holds the node whose drain timed out on a budget, for as long as the budget is unchanged.
	closed map[*index.Budget]string
	// trialBy is a node in flight that has yet to get past a budget that allows nothing.
	trialBy string
	// reserved is keyed by a budget's namespace/name.
	reserved map[string][]input.Reservation
	// evictionsDue counts the pods that the nodes in flight have yet to evict.
	evictionsDue  map[*index.Budget]int32
	nodesInFlight int32
	// model is made on first use.
	model       *placement.Model
	evaluations int
}

// tenant says whose slot a node holds. Its rollout is nil when that is no longer active.
type tenant struct {
	rollout *active
	name    string
}

// active is a rollout that has started and not ended.
type active struct {
	Outcome
	Scope
	// unavailable counts what takes up the window.
	unavailable int
	inFlight    int
	staging     int
	// failed holds the failed nodes that no one has released, and stuck those of them that hold a slot.
	failed, stuck []string
	// controlPlanesLeft counts those that have yet to end.
	controlPlanesLeft int
	workersDone       int
	stagingTakesTime  bool
	// firsts holds the waiting nodes that firstNodes names.
	firsts []*Candidate
	// domain is the value of the topologyKey that its nodes in flight share, or nil.
	domain *string
	// reweigh is set when a start has changed how long the next drain would queue.
	reweigh bool

	noSlot, workersHeld []api.Blocker
	fleetFacts          *input.Fleet
}

func newCycle(snapshot Snapshot, rules *policy.Set) *cycle {
	c := &cycle{
		Snapshot: snapshot, rules: rules, decision: Decision{Denials: make(Denials, len(snapshot.Denials))},
		busy: map[*index.Node]*tenant{}, owners: map[*index.Node]*active{}, closed: map[*index.Budget]string{},
		reserved: map[string][]input.Reservation{}, evictionsDue: map[*index.Budget]int32{},
	}
	if c.Memo == nil {
		c.Memo = &Memo{}
	}
	for _, rollout := range c.Fleet.Rollouts() {
		if underWay(rollout) {
			c.rollouts = append(c.rollouts, &active{
				Outcome: Outcome{Rollout: rollout}, Scope: ScopeOf(rollout), stagingTakesTime: procedure.StagingTakesTime(&rollout.Spec.Procedure),
			})
		}
	}
	if len(c.rollouts) == 0 {
		return c
	}
	for _, node := range c.Fleet.Nodes() {
		if node.ControlPlane {
			c.controlPlanes = append(c.controlPlanes, node)
		}
		if holder := c.holderOf(node); holder != nil {
			c.busy[node] = holder
			c.noteSlot(node, c.Slots[node.Name].Reserves)
		}
	}
	for _, rollout := range c.rollouts {
		c.survey(rollout)
		rollout.markTurns(c.Fleet)
		rollout.Halt = haltOf(rollout, c.stuckControlPlane(rollout))
		rollout.Holds = c.holdsOf(rollout)
	}
	return c
}

// holderOf trusts either source: a slot is in the ledger a moment before its record shows it, and in the record after a ledger was lost.
func (c *cycle) holderOf(node *index.Node) *tenant {
	upgrade := node.SlotHolder()
	if slot, written := c.Slots[node.Name]; written && upgrade == nil {
		i := slices.IndexFunc(node.Upgrades, func(known *api.NodeUpgrade) bool { return known.UID == slot.Upgrade })
		if i < 0 {
			return &tenant{}
		}
		upgrade = node.Upgrades[i]
	}
	if upgrade == nil {
		return nil
	}
	holder := &tenant{name: upgrade.Spec.Rollout}
	for _, rollout := range c.rollouts {
		if rollout.Rollout.UID == upgrade.Spec.RolloutUID {
			holder.rollout = rollout
		}
	}
	return holder
}

// survey counts a rollout's nodes and lists those that wait.
func (c *cycle) survey(rollout *active) {
	selected, aborting := 0, lifecycle.Aborting(rollout.Rollout)
	for _, node := range c.Fleet.Nodes() {
		selects := rollout.Selects(node) && !node.Skipped
		if selects {
			selected++
		}
		if c.counts(rollout, node, selects) {
			rollout.unavailable++
		}
		if c.busy[node] != nil {
			rollout.enterDomain(node)
		}
		for _, upgrade := range node.Upgrades {
			if upgrade.Spec.RolloutUID == rollout.Rollout.UID {
				c.note(rollout, node, upgrade)
			}
		}
		upgrade := node.UpgradeIn(rollout.Rollout.UID)
		if !selects || aborting || upgrade == nil && !rollout.Includes(node) || upgrade != nil && (!lifecycle.Waiting(upgrade) || upgrade.DeletionTimestamp != nil || upgrade.Annotations[api.AnnotationRejected] != "") {
			continue
		}
		if reason, _ := rollout.SkipReason(node); reason != "" {
			continue
		}
		rollout.Waiting = append(rollout.Waiting, &Candidate{Node: node, Upgrade: upgrade, setbacks: setbacks(upgrade)})
		if node.ControlPlane {
			rollout.controlPlanesLeft++
		}
		if c.owners[node] == nil {
			c.owners[node] = rollout
		}
	}
	rollout.Window = procedure.Window(&rollout.Rollout.Spec.Strategy, selected)
}

// counts reports whether a node takes up room in a rollout's window.
func (c *cycle) counts(rollout *active, node *index.Node, selects bool) bool {
	holder := c.busy[node]
	if holder == nil {
		return selects && !node.Available()
	}
	// A deleted Node has no labels to tell whose it was, so once its rollout is over it counts for all.
	return selects || holder.rollout == rollout || node.Object == nil && holder.rollout == nil
}

func (c *cycle) note(rollout *active, node *index.Node, upgrade *api.NodeUpgrade) {
	switch {
	case upgrade.Status.Phase == api.PhaseStaging:
		rollout.staging++
	case upgrade.Status.Phase == api.PhaseCompleted && !node.ControlPlane:
		rollout.workersDone++
	case lifecycle.InFlight(upgrade):
		rollout.inFlight++
		// A failure counts from the moment it is known, not from when its backout has ended.
		if backout := upgrade.Status.Backout; backout != nil && backout.Then == api.PhaseFailed {
			rollout.failed = append(rollout.failed, node.Name)
		}
	case upgrade.Status.Phase == api.PhaseFailed && !lifecycle.Released(upgrade):
		rollout.failed = append(rollout.failed, node.Name)
		if lifecycle.HoldsSlot(upgrade) {
			rollout.stuck = append(rollout.stuck, node.Name)
		}
	}
	c.noteClosedBudgets(upgrade)
}

// occupy gives a node its place in every window that it falls in.
func (c *cycle) occupy(rollout *active, candidate *Candidate) {
	node := candidate.Node
	c.noteSlot(node, candidate.reserves)
	for _, other := range c.rollouts {
		if node.Available() && other.Selects(node) {
			other.unavailable++
		}
		if other.fleetFacts != nil {
			*other.fleetFacts = index.Without(*other.fleetFacts, node.Name)
			other.fleetFacts.InFlight = append(other.fleetFacts.InFlight, node.Peer(rollout.Rollout.Name))
		}
		other.enterDomain(node)
		other.workersHeld, other.reweigh = nil, true
	}
	c.busy[node] = &tenant{rollout: rollout, name: rollout.Rollout.Name}
	rollout.inFlight++
}

func (c *cycle) thorough(candidate *Candidate) bool {
	return c.Thorough != nil && c.Thorough(candidate.Node.Name)
}

func (c *cycle) recheckIn(wait time.Duration) {
	if c.decision.Recheck == 0 || wait < c.decision.Recheck {
		c.decision.Recheck = max(wait, time.Millisecond)
	}
}
