// Package notify tells people how rollouts go, and quiets the alerts of nodes that are out of service. It works from the
// records and beside the planner's decisions, so it needs no broker and holds no node up.
package notify

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/webclient"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	lookEvery = 500 * time.Millisecond
	// requestTimeout ends a request to a server that is slow.
	requestTimeout = 10 * time.Second
)

// Notifier runs one goroutine for each sink of each rollout, and one for its silences, so that a slow server delays no other.
type Notifier struct {
	API     client.Client
	Secrets webclient.Secrets
	Index   *index.State
	Log     *slog.Logger
	// Only names the one rollout to tell of, under `noderoll run`.
	Only string
}

// job is one goroutine's work. sink is "" for the silences.
type job struct {
	rollout types.UID
	sink    string
}

// Run works until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	var running sync.Map
	start := func(key job, work func(context.Context)) {
		if _, busy := running.LoadOrStore(key, true); !busy {
			workers.Go(func() {
				defer running.Delete(key)
				work(ctx)
			})
		}
	}
	for wake.Sleep(ctx, nil, lookEvery) == nil {
		var rollouts []*api.NodeRollout
		n.Index.View(func() { rollouts = n.Index.Rollouts() })
		for _, rollout := range rollouts {
			if n.Only != "" && n.Only != rollout.Name {
				continue
			}
			subject := subject{Notifier: n, name: rollout.Name, uid: rollout.UID}
			for _, sink := range rollout.Spec.Notify {
				start(job{rollout.UID, sink.Name}, (&courier{subject: subject, sinkName: sink.Name}).run)
			}
			if rollout.Spec.Silence != nil {
				start(job{rollout: rollout.UID}, (&silencer{subject: subject}).run)
			}
		}
	}
}

// subject is the rollout that a goroutine works for.
type subject struct {
	*Notifier
	name string
	uid  types.UID
}

// read returns the rollout, which is nil once it is gone, and its NodeUpgrades.
func (s subject) read() (rollout *api.NodeRollout, upgrades []*api.NodeUpgrade) {
	s.Index.View(func() {
		if known := s.Index.Rollout(s.name); known != nil && known.UID == s.uid {
			rollout = known
		}
		upgrades = s.Index.UpgradesOf(s.uid)
	})
	return rollout, upgrades
}

// setStatus changes a part of the rollout's status that no one else writes. A failure is left for the next call to make good.
func (s subject) setStatus(ctx context.Context, known *api.NodeRollout, change func(*api.NodeRolloutStatus)) {
	changes := func(rollout *api.NodeRollout) bool {
		before := rollout.Status.DeepCopy()
		change(&rollout.Status)
		return !equality.Semantic.DeepEqual(before, &rollout.Status)
	}
	if known == nil || !changes(&api.NodeRollout{Status: api.NodeRolloutStatus{FailingSinks: known.Status.DeepCopy().FailingSinks, Silence: known.Status.Silence}}) {
		return
	}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		live := &api.NodeRollout{}
		if err := s.API.Get(ctx, client.ObjectKeyFromObject(known), live); err != nil || live.UID != s.uid || !changes(live) {
			return err
		}
		return s.API.Status().Update(ctx, live)
	})
	if client.IgnoreNotFound(err) != nil && ctx.Err() == nil {
		s.Log.Warn("could not record how sinks and silences stand", "rollout", s.name, "error", err)
	}
}
