// Package embedded runs services and their broker inside the CLI's own process.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/noderoll/noderoll/internal/events/bus"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/wake"
)

// Services is a running process with a broker that opens no port.
type Services struct {
	broker   *server.Server
	storeDir string
	cancel   context.CancelFunc
	done     chan struct{}
	// since is when the present term began its work, or nil between terms.
	since atomic.Pointer[time.Time]
}

// Start runs the services until Stop. It sets options.Bus itself.
func Start(options service.Options, definitions ...service.Definition) (*Services, error) {
	s := &Services{done: make(chan struct{})}
	if err := s.startBroker(); err != nil {
		s.stopBroker()
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	options.Bus = bus.Options{NATS: []nats.Option{nats.InProcessServer(s.broker)}, Replicas: 1}
	definitions = slices.Clone(definitions)
	definitions[0] = s.noteTerms(definitions[0])

	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	process, err := service.New(ctx, options, definitions...)
	if err != nil {
		s.cancel()
		s.stopBroker()
		return nil, err
	}
	go func() {
		defer close(s.done)
		if err := process.Run(ctx); err != nil {
			options.Log.Error("the services stopped", "error", err)
		}
	}()
	return s, nil
}

func (s *Services) startBroker() (err error) {
	// The API server is the record, so the stream need not outlive the process.
	if s.storeDir, err = os.MkdirTemp("", "noderoll-nats-"); err != nil {
		return err
	}
	s.broker, err = server.NewServer(&server.Options{JetStream: true, StoreDir: s.storeDir, DontListen: true, NoSigs: true, NoLog: true})
	if err != nil {
		return err
	}
	s.broker.Start()
	if !s.broker.ReadyForConnections(30*time.Second) || !s.broker.JetStreamEnabled() {
		return errors.New("it did not become ready; check that " + os.TempDir() + " has room")
	}
	return nil
}

func (s *Services) stopBroker() {
	if s.broker != nil {
		s.broker.Shutdown()
		s.broker.WaitForShutdown()
	}
	_ = os.RemoveAll(s.storeDir)
}

func (s *Services) noteTerms(definition service.Definition) service.Definition {
	setup := definition.Setup
	definition.Setup = func(ctx context.Context, term *service.Term) error {
		term.AddLoop(func(ctx context.Context) {
			s.since.Store(new(time.Now()))
			<-ctx.Done()
			s.since.Store(nil)
		})
		return setup(ctx, term)
	}
	return definition
}

// Working returns for how long the services have held their Leases and worked, or 0.
func (s *Services) Working() time.Duration {
	if since := s.since.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// Stop gives the services a limited time to hand back their Leases, and removes the broker's files.
func (s *Services) Stop(patience time.Duration) {
	s.cancel()
	_ = wake.Sleep(context.Background(), s.done, patience)
	s.stopBroker()
}
