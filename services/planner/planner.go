// Package planner decides which node starts next, and keeps the records of rollouts and waiting nodes.
package planner

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/policy/live"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/services/planner/command"
	"github.com/noderoll/noderoll/services/planner/gate"
	"github.com/noderoll/noderoll/services/planner/schedule"
	"github.com/noderoll/noderoll/services/planner/template"
)

var decisionSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
	Name: "noderoll_decision_duration_seconds", Help: "Time that the planner takes for one decision, policy included.",
	Buckets: prometheus.ExponentialBuckets(0.001, 3, 8),
})

// Config is what the planner needs beside the runtime.
type Config struct {
	// Policy holds Rego beside that in the ConfigMaps.
	Policy []policy.Source
	// Commands, if set, is where to take commands over HTTP.
	Commands net.Listener
	// Only names the one rollout whose nodes may start, under `noderoll run`. That rollout may have local actions.
	Only string
	// Stop, once closed, has Only start nothing new and hand back its untouched nodes.
	Stop <-chan struct{}
}

// planner belongs to the goroutine of its loop, but for fleet, changed and sender.
type planner struct {
	Config
	term    *service.Term
	index   *index.State
	changed wake.Signal
	sender  *sender
	rules   *live.Rules
	events  *nodeEvents
	gates   *gate.Keeper
	// inbox is nil under `noderoll run`, whose broker no one else can reach.
	inbox *command.Inbox

	ledger ledger.Ledger
	// ledgerStale is set after a write whose result is unknown or was refused.
	ledgerStale bool
	denials     schedule.Denials
	memo        schedule.Memo
	server      kubeversion.Version
	serverRead  time.Time
	flaws       map[specVersion]*api.Blocker
	countedAt   time.Time
}

// New defines the service.
func New(config Config) service.Definition {
	return service.Definition{Service: lifecycle.Planner, Always: config.serveCommands, Setup: func(ctx context.Context, term *service.Term) (err error) {
		p := &planner{Config: config, term: term, index: index.New(), changed: wake.NewSignal()}
		p.sender, p.events = newSender(term, p.changed), newNodeEvents(ctx, term)
		p.gates = gate.New(term.API, term.Settings.JobsNamespace, p.changed.Raise)
		term.AddLoop(p.gates.Run)
		if p.rules, err = live.Follow(ctx, live.ConfigMaps{API: term.API, Cache: term.Cache, Namespace: term.Settings.Namespace}, term.Log, config.Policy, p.changed.Raise); err != nil {
			return err
		}
		if config.Only == "" {
			p.inbox = command.Listen(term, p.changed)
			if err := template.Register(ctx, term); err != nil {
				return err
			}
		}
		if err := p.index.Follow(ctx, term.Cache, p.notice); err != nil {
			return err
		}
		term.AddLoop(p.loop)
		term.AddLoop(p.sender.run)
		term.AddLoop(func(ctx context.Context) {
			term.Bus.Consume(ctx, bus.Subscription{
				Stream: bus.EventStream, Durable: service.Name(lifecycle.Planner), Subjects: outbox.Subjects(lifecycle.Planner),
			}, func(delivery bus.Delivery) { p.receive(ctx, delivery) })
		})
		return term.AddPrestartHook("repair-ledger", nil, p.repairLedger)
	}}
}

func (p *planner) notice(object client.Object, gone, matters bool) {
	if _, isRecord := object.(lifecycle.Record); isRecord && gone {
		p.term.Outbox.Forget(object.GetUID())
		p.sender.forget(object.GetUID())
	}
	if upgrade, isNode := object.(*api.NodeUpgrade); isNode {
		p.events.notice(upgrade, gone)
	}
	if matters {
		p.changed.Raise()
	}
}

// loop decides whenever something has changed. No tick sets the pace.
func (p *planner) loop(ctx context.Context) {
	defer p.term.Bus.OnChange(p.changed)()
	defer lastPass.views.Store(nil)
	for failures := 0; ctx.Err() == nil; {
		stop := p.Stop
		if wake.Closed(stop) {
			stop = nil
		}
		recheck, err := p.pass(ctx)
		if err == nil {
			failures = 0
			_ = p.changed.Wait(ctx, stop, recheck)
			continue
		}
		if ctx.Err() == nil {
			p.term.Log.Warn("could not record a decision; deciding again", "error", err)
		}
		_ = wake.Sleep(ctx, nil, wake.Backoff(failures, 2*time.Second))
		failures++
	}
}

// pass is one round: settle the ledger, decide, start nodes, then do the rest until something changes.
func (p *planner) pass(ctx context.Context) (recheck time.Duration, err error) {
	slots, err := p.settledSlots(ctx)
	if err != nil {
		return 0, err
	}
	if err := p.readServerVersion(ctx); err != nil {
		return 0, err
	}
	var work agenda
	p.index.View(func() {
		started := time.Now()
		work = p.decide(ctx, slots, started)
		decisionSeconds.Observe(time.Since(started).Seconds())
	})
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	unstored := p.rules.Store(ctx)
	if unstored != nil {
		work.starts = nil
	}
	// A node that cannot be started must not keep the other records from being written.
	return work.recheck, errors.Join(unstored, p.admit(ctx, slots, work.starts), p.doChores(ctx, work.chores()))
}
