package planner

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/wake"
)

// ownersTurn is how long the service that made a transition has to publish it, before the planner does.
const ownersTurn = 2 * time.Second

// sender publishes off the planner's loop, so that a slow broker holds up no decision.
type sender struct {
	term  *service.Term
	sent  wake.Signal
	queue workqueue.TypedInterface[types.UID]

	mu     sync.Mutex
	latest map[types.UID]lifecycle.Record
	owing  map[types.UID]debt
}

// debt is the first sight of a record with unpublished entries.
type debt struct {
	sequence int32
	since    time.Time
}

func newSender(term *service.Term, sent wake.Signal) *sender {
	return &sender{
		term: term, sent: sent, queue: workqueue.NewTyped[types.UID](),
		latest: map[types.UID]lifecycle.Record{}, owing: map[types.UID]debt{},
	}
}

func (s *sender) send(record lifecycle.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if queued := s.latest[record.GetUID()]; queued == nil || lifecycle.Sequence(queued) < lifecycle.Sequence(record) {
		s.latest[record.GetUID()] = record
	}
	s.queue.Add(record.GetUID())
}

// chase sends what a record still owes once its owner has had its turn. It reports whether anything is owed.
func (s *sender) chase(record lifecycle.Record, now time.Time) bool {
	if lifecycle.Sequence(record) == 0 || !s.term.Bus.Up() || !s.term.Outbox.Owes(record) {
		return false
	}
	s.mu.Lock()
	known := s.owing[record.GetUID()]
	overdue := known.sequence == lifecycle.Sequence(record) && now.Sub(known.since) >= ownersTurn
	if overdue || known.sequence != lifecycle.Sequence(record) {
		s.owing[record.GetUID()] = debt{sequence: lifecycle.Sequence(record), since: now}
	}
	s.mu.Unlock()
	if overdue {
		s.send(record)
	}
	return true
}

func (s *sender) forget(uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.owing, uid)
}

func (s *sender) run(ctx context.Context) {
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			for s.sendNext(ctx) {
				s.sent.Raise()
			}
		})
	}
	<-ctx.Done()
	s.queue.ShutDown()
	senders.Wait()
}

func (s *sender) sendNext(ctx context.Context) bool {
	uid, closed := s.queue.Get()
	if closed {
		return false
	}
	defer s.queue.Done(uid)
	s.mu.Lock()
	record := s.latest[uid]
	delete(s.latest, uid)
	s.mu.Unlock()
	if record == nil {
		return true
	}
	if err := s.term.Outbox.Flush(ctx, record); err != nil && ctx.Err() == nil {
		s.term.Log.Warn("the event stays in the outbox", "record", record.GetName(), "error", err)
	}
	return true
}

// receive takes an event that hands a record to the planner. It proves the entry published, and often outruns the cache.
func (p *planner) receive(ctx context.Context, delivery bus.Delivery) {
	defer delivery.Done()
	notice, err := outbox.Read(delivery.Data())
	if err != nil {
		p.term.Log.Warn("dropped a malformed event", "subject", delivery.Subject(), "error", err)
		return
	}
	known := p.known(notice)
	if known == nil {
		return
	}
	if lifecycle.Sequence(known) < notice.Sequence {
		if p.reread(ctx, known) != nil {
			return
		}
		known = p.known(notice)
	}
	// An event that runs ahead of its record is forged, and proves nothing.
	if known != nil && lifecycle.Sequence(known) >= notice.Sequence {
		p.term.Outbox.Heard(notice.UID, api.Outbox{Stream: delivery.StreamID, Published: notice.Sequence})
		p.changed.Raise()
	}
}

func (p *planner) known(notice outbox.Notice) (record lifecycle.Record) {
	p.index.View(func() {
		if rollout := p.index.Rollout(notice.Record.GetName()); rollout != nil && rollout.UID == notice.UID {
			record = rollout
		}
		for _, upgrade := range p.index.Node(notice.Node).Upgrades {
			if upgrade.UID == notice.UID {
				record = upgrade
			}
		}
	})
	return record
}
