// Package service is the runtime of the four services: the Lease, caches,
// pre-start hooks, health endpoints, logs, traces and shutdown.
package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/telemetry"
	"github.com/noderoll/noderoll/internal/wake"
)

var leading = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "noderoll_leader", Help: "1 while this process holds the service's Lease and works.",
}, []string{"service"})

// shutdownGrace bounds each courtesy on the way out.
const shutdownGrace = 5 * time.Second

// Options is what a process needs to run services.
type Options struct {
	Config   *rest.Config
	Settings Settings
	Bus      bus.Options
	Log      *slog.Logger
	// Found, if set, spares waiting a second time for a dead holder's Leases.
	Found Holders
}

// Process runs one service, or all four under `noderoll run`.
type Process struct {
	options  Options
	identity string
	members  []member
	lock     *leaseLock
	// guarded refuses to write without the Lease.
	guarded, unguarded kube.Client
	// termFailure is why the present term has not begun its work, or why the last one ended early.
	termFailure lastError
}

// lastError holds an error, or nil, for any goroutine.
type lastError struct{ atomic.Pointer[error] }

func (l *lastError) set(err error) { l.Store(&err) }

func (l *lastError) get() error {
	if err := l.Load(); err != nil {
		return *err
	}
	return nil
}

// Identity is the name under which the process holds its Leases.
func (p *Process) Identity() string { return p.identity }

// Trouble returns the last error that kept the process from its Leases or from starting its work, or nil.
func (p *Process) Trouble() error { return cmp.Or(p.lock.failure.get(), p.termFailure.get()) }

// member is what a service keeps from one term to the next.
type member struct {
	Definition
	log     *slog.Logger
	bus     *bus.Bus
	tracing *sdktrace.TracerProvider
}

// New prepares a process. It needs neither the API server nor the broker to be up.
func New(ctx context.Context, options Options, definitions ...Definition) (*Process, error) {
	host, _ := os.Hostname() // only for people to read
	p := &Process{options: options, identity: host + "_" + strings.ToLower(rand.Text()[:8])}

	var services []lifecycle.Service
	for _, definition := range definitions {
		m := member{Definition: definition, log: options.Log.With("service", definition.Service)}
		busOptions := options.Bus
		if definition.Service != lifecycle.Planner {
			busOptions.Replicas = 0
		}
		var err error
		if m.tracing, err = telemetry.NewProvider(ctx, Name(m.Service)); err != nil {
			return nil, err
		}
		if m.bus, err = bus.Connect(Name(m.Service), busOptions, m.log); err != nil {
			return nil, err
		}
		leading.WithLabelValues(string(m.Service)).Set(0)
		p.members, services = append(p.members, m), append(services, m.Service)
	}

	var err error
	if p.unguarded, err = kube.NewClient(options.Config); err != nil {
		return nil, err
	}
	p.lock = newLeaseLock(p.unguarded.Clientset.CoordinationV1().Leases(options.Settings.Namespace), p.identity, services)
	p.lock.abandoned = options.Found.abandoned
	config := rest.CopyConfig(options.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return leaseGuard{lock: p.lock, next: next} })
	p.guarded, err = kube.NewClient(config)
	return p, err
}

// Run stands for election again and again until ctx ends. Losing the Lease ends a term, never the process.
func (p *Process) Run(ctx context.Context) error {
	var monitors sync.WaitGroup
	for _, m := range p.members {
		monitors.Go(func() { m.bus.Monitor(ctx) })
		if m.Always != nil {
			monitors.Go(func() { m.Always(ctx, Replica{Settings: p.options.Settings, Log: m.log, API: p.unguarded, Bus: m.bus}) })
		}
	}
	for ctx.Err() == nil {
		if err := p.lead(ctx); err != nil && ctx.Err() == nil {
			p.termFailure.set(err)
			p.options.Log.Error("gave up the Lease", "error", err)
			// Long enough for a standby to have its turn.
			_ = wake.Sleep(ctx, nil, 3*retryPeriod)
		}
	}
	monitors.Wait()

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	for _, m := range p.members {
		m.bus.Close()
		if err := m.tracing.Shutdown(closing); err != nil {
			m.log.Warn("the last spans were not exported", "error", err)
		}
	}
	return nil
}

// lead waits for the Lease and serves one term. It lets go only after the term's work has stopped.
func (p *Process) lead(ctx context.Context) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: p.lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { won <- held },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	electing, stopElecting := context.WithCancel(ctx)
	var elections sync.WaitGroup
	elections.Go(func() { elector.Run(electing) })

	select {
	case held := <-won:
		p.options.Log.Info("won the Lease", "identity", p.identity)
		err = p.serveTerm(held)
		p.options.Log.Info("the term ended", "identity", p.identity)
	case <-ctx.Done():
	}
	stopElecting()
	elections.Wait()

	releasing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if err := p.lock.release(releasing); err != nil {
		p.options.Log.Warn("could not hand back the Lease; it runs out by itself", "error", err)
	}
	return err
}
