package service

import (
	"context"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	// freshRenewal is the age up to which a renewal shows by itself that the holder lives.
	freshRenewal = 4 * retryPeriod
	// renewalWatch is how long a Lease that looks older gets to show a renewal, since clocks may differ.
	renewalWatch = 3 * retryPeriod
)

// Absent returns the services whose Lease no one renews. It answers sooner than FindHolders and
// may mistake a slow holder for a dead one, so it is for telling people, and never for taking over.
func Absent(ctx context.Context, client coordinationclient.LeaseInterface) ([]lifecycle.Service, error) {
	lock := newLeaseLock(client, "", lifecycle.Services)
	if err := lock.read(ctx); err != nil {
		return nil, err
	}
	first, began := slices.Clone(lock.leases), time.Now()
	for {
		var absent []lifecycle.Service
		inDoubt := false
		for i, lease := range lock.leases {
			switch age := renewalAge(lease); {
			case holder(lease) != "" && (lease.ResourceVersion != first[i].ResourceVersion || age < freshRenewal):
				continue
			case holder(lease) != "" && age < time.Hour:
				inDoubt = true
			}
			absent = append(absent, lifecycle.Services[i])
		}
		if !inDoubt || time.Since(began) >= renewalWatch {
			return absent, nil
		}
		if err := wake.Sleep(ctx, nil, retryPeriod/2); err != nil {
			return nil, err
		}
		if err := lock.read(ctx); err != nil {
			return nil, err
		}
	}
}

// renewalAge is how far the last renewal is from now, in either direction.
func renewalAge(lease *coordinationv1.Lease) time.Duration {
	if lease.Spec.RenewTime == nil {
		return time.Hour
	}
	return time.Since(lease.Spec.RenewTime.Time).Abs()
}
