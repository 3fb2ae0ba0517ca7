package planner

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/telemetry"
)

// errOvertaken says that a record changed after the decision. The state has it by then, and another decision follows.
var errOvertaken = errors.New("the record has changed")

// asChore treats being overtaken as no error.
func asChore(write func(context.Context) error) chore {
	return func(ctx context.Context) error { return ignoreOvertaken(write(ctx)) }
}

func ignoreOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

// writeStatus changes exactly the version of the record that was decided on, and never tries again on a later one.
func writeStatus[T lifecycle.Record](ctx context.Context, p *planner, record T, change func(T) error) (T, error) {
	next := record.DeepCopyObject().(T)
	if err := change(next); err != nil {
		return record, err
	}
	next.GetProgress().Outbox = p.term.Outbox.Mark(next)
	return next, p.wrote(ctx, record, next, p.term.API.Status().Update(ctx, next))
}

// writeObject is writeStatus for the spec and the metadata.
func writeObject[T lifecycle.Record](ctx context.Context, p *planner, record T, change func(T)) (T, error) {
	next := record.DeepCopyObject().(T)
	change(next)
	return next, p.wrote(ctx, record, next, p.term.API.Patch(ctx, next, client.MergeFromWithOptions(record, client.MergeFromWithOptimisticLock{})))
}

// wrote takes a write's result into the state, so that the next decision does not wait for the cache.
func (p *planner) wrote(ctx context.Context, before, after lifecycle.Record, err error) error {
	switch {
	case err == nil:
		p.take(after)
		return nil
	case apierrors.IsConflict(err) || apierrors.IsNotFound(err):
		if err := p.reread(ctx, before); err != nil {
			return err
		}
		return errOvertaken
	}
	return fmt.Errorf("write %s: %w", before.GetName(), err)
}

func (p *planner) take(record lifecycle.Record) {
	_, _ = kube.Trim(record) // it cannot fail
	p.index.Put(record, false)
	p.changed.Raise()
}

// reread brings the state up to date with one record. Only its name need be set.
func (p *planner) reread(ctx context.Context, known lifecycle.Record) error {
	live := lifecycle.Blank(known)
	err := p.term.API.Get(ctx, client.ObjectKeyFromObject(known), live)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	if known.GetUID() != "" && live.GetUID() != known.GetUID() {
		p.index.Put(known, true)
		p.changed.Raise()
	}
	if err == nil {
		p.take(live)
	}
	return nil
}

// advance records a move and has its event sent. also, if set, changes more of the status in the same write.
func advance[T lifecycle.Record](ctx context.Context, p *planner, record T, move lifecycle.Move, also func(T)) error {
	name := string(move.Event)
	if record.GetProgress().TraceParent == "" {
		name = "noderoll " + record.GetName()
	}
	ctx, span := telemetry.StartSpan(ctx, p.term.Tracer, record, name)
	defer span.End()
	moved, err := writeStatus(ctx, p, record, func(next T) error {
		if progress := next.GetProgress(); progress.TraceParent == "" {
			progress.TraceParent = outbox.TraceParent(ctx)
		}
		if also != nil {
			also(next)
		}
		return lifecycle.Apply(next, lifecycle.Planner, move, time.Now())
	})
	if err != nil {
		return err
	}
	p.term.Log.Info("moved", "record", record.GetName(), "event", move.Event, "reason", move.Reason)
	p.sender.send(moved)
	return nil
}
