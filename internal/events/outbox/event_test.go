package outbox_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/events/bus/bustest"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

func decode(t *testing.T, text []byte) map[string]any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value.(map[string]any)
}

func schemaOf(t *testing.T, name schemas.Event) *jsonschema.Schema {
	t.Helper()
	text, err := schemas.Files.ReadFile("events/" + string(name) + ".json")
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("event.json", decode(t, text)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("event.json")
}

func TestEveryEventMatchesItsSchema(t *testing.T) {
	rollout := &api.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "uid"}}
	for _, record := range []lifecycle.Record{newNode(t), rollout} {
		events, progress := lifecycle.TableOf(record).Events(), record.GetProgress()
		progress.TraceParent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
		for _, name := range events {
			progress.History = append(progress.History, api.Transition{Event: string(name), Phase: api.PhaseFailed, By: "planner", Time: metav1.NowMicro()})
		}
		broker := bustest.New(t)
		flush(t, outbox.New(broker.Connect()), record)
		stored := broker.Stored()
		if len(stored) != len(events) {
			t.Fatalf("the stream has %d events, want %d", len(stored), len(events))
		}
		for i, name := range events {
			schema, e := schemaOf(t, name), decode(t, stored[i].Data)
			data := e["data"].(map[string]any)
			e["later"], data["later"] = "added", "added"
			if err := schema.Validate(e); err != nil || e["traceparent"] != progress.TraceParent {
				t.Errorf("%s: %v\n%s", name, err, stored[i].Data)
			}
			if schemaOf(t, events[(i+1)%len(events)]).Validate(e) == nil {
				t.Errorf("%s passes for another event", name)
			}
			if delete(data, "uid"); schema.Validate(e) == nil {
				t.Errorf("%s passes without a UID", name)
			}
		}
	}
}

func TestReadFindsTheRecord(t *testing.T) {
	rollout := &api.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "r", UID: "uid"}}
	rollout.Status.History = []api.Transition{{Event: string(schemas.RolloutStarted), By: "planner"}}
	for record, want := range map[lifecycle.Record]lifecycle.Record{
		newNode(t, schemas.NodeSelected): &api.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{Name: "r-worker.1"}},
		rollout:                          &api.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "r"}},
	} {
		_, e, err := outbox.Event(record, 1)
		if err != nil {
			t.Fatal(err)
		}
		body, err := json.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		got, err := outbox.Read(body)
		if diff := cmp.Diff(outbox.Notice{Record: want, Node: e.Subject(), UID: "uid", Sequence: 1}, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
}

func TestReadRefusesWhatNamesNoRecord(t *testing.T) {
	const envelope = `{"specversion":"1.0","id":"1","source":"/x","type":"x","datacontenttype":"application/json"`
	for _, body := range []string{
		"", "null", "{}", envelope + "}", envelope + `,"data":[]}`,
		envelope + `,"data":{"rollout":"r","uid":"u","sequence":0}}`, envelope + `,"data":{"uid":"u","sequence":1}}`,
	} {
		if notice, err := outbox.Read([]byte(body)); err == nil {
			t.Errorf("%s was read as %+v", body, notice)
		}
	}
}
