package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Call is one request from an http action.
type Call struct {
	// Node is the event's subject.
	Node string          `json:"subject"`
	ID   string          `json:"id"`
	Type string          `json:"type"`
	Data json.RawMessage `json:"data"`

	Header http.Header `json:"-"`
	Body   []byte      `json:"-"`
	At     time.Time   `json:"-"`
	// FirstAt is when an event with this ID first arrived at this path.
	FirstAt time.Time `json:"-"`
}

// Handler answers a call with an HTTP status. Its context ends when the caller
// hangs up or the server closes.
type Handler func(ctx context.Context, call Call) int

// Actions is a loopback server for http actions to call.
type Actions struct {
	server *httptest.Server
	cancel context.CancelFunc

	mu       sync.Mutex
	handlers map[string]Handler
	calls    map[string][]Call
}

func NewActions() *Actions {
	ctx, cancel := context.WithCancel(context.Background())
	a := &Actions{cancel: cancel, handlers: map[string]Handler{}, calls: map[string][]Call{}}
	a.server = httptest.NewUnstartedServer(http.HandlerFunc(a.serve))
	a.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	a.server.Start()
	return a
}

// Close ends the calls in progress and stops the server.
func (a *Actions) Close() {
	a.cancel()
	a.server.Close()
}

// Handle serves a path such as "/upgrade", replacing its earlier handler, and
// returns the URL for the action.
func (a *Actions) Handle(path string, handler Handler) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.handlers[path] = handler
	return a.server.URL + path
}

// Calls returns the calls to a path so far, answered or not, oldest first.
func (a *Actions) Calls(path string) []Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls[path])
}

// Nodes returns the nodes that have called a path, in order of first call.
func (a *Actions) Nodes(path string) []string {
	var nodes []string
	for _, call := range a.Calls(path) {
		if !slices.Contains(nodes, call.Node) {
			nodes = append(nodes, call.Node)
		}
	}
	return nodes
}

func (a *Actions) serve(w http.ResponseWriter, r *http.Request) {
	call := Call{Header: r.Header, At: time.Now()}
	// net/http notices a caller hanging up only once the body is read to its end.
	body, err := io.ReadAll(r.Body)
	if err == nil {
		call.Body = body
		err = json.Unmarshal(body, &call)
	}
	if err != nil || r.Method != http.MethodPost || call.ID == "" {
		http.Error(w, "want a POST of a structured CloudEvent", http.StatusBadRequest)
		return
	}
	handler := a.record(r.URL.Path, &call)
	if handler == nil {
		http.NotFound(w, r)
		return
	}
	status := handler(r.Context(), call)
	w.WriteHeader(status)
	fmt.Fprintln(w, http.StatusText(status))
}

func (a *Actions) record(path string, call *Call) Handler {
	a.mu.Lock()
	defer a.mu.Unlock()
	call.FirstAt = call.At
	if i := slices.IndexFunc(a.calls[path], func(earlier Call) bool { return earlier.ID == call.ID }); i >= 0 {
		call.FirstAt = a.calls[path][i].At
	}
	a.calls[path] = append(a.calls[path], *call)
	return a.handlers[path]
}
