package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/santhosh-tekuri/jsonschema/v6"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

// Outside is another system, which sends commands and hears events.
// Whatever it hears, and each Command that it sends, must match its JSON Schema.
type Outside struct {
	h        *Harness
	url      string
	conn     *nats.Conn
	events   *nats.Subscription
	heard    []Heard
	compiled map[string]*jsonschema.Schema
}

// Command is a well-formed command. Binary puts its attributes in headers.
type Command struct {
	Name       schemas.Command
	ID, Source string
	Data       any
	Binary     bool
}

// Heard is any event, with the fields that tests read.
type Heard struct {
	Type, Subject, TraceParent string
	Data                       struct {
		schemas.AnswerData
		NodeUpgrade string
		Attempt     int32
	}
	// Status is set in an answer over HTTP.
	Status int `json:"-"`
	h      *Harness
}

func structured(name schemas.Command, data any) Command {
	return Command{Name: name, ID: rand.Text(), Source: "/tests", Data: data}
}

func binary(name schemas.Command, data any) Command {
	command := structured(name, data)
	command.Binary = true
	return command
}

// Outside connects as the operator, once the planner has made the stream that takes commands.
func (h *Harness) Outside(services *Services) *Outside {
	h.t.Helper()
	streams, err := jetstream.New(services.NATSAs("noderoll-planner"))
	h.Must(err)
	h.Eventually("the command stream exists", func() error {
		_, err := streams.Stream(h.Context(), "NODEROLL_COMMANDS")
		return err
	})
	o := &Outside{h: h, url: services.EventsURL, conn: services.NATSAs("operator"), compiled: map[string]*jsonschema.Schema{}}
	o.events, err = o.conn.SubscribeSync("noderoll.events.>")
	h.Must(err)
	h.Must(o.conn.Flush())
	h.t.Cleanup(func() { o.Heard() })
	return o
}

// Read validates an event or a command against the schema of its type, and decodes it.
func (o *Outside) Read(folder string, body []byte) Heard {
	h := o.h
	h.t.Helper()
	heard := Heard{h: h}
	h.Must(json.Unmarshal(body, &heard))
	path := "../schemas/" + folder + "/" + strings.TrimSuffix(strings.TrimPrefix(heard.Type, "io.noderoll."), ".v1") + ".json"
	if o.compiled[path] == nil {
		schema, err := jsonschema.NewCompiler().Compile(path)
		h.Must(err)
		o.compiled[path] = schema
	}
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	h.Must(err)
	if err := o.compiled[path].Validate(instance); err != nil {
		h.t.Errorf("%s: %v", body, err)
	}
	return heard
}

// Heard returns every event so far.
func (o *Outside) Heard() []Heard {
	o.h.t.Helper()
	waiting, _, err := o.events.Pending()
	o.h.Must(err)
	for range waiting {
		message, err := o.events.NextMsg(o.h.Patience)
		o.h.Must(err)
		o.heard = append(o.heard, o.Read("events", message.Data))
	}
	return o.heard
}

// Wait returns the first event of that name about a rollout and a node, which is empty for the rollout's own.
func (o *Outside) Wait(name schemas.Event, rollout, node string) Heard {
	o.h.t.Helper()
	return o.waitFrom(0, name.Subject(rollout, node), func(e Heard) bool {
		return e.Type == name.Type() && e.Data.Rollout == rollout && e.Subject == node
	})
}

func (o *Outside) waitFrom(first int, what string, matches func(Heard) bool) (heard Heard) {
	o.h.t.Helper()
	o.h.Until(what+" is heard", func() bool {
		for _, heard = range o.Heard()[first:] {
			if matches(heard) {
				return true
			}
		}
		return false
	})
	return heard
}

// Message encodes a command for NATS. HTTP takes the same headers and body.
func (o *Outside) Message(c Command) *nats.Msg {
	o.h.t.Helper()
	message := nats.NewMsg(c.Name.Subject())
	var err error
	message.Data, err = json.Marshal(map[string]any{"specversion": "1.0", "type": c.Name.Type(), "id": c.ID, "source": c.Source, "data": c.Data})
	o.h.Must(err)
	o.Read("commands", message.Data)
	message.Header.Set("Content-Type", "application/cloudevents+json")
	if c.Binary {
		message.Header = nats.Header{
			"ce-specversion": {"1.0"}, "ce-type": {c.Name.Type()}, "ce-id": {c.ID}, "ce-source": {c.Source}, "Content-Type": {"application/json"},
		}
		message.Data, err = json.Marshal(c.Data)
		o.h.Must(err)
	}
	return message
}

// Store publishes a message, and waits only until the broker has it.
func (o *Outside) Store(message *nats.Msg) {
	o.h.t.Helper()
	streams, err := jetstream.New(o.conn)
	o.h.Must(err)
	_, err = streams.PublishMsg(o.h.Context(), message)
	o.h.Must(err)
}

// Send publishes a command, and returns its answer.
func (o *Outside) Send(c Command) Heard {
	o.h.t.Helper()
	return o.SendRaw(c.ID, o.Message(c))
}

// SendRaw publishes anything, and returns the answer that names id.
func (o *Outside) SendRaw(id string, message *nats.Msg) Heard {
	o.h.t.Helper()
	first := len(o.Heard())
	o.Store(message)
	return o.waitFrom(first, "the answer on "+message.Subject, func(e Heard) bool {
		return strings.HasPrefix(e.Type, "io.noderoll.command.") && e.Data.CommandID == id
	})
}

// Post sends a command to /events, and returns the response.
func (o *Outside) Post(token string, c Command) Heard {
	o.h.t.Helper()
	return o.PostRaw(token, o.Message(c))
}

func (o *Outside) PostRaw(token string, message *nats.Msg) Heard {
	h := o.h
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.Context(), http.MethodPost, o.url, bytes.NewReader(message.Data))
	h.Must(err)
	for key := range message.Header {
		request.Header.Set(key, message.Header.Get(key))
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	h.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	h.Must(err)
	answer := o.Read("events", body)
	answer.Status = response.StatusCode
	return answer
}

// Accepted requires a command that was carried out, and returns its rollout.
func (e Heard) Accepted() (rollout string) {
	e.h.t.Helper()
	if e.Type != schemas.CommandAccepted.Type() || e.Data.Reason != "" || e.Status != 0 && e.Status != http.StatusOK {
		e.h.t.Fatalf("got %d %s %+v", e.Status, e.Type, e.Data.AnswerData)
	}
	return e.Data.Rollout
}

// Duplicate requires a command that was accepted before, and returns its rollout.
func (e Heard) Duplicate() (rollout string) {
	e.h.t.Helper()
	if e.Type != schemas.CommandAccepted.Type() || e.Data.Reason != "Duplicate" {
		e.h.t.Errorf("got %s %+v, want a duplicate", e.Type, e.Data.AnswerData)
	}
	return e.Data.Rollout
}

// Rejected requires a reason, a text in the message, and over HTTP the reason's status.
func (e Heard) Rejected(reason, text string) {
	e.h.t.Helper()
	status := map[string]int{"Malformed": 400, "UnknownCommand": 400, "Unauthenticated": 401, "Forbidden": 403, "NotFound": 404, "TooLarge": 413, "Refused": 422}
	if e.Type != schemas.CommandRejected.Type() || e.Data.Reason != reason || !strings.Contains(e.Data.Message, text) || e.Status != 0 && e.Status != status[reason] {
		e.h.t.Errorf("got %d %s %+v, want %s with %q", e.Status, e.Type, e.Data.AnswerData, reason, text)
	}
}

// TemplateOf returns a template with the rollout's name and spec.
func TemplateOf(rollout *v1alpha1.NodeRollout) *v1alpha1.NodeRolloutTemplate {
	return &v1alpha1.NodeRolloutTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: rollout.Name}, Spec: v1alpha1.NodeRolloutTemplateSpec{NodeRolloutSpec: rollout.Spec},
	}
}

// WaitBlocked is WaitSays for a node that has not started, whether or not it has been staged yet.
func (h *Harness) WaitBlocked(node string, texts ...string) {
	h.t.Helper()
	h.WaitUpgrade(node, "waits and says "+strings.Join(texts, " + "), func(u *v1alpha1.NodeUpgrade) bool {
		said := u.Status.Reason + ": " + u.Status.Message
		return lifecycle.Waiting(u) && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) })
	})
}
