package ledger

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// FuzzDecode requires an error that names the ConfigMap, or slots that survive being stored again.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"format":1,"slots":{"n":{"upgrade":"u","after":2,"reserves":{"a/b":1}}}}`, `{"format":1,"slots":{"n":null}}`, `{"slots":null}`, `{"format":2}`, "null", "{", "",
	} {
		f.Add(seed)
	}
	decode := func(text string) (Ledger, error) {
		return Decode(&corev1.ConfigMap{Data: map[string]string{key: text}})
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := decode(text)
		if err != nil {
			if !strings.Contains(err.Error(), Name) {
				t.Errorf("the error does not say where: %v", err)
			}
			return
		}
		if l.Format != format || l.Slots == nil || text != "" && !json.Valid([]byte(text)) {
			t.Fatalf("took %q as %+v", text, l)
		}
		stored, err := json.Marshal(l)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := decode(string(stored)); err != nil || !again.Slots.Equal(l.Slots) {
			t.Errorf("%+v reads back as %+v: %v", l, again, err)
		}
	})
}
