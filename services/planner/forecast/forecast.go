// Package forecast plays a rollout forward in memory. The planner's own code makes every
// decision; this package stands in for the other services, the scheduler and the clock.
package forecast

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// Times are what a forecast assumes.
type Times struct {
	// A pod is gone PodStop after its eviction, and its replacement is ready PodStart after it has a node.
	PodStop, PodStart time.Duration
	// Node is the time from the end of a node's drain to its uncordon.
	Node func(name string) time.Duration
}

// Forecast is how a rollout would go. Its times count from now.
type Forecast struct {
	// Passages holds the nodes that would finish, in the order in which they start.
	Passages []*Passage
	// Stuck holds why each of the others would not.
	Stuck map[string][]api.Blocker
	// Window is how many nodes the strategy allows at once, and Peak how many there would be.
	Window, Peak int
	Duration     time.Duration
	// Retreats counts the drains that would back out to break a wait cycle.
	Retreats int
}

// Passage is one node's time with a slot.
type Passage struct {
	Node                string
	Start, Drained, End time.Duration
	// Reserves holds the budgets, as namespace/name, that it holds throughout.
	Reserves  map[string]int32
	Evictions int
}

// world is the cluster as the forecast has changed it.
type world struct {
	schedule.Snapshot
	rules   *policy.Set
	rollout *api.NodeRollout
	times   Times
	began   time.Time
	result  Forecast

	// agenda is sorted by time.
	agenda   []event
	drains   []*drain
	unplaced []replacement
	inFlight int
	// podsMoving counts those that are starting or stopping.
	podsMoving int
	// undecided is set when something has changed that could let a node start.
	undecided bool
	made      int
}

type event struct {
	at   time.Time
	play func()
}

// Run forecasts a rollout as if nothing paused it and no other were active. It uses up snapshot.Fleet.
func Run(ctx context.Context, snapshot schedule.Snapshot, rules *policy.Set, rollout *api.NodeRollout, times Times) (Forecast, error) {
	w := &world{Snapshot: snapshot, rules: rules, times: times, began: snapshot.Now, undecided: true}
	w.result.Stuck, w.Memo, w.Slots = map[string][]api.Blocker{}, &schedule.Memo{}, ledger.Slots{}
	w.enter(rollout, snapshot.Slots)
	for ctx.Err() == nil {
		w.place()
		w.decide(ctx)
		w.evict()
		w.place()
		// A wait cycle shows once no pod is on its way in or out.
		if retreats := w.result.Retreats; len(w.drains) > 1 && w.podsMoving == 0 {
			w.undecided = true
			if w.decide(ctx); w.result.Retreats > retreats {
				continue
			}
			w.evict()
		}
		if len(w.agenda) == 0 && !w.lastLook(ctx) {
			break
		}
		w.advance()
	}
	w.result.Passages = slices.DeleteFunc(w.result.Passages, func(passage *Passage) bool { return passage.End == 0 })
	return w.result, ctx.Err()
}

// advance plays everything that happens at the next moment.
func (w *world) advance() {
	for moved := false; len(w.agenda) > 0 && (!moved || !w.agenda[0].at.After(w.Now)); moved = true {
		next := w.agenda[0]
		w.Now, w.agenda = next.at, w.agenda[1:]
		next.play()
	}
}

func (w *world) after(wait time.Duration, play func()) {
	at := w.Now.Add(wait)
	i, _ := slices.BinarySearchFunc(w.agenda, at, func(known event, at time.Time) int { return cmp.Or(known.at.Compare(at), -1) })
	w.agenda = slices.Insert(w.agenda, i, event{at, play})
}

// decide asks the planner until it has nothing more to say.
func (w *world) decide(ctx context.Context) (waiting []*schedule.Candidate) {
	for w.undecided && ctx.Err() == nil {
		w.undecided = false
		decision := schedule.Next(ctx, w.Snapshot, w.rules)
		w.Denials = decision.Denials
		if decision.Retreat != nil {
			w.retreat(decision.Retreat)
		}
		outcome := decision.Rollouts[0]
		w.result.Window, waiting = outcome.Window, outcome.Waiting
		for _, candidate := range waiting {
			if candidate.Start != nil {
				w.start(candidate)
			}
			// One decision judges only so many nodes.
			w.undecided = w.undecided || candidate.Start == nil && len(candidate.Blockers) == 0
		}
	}
	return waiting
}

// lastLook finds every blocker once nothing more is going to happen. It reports whether a node started after all.
func (w *world) lastLook(ctx context.Context) bool {
	w.undecided, w.Thorough = true, func(string) bool { return true }
	waiting := w.decide(ctx)
	w.Thorough = nil
	w.evict()
	if len(w.agenda) > 0 {
		return true
	}
	for _, drain := range w.drains {
		w.result.Stuck[drain.Node] = drain.blockers()
	}
	for _, candidate := range waiting {
		if name := candidate.Node.Name; w.result.Stuck[name] == nil {
			w.result.Stuck[name] = candidate.Blockers
		}
	}
	return false
}

func (w *world) elapsed() time.Duration { return w.Now.Sub(w.began) }

// enter makes the rollout the only active one, with every node staged.
func (w *world) enter(rollout *api.NodeRollout, slots ledger.Slots) {
	w.rollout = rollout.DeepCopy()
	w.rollout.UID, w.rollout.ResourceVersion, w.rollout.Status = "forecast", "", api.NodeRolloutStatus{}
	w.rollout.Status.Phase = api.PhaseRolling
	w.rollout.Spec.Paused, w.rollout.Spec.Strategy.Approval, w.rollout.Spec.Strategy.MaintenanceWindows = false, "", nil
	delete(w.rollout.Annotations, api.AnnotationPaused)
	for _, other := range w.Fleet.Rollouts() {
		if other.Name == rollout.Name && schedule.Active(other) {
			w.rollout.UID = other.UID
		} else {
			w.Fleet.Put(other, true)
		}
	}
	w.Fleet.Put(w.rollout, false)
	maps.Copy(w.Slots, slots)

	scope := schedule.ScopeOf(w.rollout)
	for _, node := range slices.Clone(w.Fleet.Nodes()) {
		w.adopt(node, scope)
	}
	for _, pod := range w.Fleet.Unscheduled() {
		w.unplaced = append(w.unplaced, replacement{pod: pod.Object})
	}
}
