package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	redrawInterval = 200 * time.Millisecond
	// staleStatusGrace is how long the planner gets to update a Halted or Refused status that an earlier run left.
	staleStatusGrace = 3 * time.Second
	// finalizerTimeout bounds the wait for the planner to remove its last finalizers.
	finalizerTimeout = 5 * time.Second
)

// change is a record as the watch saw it. A change with no record marks the end of the initial list.
type change struct {
	record lifecycle.Record
	gone   bool
}

// follower shows one rollout until there is nothing more to wait for.
type follower struct {
	*run
	applied *api.NodeRollout
	board   *progress.Board
	journal progress.Journal
	began   time.Time

	synced, stopping bool
}

func (r *run) follow(stop, quit context.Context, rollout *api.NodeRollout) error {
	f := &follower{run: r, applied: rollout, board: progress.NewBoard(rollout), journal: progress.Journal{}, began: time.Now()}
	f.journal.Skip(rollout)
	for _, upgrade := range r.existingUpgrades {
		f.journal.Skip(upgrade)
	}
	changes, err := r.cluster.watch(quit, rollout.Name)
	if err != nil {
		return err
	}
	tick := time.NewTicker(redrawInterval)
	defer tick.Stop()

	for stopRequested := stop.Done(); !f.isDone() || !f.confirmDone(quit); {
		select {
		case change := <-changes:
			f.applyChange(change)
		case <-tick.C:
			if r.screen.live != nil {
				r.screen.draw(f.board.Live(r.screen.frame(), time.Now()))
			}
		case <-stopRequested:
			if r.services == nil {
				return f.printSummary(fmt.Sprintf("No longer following: %v. The rollout goes on; see `noderoll status`.", context.Cause(stop)))
			}
			stopRequested, f.stopping = nil, true
			r.screen.printLine(fmt.Sprintf("Stopping: %v. No new node starts, untouched nodes back out and the others finish. Ctrl-C leaves at once.", context.Cause(stop)))
		case <-quit.Done():
			return f.printSummary("Left at once, with every node as it is. The same command resumes.")
		}
	}
	return f.printSummary(f.nextStepAdvice())
}

func (f *follower) applyChange(c change) {
	switch record := c.record.(type) {
	case nil:
		f.synced = true
		return
	case *api.NodeRollout:
		if record.UID != f.applied.UID {
			return
		}
		if c.gone {
			record = record.DeepCopy()
			record.DeletionTimestamp = new(metav1.Now())
		}
		// The watch may begin at a version before the one that was just written.
		if c.gone || kube.Newer(record, f.board.Rollout) {
			f.board.Rollout = record
		}
	case *api.NodeUpgrade:
		if record.Spec.RolloutUID != f.applied.UID {
			return
		}
		if c.gone {
			f.board.Remove(record)
		} else {
			f.board.Set(record)
		}
	}
	if f.screen.live == nil {
		f.print(f.journal.News(c.record, time.Now())...)
	}
}

func (f *follower) isDone() bool {
	working := time.Since(f.began)
	if f.services != nil {
		working = f.services.Working()
	}
	// A status that has not changed since this run applied the file may be left from an earlier run.
	fresh := f.board.Rollout.ResourceVersion != f.applied.ResourceVersion || working > staleStatusGrace
	return f.synced && isDone(f.board, fresh, f.stopping, working > 0)
}

// isDone reports whether there is nothing more to wait for. fresh says that the status is not left from an
// earlier run, stopping that Ctrl-C or the timeout has come, and working that the services hold their Leases.
func isDone(board *progress.Board, fresh, stopping, working bool) bool {
	rollout := board.Rollout
	status := &rollout.Status
	switch {
	case board.Counts().InFlight > 0:
		return false
	case rollout.DeletionTimestamp != nil, lifecycle.Ended(rollout):
		return true
	case stopping && (!working || status.Reason == lifecycle.ReasonStopped && board.Staging() == 0):
		return true
	}
	observed := status.ObservedGeneration >= rollout.Generation ||
		slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool { return c.ObservedGeneration >= rollout.Generation })
	return fresh && observed && (status.Phase == api.PhaseHalted || status.Reason == lifecycle.ReasonRefused)
}

// confirmDone lists the NodeUpgrades, since their watch may lag the rollout's, and reports whether the run is still done.
// It also waits briefly for the planner to remove its finalizers, because nobody will once this process has exited.
func (f *follower) confirmDone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, finalizerTimeout)
	defer cancel()
	for {
		upgrades, err := f.cluster.upgradesOf(ctx, f.applied)
		if err == nil {
			f.board = progress.NewBoard(f.board.Rollout)
			for _, upgrade := range upgrades {
				f.applyChange(change{record: upgrade})
			}
			if rollout := (&api.NodeRollout{}); f.cluster.Get(ctx, client.ObjectKeyFromObject(f.applied), rollout) == nil {
				f.applyChange(change{record: rollout})
			}
			if !f.stopping && slices.ContainsFunc(upgrades, hasOpenRequest) {
				return false
			}
			if !f.isDone() || !slices.ContainsFunc(upgrades, awaitsFinalizerRemoval) {
				break
			}
		}
		if wake.Sleep(ctx, nil, 100*time.Millisecond) != nil {
			break
		}
	}
	return f.isDone()
}

func awaitsFinalizerRemoval(upgrade *api.NodeUpgrade) bool {
	done := lifecycle.Ended(upgrade) || upgrade.DeletionTimestamp != nil
	return done && !lifecycle.HoldsSlot(upgrade) && slices.Contains(upgrade.Finalizers, api.Finalizer)
}

// nextStepAdvice says which command continues a rollout that has not succeeded.
func (f *follower) nextStepAdvice() string {
	switch rollout := f.board.Rollout; {
	case f.board.Succeeded() || rollout.DeletionTimestamp != nil:
		return ""
	case rollout.Status.Phase == api.PhaseHalted:
		return "After `noderoll retry NODE` or `noderoll release NODE`, the same command goes on."
	case lifecycle.Ended(rollout):
		return "To start anew, add --again."
	}
	return "The same command resumes."
}

func (f *follower) printSummary(advice string) error {
	f.screen.close()
	if f.screen.live == nil {
		f.print("")
	}
	f.print(f.board.Summary()...)
	if f.board.Succeeded() {
		return nil
	}
	if advice != "" {
		f.print("", advice)
	}
	return errReported
}

// watch reports every change to a rollout and its NodeUpgrades until ctx ends, through any outage.
func (c *cluster) watch(ctx context.Context, name string) (<-chan change, error) {
	informers, err := cache.New(c.config, cache.Options{
		Scheme: kube.Scheme, Mapper: c.RESTMapper(), DefaultTransform: kube.Trim,
		ByObject: map[client.Object]cache.ByObject{
			&api.NodeRollout{}: {Field: fields.OneTermEqualSelector("metadata.name", name)},
			&api.NodeUpgrade{}: {Label: labels.SelectorFromSet(labels.Set{api.LabelRollout: name})},
		},
	})
	if err != nil {
		return nil, fmt.Errorf("watch rollout %s: %w", name, err)
	}
	changes := make(chan change)
	send := func(c change) {
		select {
		case changes <- c:
		case <-ctx.Done():
		}
	}
	// Start fails only when it is called twice, and Watch only when ctx ends.
	go func() { _ = informers.Start(ctx) }()
	go func() {
		_ = kube.Watch(ctx, informers, &api.NodeRollout{}, func(rollout *api.NodeRollout, gone bool) { send(change{rollout, gone}) })
		_ = kube.Watch(ctx, informers, &api.NodeUpgrade{}, func(upgrade *api.NodeUpgrade, gone bool) { send(change{upgrade, gone}) })
		send(change{})
	}()
	return changes, nil
}
