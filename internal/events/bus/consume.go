package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/noderoll/noderoll/internal/wake"
)

// Subscription describes a durable pull consumer.
type Subscription struct {
	Stream   string
	Durable  string
	Subjects []string
	// InOrder holds each message back until the one before it is acknowledged.
	InOrder bool
}

// Delivery is one message. Receiving it grants no lock: the same message may come again, to any consumer.
type Delivery struct {
	jetstream.Msg
	// StreamID is the incarnation of the stream that it came from, or "" if it was not published for that one.
	StreamID string
}

// Done acknowledges the message. A lost acknowledgement only brings a duplicate.
func (d Delivery) Done() { _ = d.Ack() }

// Consume hands over messages one at a time until ctx ends, through any loss of the broker or its data.
func (b *Bus) Consume(ctx context.Context, subscription Subscription, handle func(Delivery)) {
	changed := wake.NewSignal()
	defer b.OnChange(changed)()
	for failures := 0; ctx.Err() == nil; {
		if !b.Up() {
			_ = changed.Wait(ctx, nil, time.Second)
			continue
		}
		if err := b.consumeUntilChange(ctx, subscription, changed, handle); err != nil && ctx.Err() == nil {
			b.lastError.Store(&err)
			b.log.Warn("consuming failed; trying again", "consumer", subscription.Durable, "error", err)
			_ = changed.Wait(ctx, nil, wake.Backoff(failures, 2*time.Second))
			failures++
			continue
		}
		failures = 0
	}
}

func (b *Bus) consumeUntilChange(ctx context.Context, subscription Subscription, changed wake.Signal, handle func(Delivery)) error {
	stream, err := b.stream(ctx, subscription.Stream)
	if err != nil {
		return err
	}
	setup, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	config := jetstream.ConsumerConfig{
		Durable:        subscription.Durable,
		FilterSubjects: subscription.Subjects,
		AckPolicy:      jetstream.AckExplicitPolicy,
		AckWait:        10 * time.Second,
	}
	if subscription.InOrder {
		config.MaxAckPending = 1
	}
	consumer, err := stream.CreateOrUpdateConsumer(setup, config)
	if err != nil {
		return err
	}
	streamID := incarnation(stream)
	broken := make(chan error, 1)
	consuming, err := consumer.Consume(
		func(message jetstream.Msg) {
			delivery := Delivery{Msg: message}
			if message.Headers().Get(streamHeader) == streamID {
				delivery.StreamID = streamID
			}
			handle(delivery)
		},
		jetstream.PullMaxMessages(64),
		jetstream.PullExpiry(10*time.Second),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
			select {
			case broken <- err:
			default:
			}
		}),
	)
	if err != nil {
		return err
	}
	closed := consuming.Closed()
	defer func() {
		consuming.Stop()
		<-closed
	}()
	select {
	case err := <-broken:
		return err
	case <-closed:
		return errors.New("the consumer was closed")
	case <-changed:
	case <-ctx.Done():
	}
	return nil
}

// AwaitBacklog returns once a work queue no longer has any message that is in it now.
func (b *Bus) AwaitBacklog(ctx context.Context, subscription Subscription) error {
	for last := uint64(0); ; {
		stream, err := b.stream(ctx, subscription.Stream)
		if err != nil {
			return err
		}
		state := stream.CachedInfo().State
		if last == 0 {
			last = state.LastSeq
		}
		if state.Msgs == 0 || state.FirstSeq > last {
			return nil
		}
		if err := wake.Sleep(ctx, nil, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
