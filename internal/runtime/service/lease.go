package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = time.Second
)

// Name returns what a service's Lease, NATS connection and traces are called.
func Name(service lifecycle.Service) string { return "noderoll-" + string(service) }

// leaseLock lets client-go's elector hold several Leases as one: all of them, or none.
type leaseLock struct {
	client   coordinationclient.LeaseInterface
	identity string
	// abandoned holds, by name, the version at which a Lease was already seen to run out.
	abandoned map[string]string

	mu sync.Mutex
	// leases holds each as it was last read or written. One that does not exist has no resourceVersion.
	leases  []*coordinationv1.Lease
	renewed atomic.Pointer[time.Time]
}

func newLeaseLock(client coordinationclient.LeaseInterface, identity string, services []lifecycle.Service) *leaseLock {
	lock := &leaseLock{client: client, identity: identity}
	for _, service := range services {
		lock.leases = append(lock.leases, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: Name(service)}})
	}
	return lock
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// Get reports a rival if any one Lease has one. The bytes change whenever a rival renews.
func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.read(ctx); err != nil {
		return nil, nil, err
	}
	shown := l.leases[0].Spec
	if holder(l.leases[0]) != l.identity {
		shown.HolderIdentity = nil
	}
	var versions []byte
	for _, lease := range l.leases {
		if held := holder(lease); held != "" && held != l.identity && l.abandoned[lease.Name] != lease.ResourceVersion {
			shown = lease.Spec
		}
		versions = fmt.Append(versions, lease.ResourceVersion, " ")
	}
	return resourcelock.LeaseSpecToLeaderElectionRecord(&shown), versions, nil
}

func (l *leaseLock) read(ctx context.Context) error {
	for i, known := range l.leases {
		lease, err := l.client.Get(ctx, known.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			lease, err = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: known.Name}}, nil
		}
		if err != nil {
			return err
		}
		l.leases[i] = lease
	}
	return nil
}

// Update writes every Lease. When a first grab gets only some, it hands those back.
func (l *leaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	started := time.Now()
	for i := range l.leases {
		if err := l.write(ctx, i, resourcelock.LeaderElectionRecordToLeaseSpec(&record)); err != nil {
			if !l.fresh() {
				err = errors.Join(err, l.handBack(ctx))
			}
			return err
		}
	}
	l.renewed.Store(&started)
	return nil
}

func (l *leaseLock) write(ctx context.Context, i int, spec coordinationv1.LeaseSpec) (err error) {
	lease := l.leases[i].DeepCopy()
	lease.Spec = spec
	if lease.ResourceVersion == "" {
		lease, err = l.client.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		lease, err = l.client.Update(ctx, lease, metav1.UpdateOptions{})
	}
	if err == nil {
		l.leases[i] = lease
	}
	return err
}

// release lets a standby take over at once.
func (l *leaseLock) release(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renewed.Store(nil)
	if err := l.read(ctx); err != nil {
		return err
	}
	return l.handBack(ctx)
}

func (l *leaseLock) handBack(ctx context.Context) error {
	var failures []error
	for i, lease := range l.leases {
		if holder(lease) == l.identity {
			failures = append(failures, l.write(ctx, i, coordinationv1.LeaseSpec{LeaseTransitions: lease.Spec.LeaseTransitions}))
		}
	}
	return errors.Join(failures...)
}

func (l *leaseLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.Update(ctx, record)
}

func (l *leaseLock) RecordEvent(string) {}
func (l *leaseLock) Identity() string   { return l.identity }
func (l *leaseLock) Describe() string   { return "noderoll" }

// fresh reports whether no rival can have taken the Leases yet.
func (l *leaseLock) fresh() bool {
	renewed := l.renewed.Load()
	return renewed != nil && time.Since(*renewed) < renewDeadline
}

var errLeaseStale = errors.New("the Lease was not renewed in time")

// leaseGuard refuses writes while the Lease is stale. A process that was frozen
// wakes with its work half done, some time before its elector notices.
type leaseGuard struct {
	lock *leaseLock
	next http.RoundTripper
}

func (g leaseGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && !g.lock.fresh() {
		return nil, errLeaseStale
	}
	return g.next.RoundTrip(request)
}

// Holders is what was found of the services' Leases.
type Holders struct {
	// Live names whoever holds them and still renews them. It is empty when no one does.
	Live      string
	abandoned map[string]string
}

// FindHolders looks at the services' Leases.
// It watches for a renewal rather than trust another machine's clock, so a dead holder costs one Lease duration.
func FindHolders(ctx context.Context, client coordinationclient.LeaseInterface) (Holders, error) {
	lock := newLeaseLock(client, "", lifecycle.Services)
	first := map[string]string{}
	for deadline := time.Now().Add(leaseDuration); time.Now().Before(deadline); {
		if err := lock.read(ctx); err != nil {
			return Holders{}, err
		}
		var live []string
		recent := false
		for _, lease := range lock.leases {
			if holder(lease) == "" {
				continue
			}
			// No clock is this far out.
			recent = recent || lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < time.Hour
			if seen, known := first[lease.Name]; !known {
				first[lease.Name] = lease.ResourceVersion
			} else if seen != lease.ResourceVersion {
				live = append(live, holder(lease))
			}
		}
		if len(live) > 0 || !recent {
			return Holders{Live: strings.Join(slices.Compact(live), ", ")}, nil
		}
		if err := wake.Sleep(ctx, nil, retryPeriod/2); err != nil {
			return Holders{}, err
		}
	}
	return Holders{abandoned: first}, nil
}
