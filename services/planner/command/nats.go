package command

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

// patience is how long one command may hold up those behind it while the API server fails.
const patience = 15 * time.Second

// Inbox takes commands from the broker, one at a time and in order.
type Inbox struct {
	desk
	subscription bus.Subscription
	// heard is the bus's Era up to whose start every command has been dealt with.
	heard atomic.Int64
}

// Listen adds the inbox's loops to a term. It raises changed when it has caught up.
func Listen(term *service.Term, changed wake.Signal) *Inbox {
	i := &Inbox{
		desk:         desk{api: term.API, bus: term.Bus, settings: term.Settings, log: term.Log},
		subscription: bus.Subscription{Stream: bus.CommandStream, Durable: service.Name(lifecycle.Planner), InOrder: true},
	}
	i.heard.Store(-1)
	term.AddLoop(func(ctx context.Context) {
		term.Bus.Consume(ctx, i.subscription, func(delivery bus.Delivery) { i.receive(ctx, delivery) })
	})
	term.AddLoop(func(ctx context.Context) { i.catchUp(ctx, changed) })
	return i
}

// CaughtUp reports whether every command that was waiting when the broker or the planner came back has been heard.
// Until then a hold could be among them.
func (i *Inbox) CaughtUp() bool { return i.bus.Up() && i.heard.Load() == i.bus.Era() }

func (i *Inbox) catchUp(ctx context.Context, changed wake.Signal) {
	busChanged := wake.NewSignal()
	defer i.bus.OnChange(busChanged)()
	for wait := time.Duration(0); busChanged.Wait(ctx, nil, wait) == nil; {
		wait = 100 * time.Millisecond
		era := i.bus.Era()
		if i.heard.Load() == era {
			wait = time.Minute
		} else if i.bus.Up() && i.bus.AwaitBacklog(ctx, i.subscription) == nil {
			i.heard.Store(era)
			changed.Raise()
		}
	}
}

func (i *Inbox) receive(ctx context.Context, delivery bus.Delivery) {
	o, err := decode(delivery.Headers(), delivery.Data())
	// NATS does not say who published, only that they were allowed to use this subject.
	o.by = fmt.Sprintf("a NATS client that calls itself %q", prose.Line(o.source))
	if err == nil && delivery.Subject() != o.name.Subject() {
		err = reject(forbidden, "%s must be published on %s", o.name, o.name.Subject())
	}
	var done outcome
	if err == nil {
		done, err = i.persist(ctx, o, delivery)
	}
	if ctx.Err() != nil {
		// The next leader gets it at once.
		_ = delivery.Nak()
		return
	}
	i.note(o, done, err)
	subject, e, err := answer(o, done, err)
	if err == nil {
		err = i.bus.Publish(ctx, subject, e)
	}
	if err != nil {
		// The command is on record, and its sender asks again until it has an answer.
		i.log.Warn("could not answer a command", "id", o.id, "error", err)
	}
	delivery.Done()
}

func (i *Inbox) persist(ctx context.Context, o order, delivery bus.Delivery) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for failures := 0; ; failures++ {
		done, err := i.carryOut(ctx, o)
		if _, final := errors.AsType[*rejection](err); err == nil || final || wake.Sleep(ctx, nil, wake.Backoff(failures, 2*time.Second)) != nil {
			return done, err
		}
		_ = delivery.InProgress() // without it the command only comes again
	}
}
