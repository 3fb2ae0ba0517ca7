package cli

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/cli/internal/timeline"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	feedInterval  = time.Second
	leaseInterval = 4 * time.Second
	// feedStaleAfter is the age at which the page marks a snapshot as out of date.
	feedStaleAfter = 10 * time.Second
)

// feed keeps the snapshot of one rollout fresh. It watches the nodes and the budgets. It asks for the
// rollout and the ledger each time, because a watch that is cut off looks like one with no news.
type feed struct {
	cluster   *cluster
	namespace string
	latest    atomic.Pointer[timeline.Snapshot]
	absence   atomic.Pointer[progress.Absence]
}

func (f *feed) current() timeline.Snapshot {
	snapshot := *f.latest.Load()
	if snapshot.Lost == "" && time.Since(snapshot.Taken) > feedStaleAfter {
		snapshot.Lost = "no answer yet"
	}
	snapshot.Absence = *f.absence.Load()
	return snapshot
}

// followLeases runs beside the rest, because it takes seconds to be sure that a holder is dead.
func (f *feed) followLeases(ctx context.Context) {
	for wake.Sleep(ctx, nil, leaseInterval) == nil {
		f.absence.Store(new(f.cluster.absence(ctx, f.namespace)))
	}
}

// run starts new watches after an outage. The old ones would wait out their backoff, and serve stale data meanwhile.
func (f *feed) run(ctx context.Context) {
	// The page tells of an outage; the libraries would fill the terminal with it.
	klog.SetLogger(logr.Discard())
	log.SetLogger(logr.Discard())
	for {
		err := f.follow(ctx)
		stale := *f.latest.Load()
		stale.Lost = err.Error()
		f.latest.Store(&stale)
		if wake.Sleep(ctx, nil, feedInterval) != nil {
			return
		}
	}
}

// follow stores snapshots until one cannot be read.
func (f *feed) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watched, err := f.cluster.watching(ctx, f.latest.Load().Rollout.Name)
	for err == nil {
		if err = f.refresh(ctx, watched); err == nil {
			err = wake.Sleep(ctx, nil, feedInterval)
		}
	}
	return err
}

// refresh goes by the rollout's name, so that the page follows `run --again`.
func (f *feed) refresh(ctx context.Context, watched *cluster) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	known, rollout := f.latest.Load().Rollout, &api.NodeRollout{}
	if err := f.cluster.Get(ctx, client.ObjectKeyFromObject(known), rollout); notFoundOrNoCRD(err) {
		rollout = known.DeepCopy()
		rollout.DeletionTimestamp = new(metav1.Now())
	} else if err != nil {
		return err
	}
	snapshot, err := watched.snapshot(ctx, rollout, f.namespace)
	if err == nil {
		f.latest.Store(&snapshot)
	}
	return err
}

// watching returns a cluster that lists the budgets and one rollout's NodeUpgrades from watches, until ctx ends.
func (c *cluster) watching(ctx context.Context, rollout string) (*cluster, error) {
	direct := []client.Object{&corev1.ConfigMap{}}
	// An informer retries a forbidden watch for ever without returning an error, so try a list first.
	if err := c.List(ctx, &policyv1.PodDisruptionBudgetList{}, client.Limit(1)); apierrors.IsForbidden(err) {
		direct = append(direct, &policyv1.PodDisruptionBudget{})
	} else if err != nil {
		return nil, err
	}
	informers, err := cache.New(c.config, cache.Options{
		Scheme: kube.Scheme, Mapper: c.RESTMapper(), DefaultTransform: kube.Trim, DefaultUnsafeDisableDeepCopy: new(true),
		ByObject: map[client.Object]cache.ByObject{&api.NodeUpgrade{}: {Label: labels.SelectorFromSet(labels.Set{api.LabelRollout: rollout})}},
	})
	if err != nil {
		return nil, err
	}
	go func() { _ = informers.Start(ctx) }() // fails only when it is called twice
	if !informers.WaitForCacheSync(ctx) {
		return nil, context.Cause(ctx)
	}
	watched := *c
	watched.Client.Client, err = client.New(c.config, client.Options{
		Scheme: kube.Scheme, Mapper: c.RESTMapper(), Cache: &client.CacheOptions{Reader: informers, DisableFor: direct},
	})
	return &watched, err
}
