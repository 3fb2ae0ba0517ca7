package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/cloudevents/sdk-go/v2/event"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/e2e/guarantee"
	"github.com/noderoll/noderoll/e2e/toolchain"
	"github.com/noderoll/noderoll/schemas"
)

const (
	eventStream = "NODEROLL_EVENTS"
	// replayHeader marks an event that a test sent again.
	replayHeader = "Test-Replay"
)

// NATSCluster is three servers with the chart's configuration.
type NATSCluster struct {
	Servers []*Server
	URL     string
	h       *Harness
}

// NewNATSCluster starts nothing yet.
func (h *Harness) NewNATSCluster() *NATSCluster {
	h.t.Helper()
	path, err := toolchain.Tool(h.t.Context(), "nats-server")
	h.Must(err)
	config, env := h.natsConfig()
	env = append(env, "PASSWORD_NODEROLL_ROUTE=route")
	c := &NATSCluster{h: h}
	var urls []string
	for i := range 3 {
		name, clients, routes, monitor := fmt.Sprint("nats-", i), h.reservePort(), h.reservePort(), h.reservePort()
		env = append(env, fmt.Sprintf("ROUTE_%d='nats://route:route@%s'", i, routes.Address()))
		urls = append(urls, clients.Address())
		file := h.WriteFile(name+".conf", strings.NewReplacer(
			"http_port: 8222", "http: "+monitor.Address(), "port: 4222", "listen: "+clients.Address(), "port: 6222", "listen: "+routes.Address(),
			"/data", "$STORE",
		).Replace(config))
		c.Servers = append(c.Servers, &Server{Name: name, h: h, address: monitor.Address(), readyPath: "/healthz", command: func() *exec.Cmd {
			cmd := exec.Command(path, "--config="+file)
			cmd.Env = append([]string{"POD_NAME=" + name, "STORE='" + filepath.Join(h.Dir, name) + "'"}, env...)
			return cmd
		}})
	}
	c.URL = strings.Join(urls, ",")
	return c
}

// Start launches the servers that do not run, and does not wait for them.
func (c *NATSCluster) Start() {
	for _, server := range c.Servers {
		if server.Process == nil || server.Err() != nil {
			server.launch()
		}
	}
}

// Wipe kills servers, and removes their data.
func (c *NATSCluster) Wipe(servers ...*Server) {
	for _, server := range servers {
		server.Kill()
		c.h.Must(os.RemoveAll(filepath.Join(c.h.Dir, server.Name)))
	}
}

// LeaseHolder returns who holds a service's Lease, or "".
func (h *Harness) LeaseHolder(service string) string {
	h.t.Helper()
	var lease coordinationv1.Lease
	h.Must(client.IgnoreNotFound(h.Client.Get(h.t.Context(), client.ObjectKey{Namespace: SystemNamespace, Name: "noderoll-" + service}, &lease)))
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// ExpireLease spares the successor of a dead process its wait.
func (h *Harness) ExpireLease(service string) {
	h.t.Helper()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: "noderoll-" + service}}
	h.Must(client.IgnoreNotFound(h.Client.Delete(h.t.Context(), lease)))
}

// storedEvents returns the stream's incarnation, and its messages as a new subscriber would get them.
func (h *Harness) storedEvents(conn *nats.Conn) (id string, messages []jetstream.Msg, err error) {
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(3*time.Second))
	if err != nil {
		return "", nil, err
	}
	stream, err := js.Stream(h.t.Context(), eventStream)
	if err != nil {
		return "", nil, err
	}
	consumer, err := stream.CreateConsumer(h.t.Context(), jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, InactiveThreshold: time.Minute, Replicas: 1, MemoryStorage: true})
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

// ExpectPublished waits until the stream bears guarantee 7 out, and returns it.
func (h *Harness) ExpectPublished(conn *nats.Conn) (stream *guarantee.Stream) {
	h.t.Helper()
	h.Eventually("every transition is in the stream", func() error {
		id, messages, err := h.storedEvents(conn)
		if err != nil {
			return err
		}
		stream = &guarantee.Stream{ID: id}
		for _, message := range messages {
			var e event.Event
			var data schemas.Transition
			h.Must(errors.Join(e.UnmarshalJSON(message.Data()), e.DataAs(&data)))
			if data.UID != "" && message.Headers().Get(replayHeader) == "" {
				stream.Events = append(stream.Events, guarantee.Event{ID: e.ID(), Type: e.Type(), Record: types.UID(data.UID), Sequence: int(data.Sequence)})
			}
		}
		history, err := h.Guarantees.History(h.Context())
		h.Must(err)
		history.Stream = stream
		if violations := guarantee.Published(history); len(violations) > 0 {
			return fmt.Errorf("%v", violations)
		}
		return nil
	})
	return stream
}
