// Package lifecycle holds the phases of a node and of a rollout: who owns each,
// and which event leads where. Nothing else may change a phase.
package lifecycle

import (
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/schemas"
)

// Service names one of the four services.
type Service string

// The services.
const (
	Planner    Service = "planner"
	Hookrunner Service = "hookrunner"
	Drainer    Service = "drainer"
	Upgrader   Service = "upgrader"
)

// Services lists them all.
var Services = []Service{Planner, Hookrunner, Drainer, Upgrader}

// Exit is one way out of a phase.
type Exit struct {
	Event schemas.Event
	To    api.Phase
}

// Standing says where a phase lies in a record's life.
type Standing int

// The standings. A phase that this release does not know counts as in flight, which errs towards caution.
const (
	// StandingInFlight is a record that a service is at work on.
	StandingInFlight Standing = iota
	// StandingWaiting is a node that has yet to get its slot.
	StandingWaiting
	// StandingEnded is a record to which nothing more happens unless a person asks.
	StandingEnded
)

// SlotRule says whether a node in a phase holds a slot.
type SlotRule int

// The rules for slots.
const (
	SlotHeld SlotRule = iota
	SlotNone
	// SlotIfHostChanged keeps the slot of a node that failed in mid-upgrade, until it is released.
	SlotIfHostChanged
)

// Row describes one phase.
type Row struct {
	Phase    api.Phase
	Owner    Service
	Standing Standing
	Slot     SlotRule
	// Actions is the list of actions that runs in the phase, if one does.
	Actions api.Point
	// Interruptible is set where the owner stops its work on request, as long as the host is unchanged.
	Interruptible bool
	// BacksOut is set where there may be something to undo, so that a node that gives up goes through Reverting.
	BacksOut bool
	// Exits lists the usual one first.
	Exits []Exit
	// InRollback is where the usual exit leads instead while the node is being rolled back.
	InRollback api.Phase
}

// Table lists phases in the order in which they come when all goes well.
type Table []Row

var (
	fail    = Exit{schemas.NodeFailed, api.PhaseFailed}
	skip    = Exit{schemas.NodeSkipped, api.PhaseSkipped}
	backOut = Exit{schemas.NodeBackingOut, api.PhaseReverting}
	requeue = Exit{schemas.NodeRequeued, api.PhaseQueued}
)

// Node is the life of a NodeUpgrade.
var Node = Table{
	{
		Phase: api.PhaseQueued, Owner: Planner, Standing: StandingWaiting, Slot: SlotNone,
		Exits: []Exit{{schemas.NodeSelected, api.PhaseStaging}, skip},
	},
	{
		Phase: api.PhaseStaging, Owner: Upgrader, Standing: StandingWaiting, Slot: SlotNone, Actions: api.PointStage, Interruptible: true,
		Exits: []Exit{{schemas.NodeStaged, api.PhasePending}, requeue, skip, fail},
	},
	{
		Phase: api.PhasePending, Owner: Planner, Standing: StandingWaiting, Slot: SlotNone,
		Exits: []Exit{{schemas.NodeReady, api.PhasePreparing}, retryIn(api.PhasePending), requeue, skip},
	},
	{
		Phase: api.PhasePreparing, Owner: Hookrunner, Actions: api.PointPreDrain, Interruptible: true, BacksOut: true,
		Exits: []Exit{{schemas.NodePrepared, api.PhaseDraining}, backOut, fail},
	},
	{
		Phase: api.PhaseDraining, Owner: Drainer, Interruptible: true, BacksOut: true, InRollback: api.PhaseRollingBack,
		Exits: []Exit{{schemas.NodeDrained, api.PhaseUpgrading}, {schemas.NodeDrained, api.PhaseRollingBack}, backOut, fail},
	},
	{
		Phase: api.PhaseUpgrading, Owner: Upgrader, Actions: api.PointSteps, Interruptible: true, BacksOut: true,
		Exits: []Exit{{schemas.NodeUpgraded, api.PhaseRestoring}, {schemas.NodeRefilled, api.PhaseDraining}, backOut, fail},
	},
	{
		Phase: api.PhaseRestoring, Owner: Drainer, InRollback: api.PhaseReverting,
		Exits: []Exit{{schemas.NodeRestored, api.PhaseChecking}, {schemas.NodeRestored, api.PhaseReverting}, fail},
	},
	{
		Phase: api.PhaseChecking, Owner: Hookrunner, Actions: api.PointPostUpgrade,
		Exits: []Exit{{schemas.NodeChecked, api.PhaseUncordoning}, fail},
	},
	{
		Phase: api.PhaseUncordoning, Owner: Drainer,
		Exits: []Exit{{schemas.NodeUncordoned, api.PhaseSettling}, fail},
	},
	{
		Phase: api.PhaseSettling, Owner: Hookrunner, Actions: api.PointPostUncordon,
		Exits: []Exit{{schemas.NodeCompleted, api.PhaseCompleted}, fail},
	},
	{
		Phase: api.PhaseRollingBack, Owner: Upgrader, Actions: api.PointRollback,
		Exits: []Exit{{schemas.NodeRolledBack, api.PhaseRestoring}, {schemas.NodeRefilled, api.PhaseDraining}, fail},
	},
	{
		Phase: api.PhaseReverting, Owner: Drainer,
		Exits: []Exit{{schemas.NodeReverted, api.PhaseCompensating}},
	},
	{
		Phase: api.PhaseCompensating, Owner: Hookrunner, Actions: api.PointOnBackout,
		Exits: []Exit{
			{schemas.NodeBackedOut, api.PhasePending}, {schemas.NodeBackedOut, api.PhaseFailed}, {schemas.NodeBackedOut, api.PhaseSkipped},
		},
	},
	{Phase: api.PhaseCompleted, Owner: Planner, Standing: StandingEnded, Slot: SlotNone},
	{Phase: api.PhaseSkipped, Owner: Planner, Standing: StandingEnded, Slot: SlotNone},
	{
		Phase: api.PhaseFailed, Owner: Planner, Standing: StandingEnded, Slot: SlotIfHostChanged,
		Exits: []Exit{
			retryIn(api.PhaseQueued), retryIn(api.PhaseDraining), retryIn(api.PhaseUpgrading), retryIn(api.PhaseRestoring),
			retryIn(api.PhaseChecking), retryIn(api.PhaseUncordoning), retryIn(api.PhaseSettling), {schemas.NodeReleasing, api.PhaseReleasing}, skip,
			rollBackIn(api.PhaseRollingBack), rollBackIn(api.PhaseDraining), rollBackIn(api.PhasePreparing), rollBackIn(api.PhaseRestoring),
		},
	},
	{
		Phase: api.PhaseReleasing, Owner: Drainer, Slot: SlotIfHostChanged,
		Exits: []Exit{{schemas.NodeReleased, api.PhaseFailed}},
	},
}

func retryIn(phase api.Phase) Exit    { return Exit{schemas.NodeRetried, phase} }
func rollBackIn(phase api.Phase) Exit { return Exit{schemas.NodeRollingBack, phase} }

var (
	abortRollout = Exit{schemas.RolloutAborted, api.PhaseAborted}
	failRollout  = Exit{schemas.RolloutFailed, api.PhaseFailed}
)

// Rollout is the life of a NodeRollout. It has no phase until the planner accepts it.
var Rollout = Table{
	{
		Phase: "", Owner: Planner,
		Exits: []Exit{{schemas.RolloutStarted, api.PhaseStarting}, abortRollout},
	},
	{
		Phase: api.PhaseStarting, Owner: Hookrunner, Actions: api.PointPreRollout,
		Exits: []Exit{{schemas.RolloutPrepared, api.PhaseRolling}, failRollout, abortRollout},
	},
	{
		Phase: api.PhaseRolling, Owner: Planner,
		Exits: []Exit{
			{schemas.RolloutFinishing, api.PhaseFinishing}, {schemas.RolloutHalted, api.PhaseHalted}, abortRollout,
			{schemas.RolloutPaused, api.PhaseRolling}, {schemas.RolloutResumed, api.PhaseRolling},
		},
	},
	{
		Phase: api.PhaseHalted, Owner: Planner,
		Exits: []Exit{{schemas.RolloutContinued, api.PhaseRolling}, abortRollout},
	},
	{
		Phase: api.PhaseFinishing, Owner: Hookrunner, Actions: api.PointPostRollout,
		Exits: []Exit{{schemas.RolloutCompleted, api.PhaseCompleted}, failRollout, abortRollout},
	},
	{Phase: api.PhaseCompleted, Owner: Planner, Standing: StandingEnded},
	{Phase: api.PhaseFailed, Owner: Planner, Standing: StandingEnded},
	{Phase: api.PhaseAborted, Owner: Planner, Standing: StandingEnded},
}

// Row returns the row of a phase, which is empty but for the phase if this release does not know it.
func (t Table) Row(phase api.Phase) *Row {
	for i := range t {
		if t[i].Phase == phase {
			return &t[i]
		}
	}
	return &Row{Phase: phase}
}

// Owner returns the service that owns a phase, or "" for a phase that this release does not know.
func (t Table) Owner(phase api.Phase) Service { return t.Row(phase).Owner }

// Events returns every event of the table, once.
func (t Table) Events() []schemas.Event {
	return t.events(func(Exit) bool { return true })
}

// EventsFor returns the events that can hand work to a service.
func (t Table) EventsFor(service Service) []schemas.Event {
	return t.events(func(exit Exit) bool { return t.Owner(exit.To) == service })
}

func (t Table) events(want func(Exit) bool) []schemas.Event {
	var events []schemas.Event
	for _, row := range t {
		for _, exit := range row.Exits {
			if want(exit) && !slices.Contains(events, exit.Event) {
				events = append(events, exit.Event)
			}
		}
	}
	return events
}
