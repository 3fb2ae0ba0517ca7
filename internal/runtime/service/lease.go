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
	// abandoned holds, by name, the resourceVersion at which FindHolders saw a Lease expire.
	// A Lease that is still at that version may be taken without waiting for it to expire again.
	abandoned map[string]string

	// mu guards leases.
	mu sync.Mutex
	// leases holds each as it was last read or written. One that does not exist has no resourceVersion.
	leases []*coordinationv1.Lease
	// renewed is when the last Update that wrote every Lease began. It is nil before the first, and after release.
	renewed atomic.Pointer[time.Time]
	// failure is the error of the last read that failed, or of the last Update. The elector only logs them.
	failure lastError
}

func newLeaseLock(client coordinationclient.LeaseInterface, identity string, services []lifecycle.Service) *leaseLock {
	lock := &leaseLock{client: client, identity: identity}
	for _, service := range services {
		lock.leases = append(lock.leases, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: Name(service)}})
	}
	return lock
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

// Get shows the elector one record for all the Leases: another process's, if any Lease is held by one.
// The bytes change whenever any Lease is written, which is how the elector tells that a holder is alive.
func (l *leaseLock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.read(ctx); err != nil {
		l.failure.set(err)
		return nil, nil, err
	}
	reported := l.leases[0].Spec
	if holder(l.leases[0]) != l.identity {
		reported.HolderIdentity = nil
	}
	var versions []byte
	for _, lease := range l.leases {
		if held := holder(lease); held != "" && held != l.identity && l.abandoned[lease.Name] != lease.ResourceVersion {
			reported = lease.Spec
		}
		versions = fmt.Append(versions, lease.ResourceVersion, " ")
	}
	return resourcelock.LeaseSpecToLeaderElectionRecord(&reported), versions, nil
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

// Update writes every Lease. If it fails while acquiring them, it releases those that it got, so that two
// processes do not each keep some. A failed renewal releases nothing, because work may still be running.
func (l *leaseLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	started := time.Now()
	for i := range l.leases {
		if err := l.write(ctx, i, resourcelock.LeaderElectionRecordToLeaseSpec(&record)); err != nil {
			l.failure.set(err)
			if !l.recentlyRenewed() {
				err = errors.Join(err, l.releaseHeld(ctx))
			}
			return err
		}
	}
	l.renewed.Store(&started)
	l.failure.set(nil)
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
	return l.releaseHeld(ctx)
}

func (l *leaseLock) releaseHeld(ctx context.Context) error {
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

// recentlyRenewed reports whether the last renewal is so recent that no other process can have taken the Leases.
func (l *leaseLock) recentlyRenewed() bool {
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
	if request.Method != http.MethodGet && !g.lock.recentlyRenewed() {
		return nil, errLeaseStale
	}
	return g.next.RoundTrip(request)
}

// Holders is what was found of the services' Leases.
type Holders struct {
	// Live names whoever holds them and still renews them. It is empty when no one does.
	Live string
	// Run says that they are held by a `noderoll run`, which alone holds several under one name.
	Run       bool
	abandoned map[string]string
}

// FindHolders looks at the services' Leases.
// It watches for a renewal rather than trust another machine's clock, so a dead holder costs one Lease duration.
func FindHolders(ctx context.Context, client coordinationclient.LeaseInterface) (Holders, error) {
	lock := newLeaseLock(client, "", lifecycle.Services)
	firstSeen := map[string]string{}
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
			// A renewal more than an hour old cannot be clock skew, so that holder is dead and needs no watching.
			if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) < time.Hour {
				recent = true
			}
			if seen, known := firstSeen[lease.Name]; !known {
				firstSeen[lease.Name] = lease.ResourceVersion
			} else if seen != lease.ResourceVersion {
				live = append(live, holder(lease))
			}
		}
		if len(live) > 0 || !recent {
			run := len(live) > 0 && holder(lock.leases[0]) != "" && holder(lock.leases[0]) == holder(lock.leases[1])
			return Holders{Live: strings.Join(slices.Compact(live), ", "), Run: run}, nil
		}
		if err := wake.Sleep(ctx, nil, retryPeriod/2); err != nil {
			return Holders{}, err
		}
	}
	return Holders{abandoned: firstSeen}, nil
}
