package service

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

// leaseStore keeps Leases in memory, with the API server's resourceVersion check.
type leaseStore struct {
	coordinationclient.LeaseInterface
	mu      sync.Mutex
	leases  map[string]*coordinationv1.Lease
	version int
}

func newLeaseStore() *leaseStore { return &leaseStore{leases: map[string]*coordinationv1.Lease{}} }

func (s *leaseStore) Get(_ context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leases[name] == nil {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), name)
	}
	return s.leases[name].DeepCopy(), nil
}

func (s *leaseStore) Create(ctx context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return s.Update(ctx, lease, metav1.UpdateOptions{})
}

func (s *leaseStore) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stored := s.leases[lease.Name]; stored != nil && stored.ResourceVersion != lease.ResourceVersion {
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), lease.Name, errors.New("it has changed"))
	}
	s.put(lease.Name, lease.Spec)
	return s.leases[lease.Name].DeepCopy(), nil
}

func (s *leaseStore) put(name string, spec coordinationv1.LeaseSpec) {
	s.version++
	s.leases[name] = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: strconv.Itoa(s.version)}, Spec: spec}
}

// renew writes a service's Lease as another process would.
func (s *leaseStore) renew(service lifecycle.Service, identity string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(Name(service), coordinationv1.LeaseSpec{HolderIdentity: &identity, RenewTime: &metav1.MicroTime{Time: at}})
}

// expectHolders takes the holders of the planner's, hookrunner's, drainer's and upgrader's Leases.
func (s *leaseStore) expectHolders(t *testing.T, want ...string) {
	t.Helper()
	got := make([]string, len(lifecycle.Services))
	for i, service := range lifecycle.Services {
		if lease := s.leases[Name(service)]; lease != nil {
			got[i] = holder(lease)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("holders (-want +got):\n%s", diff)
	}
}

var heldByMe = resourcelock.LeaderElectionRecord{HolderIdentity: "me"}

func acquired(t *testing.T, store *leaseStore) *leaseLock {
	t.Helper()
	lock := newLeaseLock(store, "me", lifecycle.Services)
	if err := lock.Create(t.Context(), heldByMe); err != nil {
		t.Fatal(err)
	}
	return lock
}

func reportedHolder(t *testing.T, lock *leaseLock) (identity, versions string) {
	t.Helper()
	record, raw, err := lock.Get(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return record.HolderIdentity, string(raw)
}

func TestLosingTheRaceForOneLeaseReleasesTheOthers(t *testing.T) {
	store := newLeaseStore()
	lock := newLeaseLock(store, "me", lifecycle.Services)
	reportedHolder(t, lock)
	store.renew(lifecycle.Drainer, "other", time.Now())
	if err := lock.Update(t.Context(), heldByMe); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	store.expectHolders(t, "", "", "other", "")
	if lock.recentlyRenewed() {
		t.Error("the lock counts as held")
	}
}

func TestAFailedRenewalKeepsTheLeasesAndReleaseFreesOnlyOurs(t *testing.T) {
	store := newLeaseStore()
	lock := acquired(t, store)
	store.expectHolders(t, "me", "me", "me", "me")
	store.renew(lifecycle.Drainer, "other", time.Now())
	if err := lock.Update(t.Context(), heldByMe); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	store.expectHolders(t, "me", "me", "other", "me")
	if err := lock.release(t.Context()); err != nil {
		t.Fatal(err)
	}
	store.expectHolders(t, "", "", "other", "")
}

func TestTheElectorSeesAnotherHolderOfAnyLease(t *testing.T) {
	for _, service := range lifecycle.Services {
		store := newLeaseStore()
		lock := acquired(t, store)
		if got, _ := reportedHolder(t, lock); got != "me" {
			t.Errorf("the holder is %q, want me", got)
		}
		store.renew(service, "other", time.Now())
		got, before := reportedHolder(t, lock)
		store.renew(service, "other", time.Now())
		if _, after := reportedHolder(t, lock); got != "other" || before == after {
			t.Errorf("%s: the holder is %q, and a renewal took the versions from %q to %q", service, got, before, after)
		}
	}
}

type acceptAll struct{}

func (acceptAll) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: http.NoBody}, nil
}

func TestWritesAreRefusedWhileTheLeaseIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := newLeaseLock(newLeaseStore(), "me", lifecycle.Services)
		renew := func() error { return lock.Update(t.Context(), heldByMe) }
		wait := func(duration time.Duration) func() error {
			return func() error { time.Sleep(duration); return nil }
		}
		for _, step := range []struct {
			name   string
			do     func() error
			writes bool
		}{
			{"before the Lease is won", wait(0), false},
			{"once it is won", renew, true},
			{"just before the deadline", wait(renewDeadline - 1), true},
			{"at the deadline", wait(1), false},
			{"after a renewal", renew, true},
			{"after its release", func() error { return lock.release(t.Context()) }, false},
		} {
			if err := step.do(); err != nil {
				t.Fatal(err)
			}
			for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
				response, err := leaseGuard{lock: lock, next: acceptAll{}}.RoundTrip(&http.Request{Method: method})
				if err == nil {
					response.Body.Close()
				}
				if want := method != http.MethodGet && !step.writes; errors.Is(err, errLeaseStale) != want {
					t.Errorf("%s %s: got %v, want refused to be %t", method, step.name, err, want)
				}
			}
		}
	})
}

func TestFindHoldersTellsALiveHolderFromADeadOne(t *testing.T) {
	type result struct {
		Live string
		Took time.Duration
		// Blocks is the holder for which a lock that was given the finding would still wait.
		Blocks string
	}
	for name, test := range map[string]struct {
		identity string
		age      time.Duration
		renews   bool
		want     result
	}{
		"released":                    {"", 0, false, result{}},
		"alive":                       {"other", 0, true, result{"other", retryPeriod, "other"}},
		"alive, with a clock behind":  {"other", 30 * time.Minute, true, result{"other", retryPeriod, "other"}},
		"just dead":                   {"other", 0, false, result{Took: leaseDuration}},
		"dead for more than any skew": {"other", 2 * time.Hour, false, result{Blocks: "other"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			store, began := newLeaseStore(), time.Now()
			renew := func() { store.renew(lifecycle.Drainer, test.identity, time.Now().Add(-test.age)) }
			renew()
			if test.renews {
				time.AfterFunc(retryPeriod-1, renew)
			}
			found, err := FindHolders(t.Context(), store)
			if err != nil {
				t.Fatal(err)
			}
			lock := newLeaseLock(store, "me", lifecycle.Services)
			lock.abandoned = found.abandoned
			blocks, _ := reportedHolder(t, lock)
			if diff := cmp.Diff(test.want, result{found.Live, time.Since(began), blocks}); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}

			store.renew(lifecycle.Drainer, "other", time.Now())
			if got, _ := reportedHolder(t, lock); got != "other" {
				t.Errorf("%s: a Lease that was renewed after the finding has holder %q", name, got)
			}
		})
	}
}
