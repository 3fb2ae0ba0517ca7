package outbox_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/noderoll/noderoll/internal/events/outbox"
)

// FuzzRead requires that a notice can be looked up, and is the same when the event is passed on with other spacing.
func FuzzRead(f *testing.F) {
	const head = `{"specversion":"1.0","id":"u-1","source":"/noderoll/planner","type":"io.noderoll.node.ready.v1","datacontenttype":"application/json",`
	for _, seed := range []string{
		head + `"data":{"uid":"u","sequence":1,"rollout":"r","node":"n","nodeUpgrade":"r-n"}}`,
		head + `"time":"2030-01-05T10:00:00Z","traceparent":"x","data":{"uid":"u","sequence":2,"rollout":"r"}}`,
		head + `"data":{"uid":"u","sequence":-1,"rollout":"r"}}`, head + `"data_base64":"e30="}`,
		`{"data":{},"specversion":"0.3"}`, `{"specversion":"1.0","specversion":"0.3"}`, "{}", "null",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		notice, err := outbox.Read(body)
		if err != nil {
			return
		}
		if notice.Record.GetName() == "" || notice.UID == "" || notice.Sequence < 1 {
			t.Fatalf("accepted %+v", notice)
		}
		spaced, err := json.MarshalIndent(json.RawMessage(body), "", " ")
		if err != nil {
			t.Fatalf("accepted what is no JSON: %v", err)
		}
		again, err := outbox.Read(spaced)
		if diff := cmp.Diff(notice, again); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}
