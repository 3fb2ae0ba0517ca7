package worker

import (
	"context"
	"errors"
	"log/slog"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
)

// ErrSuperseded says that the record is gone, has left the phase, or was claimed by a successor.
var ErrSuperseded = errors.New("the phase is no longer this process's to work on")

// Task is one claimed phase of one record. One goroutine uses it.
type Task[T lifecycle.Record] struct {
	Log *slog.Logger

	term   *service.Term
	record T
	stop   <-chan struct{}
}

// NodeTask is a phase of a node.
type NodeTask = Task[*api.NodeUpgrade]

// RolloutTask is a phase of a rollout.
type RolloutTask = Task[*api.NodeRollout]

// Record returns the record as it was last read or written. Change it only through Update.
func (t *Task[T]) Record() T { return t.record }

// Stop is closed when the work should end early. The handler then stops its actions and returns lifecycle.ErrStopped.
func (t *Task[T]) Stop() <-chan struct{} { return t.stop }

// Update writes a change to the status, with a resourceVersion check, and waits out an absent API server.
// The change may be made more than once, each time on the latest record, so it must set and not add.
func (t *Task[T]) Update(ctx context.Context, change func(T) error) error {
	for {
		next := t.record.DeepCopyObject().(T)
		if err := change(next); err != nil {
			return err
		}
		if equality.Semantic.DeepEqual(next, t.record) {
			return nil
		}
		next.GetProgress().Outbox = t.term.Outbox.Mark(next)
		err := t.persist(ctx, func() error { return t.term.API.Status().Update(ctx, next) })
		switch {
		case err == nil:
			t.record = next
			return nil
		case apierrors.IsNotFound(err):
			return ErrSuperseded
		case !apierrors.IsConflict(err):
			return err
		}
		if err := t.Refresh(ctx); err != nil {
			return err
		}
	}
}

// Refresh reads the record again, and makes sure that the phase is still this task's.
func (t *Task[T]) Refresh(ctx context.Context) error {
	live, err := t.read(ctx)
	if err != nil {
		return err
	}
	if lifecycle.Sequence(live) != lifecycle.Sequence(t.record) || claimant(live) != claimant(t.record) && claimant(live) != t.term.Identity {
		return ErrSuperseded
	}
	t.record = live
	return nil
}

func claimant(record lifecycle.Record) string {
	if claim := record.GetProgress().Claim; claim != nil {
		return claim.Holder
	}
	return ""
}

func (t *Task[T]) read(ctx context.Context) (T, error) {
	live := lifecycle.Blank(t.record)
	err := t.persist(ctx, func() error { return t.term.API.Get(ctx, client.ObjectKeyFromObject(t.record), live) })
	if apierrors.IsNotFound(err) || err == nil && live.GetUID() != t.record.GetUID() {
		err = ErrSuperseded
	}
	return live, err
}

func (t *Task[T]) persist(ctx context.Context, request func() error) error {
	return kube.Persist(ctx, func(err error) { t.Log.Warn("the API server did not answer; trying again", "error", err) }, request)
}

// Say records what the phase waits for, and what would free it.
func (t *Task[T]) Say(ctx context.Context, reason, message string) error {
	return t.Update(ctx, func(record T) error {
		lifecycle.Say(record, reason, message)
		return nil
	})
}

// Current is Record for code that serves both kinds.
func (t *Task[T]) Current() lifecycle.Record { return t.record }

// Amend is Update for code that serves both kinds.
func (t *Task[T]) Amend(ctx context.Context, change func(lifecycle.Record)) error {
	return t.Update(ctx, func(record T) error {
		change(record)
		return nil
	})
}
