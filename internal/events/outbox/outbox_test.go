package outbox_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/events/bus/bustest"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

func newNode(t *testing.T, events ...schemas.Event) *api.NodeUpgrade {
	node := &api.NodeUpgrade{}
	node.Name, node.UID = "r-worker.1", "uid"
	node.Spec.Rollout, node.Spec.NodeName = "r", "worker.1"
	advance(t, node, events...)
	return node
}

func advance(t *testing.T, node *api.NodeUpgrade, events ...schemas.Event) {
	t.Helper()
	for _, name := range events {
		if err := lifecycle.Apply(node, lifecycle.Node.Owner(lifecycle.PhaseOf(node)), lifecycle.Move{Event: name}, time.Now()); err != nil {
			t.Fatal(err)
		}
	}
}

func flush(t *testing.T, box *outbox.Outbox, record lifecycle.Record) {
	t.Helper()
	bustest.Await(t, "the history is published", func() bool { return box.Flush(t.Context(), record) == nil })
}

func wantStored(t *testing.T, broker *bustest.Broker, want ...string) {
	t.Helper()
	var got []string
	for _, message := range broker.Stored() {
		var e struct{ ID string }
		if err := json.Unmarshal(message.Data, &e); err != nil {
			t.Fatal(err)
		}
		got = append(got, e.ID+" "+message.Subject)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

const (
	selected = "uid-1 noderoll.events.node.selected.r.worker_1"
	staged   = "uid-2 noderoll.events.node.staged.r.worker_1"
	ready    = "uid-3 noderoll.events.node.ready.r.worker_1"
)

func TestEachEntryIsStoredOnceAndInOrder(t *testing.T) {
	broker := bustest.New(t)
	b := broker.Connect()
	box, node := outbox.New(b), newNode(t, schemas.NodeSelected, schemas.NodeStaged)
	if !box.Owes(node) {
		t.Error("nothing is owed before the flush")
	}
	flush(t, box, node)
	if diff := cmp.Diff(api.Outbox{Stream: b.StreamID(), Published: 2}, box.Mark(node)); diff != "" || box.Owes(node) {
		t.Errorf("owes: %t\n%s", box.Owes(node), diff)
	}

	// The mark was never written, so the next service sends everything again.
	advance(t, node, schemas.NodeReady)
	flush(t, outbox.New(broker.Connect()), node)
	wantStored(t, broker, selected, staged, ready)
}

func TestEntriesWaitForTheBroker(t *testing.T) {
	broker := bustest.New(t)
	b := broker.Connect()
	box, node := outbox.New(b), newNode(t, schemas.NodeSelected)
	flush(t, box, node)
	broker.Stop()
	bustest.Await(t, "the bus is down", func() bool { return !b.Up() })
	advance(t, node, schemas.NodeStaged, schemas.NodeReady)
	if err := box.Flush(t.Context(), node); !errors.Is(err, bus.ErrDown) || !box.Owes(node) {
		t.Errorf("got %v; owes: %t", err, box.Owes(node))
	}
	broker.Start()
	flush(t, box, node)
	wantStored(t, broker, selected, staged, ready)
}

func TestANewStreamGetsTheWholeHistory(t *testing.T) {
	for name, lose := range map[string]func(*testing.T, *bustest.Broker){
		"wiped": func(_ *testing.T, broker *bustest.Broker) { broker.Wipe() },
		// The connection stays up, so nothing warns the outbox.
		"deleted": func(t *testing.T, broker *bustest.Broker) {
			if err := broker.JetStream().DeleteStream(t.Context(), bus.EventStream); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			broker := bustest.New(t)
			box, node := outbox.New(broker.Connect()), newNode(t, schemas.NodeSelected, schemas.NodeStaged)
			flush(t, box, node)
			node.Status.Outbox = box.Mark(node)
			lose(t, broker)
			advance(t, node, schemas.NodeReady)
			flush(t, box, node)
			wantStored(t, broker, selected, staged, ready)
		})
	}
}

func TestAnEndedRecordOwesNothingToALaterStream(t *testing.T) {
	box := outbox.New(bustest.New(t).Connect())
	for name, want := range map[schemas.Event]bool{schemas.NodeSkipped: false, schemas.NodeSelected: true} {
		node := newNode(t, name)
		node.Status.Outbox = api.Outbox{Stream: "lost", Published: 1}
		if got := box.Owes(node); got != want {
			t.Errorf("after %s: owes %t", name, got)
		}
	}
}
