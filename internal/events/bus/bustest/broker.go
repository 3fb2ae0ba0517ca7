// Package bustest runs a real NATS server for tests, which can lose it and its data.
package bustest

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/noderoll/noderoll/internal/events/bus"
)

// Patience bounds every wait. It is only used up by a test that fails.
const Patience = 30 * time.Second

// Broker is an in-process server. It has no port that another test could take during a restart.
type Broker struct {
	t      *testing.T
	store  string
	server atomic.Pointer[server.Server]
}

// New starts a broker, which stops with the test.
func New(t *testing.T) *Broker {
	b := &Broker{t: t, store: t.TempDir()}
	b.Start()
	return b
}

// Start brings a stopped broker back, with the data that it had.
func (b *Broker) Start() {
	b.t.Helper()
	started, err := server.NewServer(&server.Options{JetStream: true, StoreDir: b.store, DontListen: true, NoSigs: true, NoLog: true})
	if err != nil {
		b.t.Fatal(err)
	}
	started.Start()
	b.t.Cleanup(started.Shutdown)
	if !started.ReadyForConnections(Patience) {
		b.t.Fatal("the broker did not start")
	}
	b.server.Store(started)
}

// Stop takes the broker away.
func (b *Broker) Stop() {
	stopped := b.server.Swap(nil)
	stopped.Shutdown()
	stopped.WaitForShutdown()
}

// Wipe restarts the broker without its data.
func (b *Broker) Wipe() {
	b.Stop()
	b.store = b.t.TempDir()
	b.Start()
}

// InProcessConn implements nats.InProcessConnProvider.
func (b *Broker) InProcessConn() (net.Conn, error) {
	if running := b.server.Load(); running != nil {
		return running.InProcessConn()
	}
	return nil, bus.ErrDown
}

// Connect returns a monitored Bus that is up, and that creates missing streams.
func (b *Broker) Connect() *bus.Bus {
	b.t.Helper()
	options := bus.Options{Replicas: 1, NATS: []nats.Option{nats.InProcessServer(b), nats.ReconnectWait(10 * time.Millisecond)}}
	connected, err := bus.Connect("test", options, slog.New(slog.DiscardHandler))
	if err != nil {
		b.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(b.t.Context())
	var monitor sync.WaitGroup
	monitor.Go(func() { connected.Monitor(ctx) })
	b.t.Cleanup(func() {
		cancel()
		monitor.Wait()
		connected.Close()
	})
	Await(b.t, "the bus is up", connected.Up)
	return connected
}

// JetStream returns an administrator's client, which does not survive a restart.
func (b *Broker) JetStream() jetstream.JetStream {
	b.t.Helper()
	conn, err := nats.Connect("", nats.InProcessServer(b), nats.NoReconnect())
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	if err != nil {
		b.t.Fatal(err)
	}
	return js
}

// Stored returns the whole event stream, in order.
func (b *Broker) Stored() []*jetstream.RawStreamMsg {
	b.t.Helper()
	stream, err := b.JetStream().Stream(b.t.Context(), bus.EventStream)
	if err != nil {
		b.t.Fatal(err)
	}
	var messages []*jetstream.RawStreamMsg
	for i := range stream.CachedInfo().State.LastSeq {
		message, err := stream.GetMsg(b.t.Context(), i+1)
		if err != nil {
			b.t.Fatal(err)
		}
		messages = append(messages, message)
	}
	return messages
}

// Await polls until a condition holds.
func Await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
