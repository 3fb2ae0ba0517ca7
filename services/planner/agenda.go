package planner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

const (
	// idleRecheck catches what sends no signal, such as an event that never left a busy service.
	idleRecheck  = 5 * time.Second
	choresAtOnce = 16
)

// chore is one write. It carries a resourceVersion, so one that has gone stale does no harm.
type chore func(context.Context) error

// agenda is what one decision calls for. A record gets at most one entry.
type agenda struct {
	now    time.Time
	starts []start
	// urgent chores move a record. The others only keep it tidy and informative.
	urgent, routine []chore
	recheck         time.Duration
	// counted is set when a rollout's counts are written.
	counted bool
}

func (a *agenda) chores() []chore { return slices.Concat(a.urgent, a.routine) }

func (a *agenda) recheckIn(wait time.Duration) { a.recheck = min(a.recheck, wait) }

// decide turns the present state into an agenda, and writes nothing.
func (p *planner) decide(ctx context.Context, slots ledger.Slots, now time.Time) agenda {
	rules, brokenPolicy := p.rules.Current()
	rollouts := p.index.Rollouts()
	decision := schedule.Next(ctx, schedule.Snapshot{
		Fleet: p.index, Slots: slots, Now: now, Server: p.server, Holds: p.holds(rollouts, brokenPolicy), Denials: p.denials, Memo: &p.memo,
	}, rules)
	p.denials = decision.Denials

	work := agenda{now: now, recheck: idleRecheck}
	if decision.Recheck > 0 {
		work.recheckIn(decision.Recheck)
	}
	views := make(map[types.UID]*rolloutView, len(rollouts))
	for _, rollout := range rollouts {
		views[rollout.UID] = &rolloutView{NodeRollout: rollout, Scope: schedule.ScopeOf(rollout)}
	}
	decided := map[*api.NodeUpgrade]bool{}
	if retreat := decision.Retreat; retreat != nil {
		decided[retreat.Upgrade] = true
		work.urgent = append(work.urgent, asChore(func(ctx context.Context) error {
			return p.askToBackOut(ctx, retreat.Upgrade, lifecycle.ReasonWaitCycle, retreat.Message)
		}))
	}
	for _, outcome := range decision.Rollouts {
		view := views[outcome.Rollout.UID]
		view.outcome = outcome
		for _, candidate := range outcome.Waiting {
			if p.mine(outcome.Rollout) && p.planCandidate(&work, view, candidate) && candidate.Upgrade != nil {
				decided[candidate.Upgrade] = true
			}
		}
	}
	for _, node := range p.index.Nodes() {
		for _, upgrade := range node.Upgrades {
			view := views[upgrade.Spec.RolloutUID]
			if view != nil {
				view.tally(upgrade)
			}
			if !decided[upgrade] {
				p.planRecord(&work, view, node, upgrade, slots)
			}
		}
		for _, outcome := range decision.Rollouts {
			p.planSkipped(&work, views[outcome.Rollout.UID], node)
		}
	}
	for _, rollout := range rollouts {
		p.planRollout(&work, views[rollout.UID])
	}
	if work.counted {
		p.countedAt = now
	}
	lastPass.views.Store(&views)
	return work
}

// mine reports whether this planner may start the rollout's nodes.
func (p *planner) mine(rollout *api.NodeRollout) bool { return p.Only == "" || p.Only == rollout.Name }

func (p *planner) stopping(rollout *api.NodeRollout) bool {
	return p.Only == rollout.Name && wake.Closed(p.Stop)
}

// holds gathers what stops rollouts for causes that the schedule cannot see.
func (p *planner) holds(rollouts []*api.NodeRollout, brokenPolicy error) map[types.UID][]api.Blocker {
	holds := map[types.UID][]api.Blocker{}
	p.checkSpecs(rollouts)
	for _, rollout := range rollouts {
		hold := func(reason, message string) {
			holds[rollout.UID] = append(holds[rollout.UID], api.Blocker{Reason: reason, Message: message})
		}
		if !p.mine(rollout) {
			hold("OtherRollout", "`noderoll run` holds the Leases for rollout "+p.Only+", and starts nodes only for that.")
		}
		if p.stopping(rollout) {
			hold(lifecycle.ReasonStopped, "`noderoll run` was stopped. The same command resumes it.")
		}
		if flaw := p.flawOf(rollout); flaw != nil {
			hold(flaw.Reason, flaw.Message)
		}
		if schedule.Active(rollout) && p.mine(rollout) && p.flawOf(rollout) == nil {
			holds[rollout.UID] = append(holds[rollout.UID], p.gates.Holds(rollout.Spec.Strategy.Gates)...)
		}
		if brokenPolicy != nil {
			hold("PolicyInvalid", "No node starts until the policy compiles again: "+brokenPolicy.Error())
		}
		if !p.term.Bus.Up() || p.inbox != nil && !p.inbox.CaughtUp() {
			hold("BrokerDown", "NATS is down, so a hold could go unheard. Nodes start again when it is back.")
		}
	}
	return holds
}

// doChores works down the list until it is done or there is something new to decide.
func (p *planner) doChores(ctx context.Context, chores []chore) error {
	var failures []error
	for batch := range slices.Chunk(chores, choresAtOnce) {
		err := together(ctx, batch)
		failures = append(failures, err)
		if ctx.Err() != nil || err == nil && len(p.changed) > 0 || len(failures) > 8 && err != nil {
			break
		}
	}
	return errors.Join(failures...)
}

// together runs chores side by side, and returns one of their errors.
func together(ctx context.Context, chores []chore) error {
	failures := make([]error, len(chores))
	var running sync.WaitGroup
	for i, chore := range chores {
		running.Go(func() { failures[i] = chore(ctx) })
	}
	running.Wait()
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return failures[i]
	}
	return nil
}
