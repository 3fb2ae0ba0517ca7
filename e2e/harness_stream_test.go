package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/e2e/guarantee"
	"github.com/noderoll/noderoll/schemas"
)

const (
	eventStream = "NODEROLL_EVENTS"
	// replayHeader marks an event that a test sent again.
	replayHeader = "Test-Replay"
)

// broker is the NATS that a test has started for the services.
type broker struct {
	url     string
	servers []*Server
}

// storedEvents returns the stream's incarnation, and its messages as a new subscriber would get them.
func storedEvents(ctx context.Context, conn *nats.Conn) (id string, messages []jetstream.Msg, err error) {
	// A request that a server has lost must not use up the whole of the caller's time.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	js, err := jetstream.New(conn)
	if err != nil {
		return "", nil, err
	}
	stream, err := js.Stream(ctx, eventStream)
	if err != nil {
		return "", nil, err
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: time.Minute, Replicas: 1, MemoryStorage: true})
	if err != nil {
		return "", nil, err
	}
	if stored := int(stream.CachedInfo().State.Msgs); stored > 0 {
		batch, err := consumer.Fetch(stored, jetstream.FetchMaxWait(5*time.Second))
		if err != nil {
			return "", nil, err
		}
		for message := range batch.Messages() {
			messages = append(messages, message)
		}
		if len(messages) < stored {
			return "", nil, errors.Join(batch.Error(), fmt.Errorf("got %d of %d messages", len(messages), stored))
		}
	}
	return stream.CachedInfo().Config.Metadata["noderoll.io/incarnation"], messages, nil
}

// readStream fills in the stream's incarnation and its lifecycle events. One that was never made is empty.
func readStream(ctx context.Context, conn *nats.Conn, stream *guarantee.Stream) error {
	id, messages, err := storedEvents(ctx, conn)
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	stream.ID, stream.Events = id, nil
	for _, message := range messages {
		var e event.Event
		var data schemas.Transition
		if err := errors.Join(e.UnmarshalJSON(message.Data()), e.DataAs(&data)); err != nil {
			return fmt.Errorf("the message on %s: %w", message.Subject(), err)
		}
		if data.UID != "" && message.Headers().Get(replayHeader) == "" {
			stream.Events = append(stream.Events, guarantee.Event{ID: e.ID(), Type: e.Type(), Record: types.UID(data.UID), Sequence: int(data.Sequence)})
		}
	}
	return nil
}

// awaitPublished waits until the stream bears guarantee 7 out for every transition so far, and returns it.
func (h *Harness) awaitPublished(ctx context.Context, conn *nats.Conn, unattended bool) (*guarantee.Stream, error) {
	history, err := h.Guarantees.History(ctx)
	if err != nil {
		return nil, err
	}
	stream := &guarantee.Stream{AsOf: history.Changes[len(history.Changes)-1].Revision, Unattended: unattended}
	check := func() error {
		if err := readStream(ctx, conn, stream); err != nil {
			return fmt.Errorf("read the stream: %w", err)
		}
		history, err := h.Guarantees.History(ctx)
		if err != nil {
			return err
		}
		history.Stream = stream
		var broken []error
		for _, violation := range guarantee.Published(history) {
			broken = append(broken, errors.New(violation.String()))
		}
		return errors.Join(broken...)
	}
	for last := check(); last != nil; {
		time.Sleep(500 * time.Millisecond)
		err := check()
		if err != nil && ctx.Err() != nil {
			return nil, last
		}
		last = err
	}
	return stream, nil
}

// ExpectPublished is the audit of the stream, for a test that wants it early or wants the stream.
func (h *Harness) ExpectPublished(conn *nats.Conn) *guarantee.Stream {
	h.t.Helper()
	stream, err := h.awaitPublished(h.Context(), conn, false)
	h.Must(err)
	return stream
}

// auditStream checks guarantee 7 against the test's own broker, once, when the test has ended and its servers still run.
func (h *Harness) auditStream() {
	broker := h.broker
	h.broker = nil
	if broker == nil || len(h.planners) == 0 || h.t.Failed() || h.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), h.Patience)
	defer cancel()
	// The planner publishes what the other services could not.
	unattended := !slices.ContainsFunc(h.planners, func(planner *Server) bool { return planner.Err() == nil })
	for _, server := range broker.servers {
		if server.Process == nil || server.Err() != nil {
			server.launch()
		}
	}
	conn, err := nats.Connect(broker.url, nats.UserInfo("auditor", NATSPassword("auditor")),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))
	if err == nil {
		defer conn.Close()
		_, err = h.awaitPublished(ctx, conn, unattended)
	}
	if err != nil {
		h.t.Error(err)
	}
}
