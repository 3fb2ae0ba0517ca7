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

// decider holds the working state of one decision. Each start counts at once against the nodes that come after it.
type decider struct {
	Snapshot
	rules    *policy.Set
	decision Decision
	// rollouts holds those under way, oldest first. One that was aborted starts nothing, but its limits hold until it has ended.
	rollouts []*activeRollout
	// busy holds the nodes with a slot, and those given one in this decision.
	busy map[*index.Node]*slotHolder
	// owners holds, for each waiting node, the oldest rollout that waits for it.
	owners map[*index.Node]*activeRollout
	// apiServers holds the control planes but for those that run only etcd.
	controlPlanes, apiServers []*index.Node
	// oldestServer is worked out on first use.
	oldestServer   kubeversion.Version
	oldestServerAt string
	// closed holds, for each budget, a node whose drain timed out on it. An entry lasts while the budget is unchanged.
	closed map[*index.Budget]string
	// zeroBudgetAttemptBy names a node in flight whose drain has yet to get past a budget that allows too few disruptions even when healthy.
	zeroBudgetAttemptBy string
	// reserved is keyed by a budget's namespace/name.
	reserved map[string][]input.Reservation
	// pendingEvictions counts the pods that the nodes in flight have yet to evict.
	pendingEvictions map[*index.Budget]int32
	nodesInFlight    int32
	// model is made on first use.
	model       *placement.Model
	evaluations int
	// outsiders is filled on first use of each budget.
	outsiders map[*index.Budget]outsiders
	// policyWaits are those of the last decision.
	policyWaits map[denialKey]policyWait
	// recovered is the Memo's, as the last decision left it.
	recovered map[evictedKey]bool
	// overdue is the one node for whose answers this decision waits. It is zero if there is none.
	overdue denialKey
}

// slotHolder says in which rollout a node holds its slot. rollout is nil when that is no longer active.
type slotHolder struct {
	rollout     *activeRollout
	rolloutName string
}

// activeRollout is a rollout that has started and not ended.
type activeRollout struct {
	Outcome
	Scope
	// unavailable counts the nodes that count against maxUnavailable.
	unavailable int
	inFlight    int
	staging     int
	// failed holds the failed nodes that no one has released, and stuck those of them that hold a slot.
	failed, stuck []string
	// hindmost is the waiting node with the earliest stop, and nextControlPlane the same among control planes. Either may be nil.
	hindmost, nextControlPlane *Candidate
	// controlPlaneBegun is set once a control plane has changed, or is in flight.
	controlPlaneBegun bool
	// unrehearsed holds the nodes that the first control plane waits for, and unrehearsable those that it does not.
	unrehearsed   []*Candidate
	unrehearsable []string
	// workersDone counts the workers that have completed, by the version at which they stopped.
	workersDone      map[kubeversion.Version]int
	stagingTakesTime bool
	// firstNodes holds the waiting nodes that strategy.firstNodes names.
	firstNodes []*Candidate
	// domain is the value of the topologyKey that its nodes in flight share, or nil.
	domain *string
	// busyInFlight is set while one of its nodes in flight waits for a pod to finish.
	busyInFlight bool
	// needsRerank is set when a start has changed how long the next drain would wait for its budgets.
	needsRerank bool
	// awaitsPolicy is set once policy has yet to answer about a node, so that those ranked below it do not get ahead.
	awaitsPolicy bool
	// behindPolicy is what those nodes say, once that has lasted.
	behindPolicy []api.Blocker

	// These are worked out on first use, and shared by all its waiting nodes.
	noSlot, workersHeld []api.Blocker
	fleetFacts          *input.Fleet
}

func newDecider(snapshot Snapshot, rules *policy.Set) *decider {
	d := &decider{
		Snapshot: snapshot, rules: rules, decision: Decision{Denials: make(Denials, len(snapshot.Denials))},
		busy: map[*index.Node]*slotHolder{}, owners: map[*index.Node]*activeRollout{}, closed: map[*index.Budget]string{},
		reserved: map[string][]input.Reservation{}, pendingEvictions: map[*index.Budget]int32{}, outsiders: map[*index.Budget]outsiders{},
	}
	if d.Memo == nil {
		d.Memo = &Memo{}
	}
	d.Memo.dropOutdated(d.Fleet)
	d.policyWaits, d.Memo.policyWaits = d.Memo.policyWaits, map[denialKey]policyWait{}
	d.recovered, d.Memo.recovered = d.Memo.recovered, map[evictedKey]bool{}
	d.overdue = mostOverdue(d.policyWaits, d.Now)
	for _, rollout := range d.Fleet.Rollouts() {
		if underWay(rollout) && !rollout.Spec.CheckOnly {
			d.rollouts = append(d.rollouts, &activeRollout{
				Outcome: Outcome{Rollout: rollout}, Scope: ScopeOf(rollout), workersDone: map[kubeversion.Version]int{},
				stagingTakesTime: procedure.StagingTakesTime(&rollout.Spec.Procedure),
			})
		}
	}
	if len(d.rollouts) == 0 {
		return d
	}
	for _, node := range d.Fleet.Nodes() {
		if node.ControlPlane {
			d.controlPlanes = append(d.controlPlanes, node)
		}
		if node.APIServer {
			d.apiServers = append(d.apiServers, node)
		}
		if holder := d.holderOf(node); holder != nil {
			d.busy[node] = holder
			d.countSlot(node, d.Slots[node.Name].Reserves)
		}
	}
	for _, rollout := range d.rollouts {
		d.countNodes(rollout)
		d.findUnrehearsed(rollout)
		rollout.setPriorities(d.Fleet)
		rollout.Halt = haltOf(rollout, d.stuckControlPlane(rollout))
		d.judgeRecovery(rollout)
		rollout.Holds = d.holdsOf(rollout)
	}
	return d
}

// holderOf returns who holds a node's slot, or nil. It takes the word of the ledger or of the record: a slot is in
// the ledger a moment before the record shows it, and only in the record after the ledger was lost.
func (d *decider) holderOf(node *index.Node) *slotHolder {
	upgrade := node.SlotHolder()
	if slot, written := d.Slots[node.Name]; written && upgrade == nil {
		i := slices.IndexFunc(node.Upgrades, func(known *api.NodeUpgrade) bool { return known.UID == slot.Upgrade })
		if i < 0 {
			return &slotHolder{}
		}
		upgrade = node.Upgrades[i]
	}
	if upgrade == nil {
		return nil
	}
	holder := &slotHolder{rolloutName: upgrade.Spec.Rollout}
	for _, rollout := range d.rollouts {
		if rollout.Rollout.UID == upgrade.Spec.RolloutUID {
			holder.rollout = rollout
		}
	}
	return holder
}

// countNodes counts a rollout's nodes and lists those that wait.
func (d *decider) countNodes(rollout *activeRollout) {
	selected, aborting := 0, lifecycle.Aborting(rollout.Rollout)
	for _, node := range d.Fleet.Nodes() {
		selects := rollout.Selects(node) && !node.Skipped
		if selects {
			selected++
		}
		if d.countsAsUnavailable(rollout, node, selects) {
			rollout.unavailable++
		}
		if d.busy[node] != nil {
			rollout.enterDomain(node)
		}
		for _, upgrade := range node.Upgrades {
			if upgrade.Spec.RolloutUID == rollout.Rollout.UID {
				d.countUpgrade(rollout, node, upgrade)
			}
		}
		upgrade := node.UpgradeIn(rollout.Rollout.UID)
		if !selects || aborting || !rollout.waitsForSlot(node, upgrade) {
			continue
		}
		if reason, _ := rollout.SkipReason(node); reason != "" {
			continue
		}
		candidate := &Candidate{Node: node, Upgrade: upgrade, Pass: rollout.NextPass(node), failedDrains: failedDrains(upgrade)}
		candidate.stop = rollout.stopOf(candidate.Pass)
		rollout.Waiting = append(rollout.Waiting, candidate)
		rollout.countStop(candidate)
		if d.owners[node] == nil {
			d.owners[node] = rollout
		}
	}
	rollout.Window = procedure.Window(&rollout.Rollout.Spec.Strategy, selected)
}

// waitsForSlot reports whether a selected node has yet to start. upgrade is its record, or nil if it has none.
func (rollout *activeRollout) waitsForSlot(node *index.Node, upgrade *api.NodeUpgrade) bool {
	if upgrade == nil {
		return rollout.Includes(node)
	}
	withdrawn := upgrade.DeletionTimestamp != nil || upgrade.Annotations[api.AnnotationRejected] != ""
	return lifecycle.Waiting(upgrade) && !withdrawn
}

// countsAsUnavailable reports whether a node counts against a rollout's maxUnavailable.
func (d *decider) countsAsUnavailable(rollout *activeRollout, node *index.Node, selects bool) bool {
	holder := d.busy[node]
	if holder == nil {
		return selects && !node.Available()
	}
	// A deleted Node has no labels to match a selector. If it still holds a slot after its own rollout has ended, it counts against every rollout.
	return selects || holder.rollout == rollout || node.Object == nil && holder.rollout == nil
}

// countUpgrade adds one of a rollout's records to its counts.
func (d *decider) countUpgrade(rollout *activeRollout, node *index.Node, upgrade *api.NodeUpgrade) {
	if node.ControlPlane && (upgrade.Status.HostChanged || lifecycle.InFlight(upgrade)) {
		rollout.controlPlaneBegun = true
	}
	switch {
	case upgrade.Status.Phase == api.PhaseStaging:
		rollout.countStaging(upgrade)
	case upgrade.Status.Phase == api.PhaseCompleted && !node.ControlPlane:
		rollout.workersDone[rollout.stopOf(procedure.PassOf(upgrade))]++
	case lifecycle.InFlight(upgrade):
		rollout.inFlight++
		rollout.busyInFlight = rollout.busyInFlight || upgrade.Status.Reason == lifecycle.ReasonPodFinishing
		// A failure counts from the moment it is known, not from when its backout or its rollback has ended.
		backout := upgrade.Status.Backout
		if (backout != nil && backout.Then == api.PhaseFailed || lifecycle.RollingBack(upgrade)) && node.Is(upgrade) {
			rollout.failed = append(rollout.failed, node.Name)
		}
	case upgrade.Status.Phase == api.PhaseFailed && !lifecycle.Released(upgrade) && !node.LostAfterFailing(upgrade):
		rollout.failed = append(rollout.failed, node.Name)
		if lifecycle.HoldsSlot(upgrade) {
			rollout.stuck = append(rollout.stuck, node.Name)
		}
	}
	d.recordClosedBudgets(upgrade)
	d.countEvicted(rollout, node, upgrade)
}

// occupy counts a node that starts against the limits of every rollout that selects it.
func (d *decider) occupy(rollout *activeRollout, candidate *Candidate) {
	node := candidate.Node
	d.countSlot(node, candidate.reserves)
	for _, other := range d.rollouts {
		if node.Available() && other.Selects(node) {
			other.unavailable++
		}
		if other.fleetFacts != nil {
			*other.fleetFacts = index.Without(*other.fleetFacts, node.Name)
			other.fleetFacts.InFlight = append(other.fleetFacts.InFlight, node.Peer(rollout.Rollout.Name))
		}
		other.enterDomain(node)
		other.workersHeld, other.needsRerank = nil, true
	}
	d.busy[node] = &slotHolder{rollout: rollout, rolloutName: rollout.Rollout.Name}
	rollout.inFlight++
}

func (d *decider) thorough(candidate *Candidate) bool {
	return d.Thorough != nil && d.Thorough(candidate.Node.Name)
}

func (d *decider) recheckIn(wait time.Duration) {
	if d.decision.Recheck == 0 || wait < d.decision.Recheck {
		d.decision.Recheck = max(wait, time.Millisecond)
	}
}
