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

// Row describes one phase.
type Row struct {
	Phase api.Phase
	Owner Service
	// Exits lists the usual one first.
	Exits []Exit
}

// Table lists phases in the order of a passage that goes well.
type Table []Row

var (
	fail    = Exit{schemas.NodeFailed, api.PhaseFailed}
	skip    = Exit{schemas.NodeSkipped, api.PhaseSkipped}
	backOut = Exit{schemas.NodeBackingOut, api.PhaseReverting}
	requeue = Exit{schemas.NodeRequeued, api.PhaseQueued}
)

// Node is the life of a NodeUpgrade.
var Node = Table{
	{api.PhaseQueued, Planner, []Exit{{schemas.NodeSelected, api.PhaseStaging}, skip}},
	{api.PhaseStaging, Upgrader, []Exit{{schemas.NodeStaged, api.PhasePending}, requeue, skip, fail}},
	{api.PhasePending, Planner, []Exit{{schemas.NodeReady, api.PhasePreparing}, retryIn(api.PhasePending), requeue, skip}},
	{api.PhasePreparing, Hookrunner, []Exit{{schemas.NodePrepared, api.PhaseDraining}, backOut}},
	{api.PhaseDraining, Drainer, []Exit{{schemas.NodeDrained, api.PhaseUpgrading}, backOut, fail}},
	{api.PhaseUpgrading, Upgrader, []Exit{{schemas.NodeUpgraded, api.PhaseRestoring}, {schemas.NodeRefilled, api.PhaseDraining}, backOut, fail}},
	{api.PhaseRestoring, Drainer, []Exit{{schemas.NodeRestored, api.PhaseChecking}, fail}},
	{api.PhaseChecking, Hookrunner, []Exit{{schemas.NodeChecked, api.PhaseUncordoning}, fail}},
	{api.PhaseUncordoning, Drainer, []Exit{{schemas.NodeUncordoned, api.PhaseSettling}, fail}},
	{api.PhaseSettling, Hookrunner, []Exit{{schemas.NodeCompleted, api.PhaseCompleted}, fail}},
	{api.PhaseReverting, Drainer, []Exit{{schemas.NodeReverted, api.PhaseCompensating}}},
	{api.PhaseCompensating, Hookrunner, []Exit{
		{schemas.NodeBackedOut, api.PhasePending}, {schemas.NodeBackedOut, api.PhaseFailed}, {schemas.NodeBackedOut, api.PhaseSkipped},
	}},
	{api.PhaseCompleted, Planner, nil},
	{api.PhaseSkipped, Planner, nil},
	{api.PhaseFailed, Planner, []Exit{
		retryIn(api.PhaseQueued), retryIn(api.PhaseDraining), retryIn(api.PhaseUpgrading), retryIn(api.PhaseRestoring),
		retryIn(api.PhaseChecking), retryIn(api.PhaseUncordoning), retryIn(api.PhaseSettling), {schemas.NodeReleasing, api.PhaseReleasing},
	}},
	{api.PhaseReleasing, Drainer, []Exit{{schemas.NodeReleased, api.PhaseFailed}}},
}

func retryIn(phase api.Phase) Exit { return Exit{schemas.NodeRetried, phase} }

var (
	abortRollout = Exit{schemas.RolloutAborted, api.PhaseAborted}
	failRollout  = Exit{schemas.RolloutFailed, api.PhaseFailed}
)

// Rollout is the life of a NodeRollout. It has no phase until the planner accepts it.
var Rollout = Table{
	{"", Planner, []Exit{{schemas.RolloutStarted, api.PhaseStarting}, abortRollout}},
	{api.PhaseStarting, Hookrunner, []Exit{{schemas.RolloutPrepared, api.PhaseRolling}, failRollout, abortRollout}},
	{api.PhaseRolling, Planner, []Exit{
		{schemas.RolloutFinishing, api.PhaseFinishing}, {schemas.RolloutHalted, api.PhaseHalted}, abortRollout,
		{schemas.RolloutPaused, api.PhaseRolling}, {schemas.RolloutResumed, api.PhaseRolling},
	}},
	{api.PhaseHalted, Planner, []Exit{{schemas.RolloutContinued, api.PhaseRolling}, abortRollout}},
	{api.PhaseFinishing, Hookrunner, []Exit{{schemas.RolloutCompleted, api.PhaseCompleted}, failRollout, abortRollout}},
	{api.PhaseCompleted, Planner, nil},
	{api.PhaseFailed, Planner, nil},
	{api.PhaseAborted, Planner, nil},
}

func (t Table) row(phase api.Phase) Row {
	if i := slices.IndexFunc(t, func(row Row) bool { return row.Phase == phase }); i >= 0 {
		return t[i]
	}
	return Row{Phase: phase}
}

// Owner returns the service that owns a phase, or "" for a phase that this release does not know.
func (t Table) Owner(phase api.Phase) Service { return t.row(phase).Owner }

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
