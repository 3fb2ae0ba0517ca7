package live

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/wake"
)

// The rule's one reason lists the objects.
var listStores = []policy.Source{
	{Name: "config.rego", Text: "package noderoll.config\n" + `watch contains {"apiVersion": "example.com/v1", "kind": "Store"}`},
	{Name: "node.rego", Text: "package noderoll.node\n" + `deny contains json.marshal([s.metadata | some s in data.cluster["example.com"].Store])`},
}

func TestWatcher(t *testing.T) {
	const (
		version, list, watch = "/apis/example.com/v1", "/apis/example.com/v1/stores", "watch"
		served               = `{"resources": [{"name": "stores/status", "kind": "Store"}, {"name": "stores", "kind": "Store", "verbs": ["list", "watch"]}]}`
		forbidden            = "forbidden"
	)
	event := func(kind, name string) string {
		return fmt.Sprintf(`{"type": %q, "object": {"metadata": {"name": %q}}}`, kind, name)
	}
	var most []string
	for i := range maxObjects {
		most = append(most, fmt.Sprintf(`{"metadata": {"name": "%d"}}`, i))
	}
	for name, test := range map[string]struct {
		answers map[string]string
		want    string
	}{
		"changes, sorted and trimmed": {map[string]string{
			version: served, list: `{"metadata": {"continue": "2"}, "items": [{"metadata": {"name": "c"}}]}`,
			list + "2": `{"items": [{"metadata": {"name": "b", "managedFields": []}}]}`,
			watch:      event("BOOKMARK", "") + event("ADDED", "a") + event("DELETED", "c"),
		}, `[{"name":"a"},{"name":"b"}]`},
		"not installed": {nil, "[]"},
		"another version": {map[string]string{
			"/apis/example.com": `{"versions": [{"groupVersion": "example.com/v2", "version": "v2"}]}`, "/apis/example.com/v2": served,
		}, "serves as example.com/v2 instead"},
		"another spelling": {map[string]string{version: strings.ReplaceAll(served, "Store", "STORE")}, "spells STORE"},
		"only for listing": {map[string]string{version: strings.ReplaceAll(served, "watch", "get")}, "cannot list and watch"},
		"may not list":     {map[string]string{version: served, list: forbidden}, `add {apiGroup: "example.com", resources: [stores]} to policyWatch.`},
		"may not watch":    {map[string]string{version: served, list: "{}", watch: forbidden}, "to policyWatch."},
		"a failing watch":  {map[string]string{version: served, list: "{}", watch: `{"type": "ERROR", "object": {"message": "no webhook"}}`}, "no webhook"},
		"too many bytes": {map[string]string{
			version: served, list: `{"items": [{"spec": "` + strings.Repeat("x", maxObjectBytes) + `"}]}`,
		}, "past the limit"},
		"grows too large": {map[string]string{
			version: served, list: `{"items": [` + strings.Join(most, ",") + "]}", watch: event("ADDED", "last"),
		}, "past the limit of 10000 objects"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				key := r.URL.Path + r.FormValue("continue")
				if r.FormValue("watch") != "" {
					key = watch
				}
				switch answer := test.answers[key]; answer {
				case "":
					w.WriteHeader(http.StatusNotFound)
				case forbidden:
					w.WriteHeader(http.StatusForbidden)
				default:
					fmt.Fprint(w, answer)
					if key == watch {
						w.(http.Flusher).Flush()
						<-r.Context().Done()
					}
				}
			}))
			t.Cleanup(server.Close)
			c, err := kube.NewClient(&rest.Config{Host: server.URL})
			if err != nil {
				t.Fatal(err)
			}
			rules, err := policy.Compile(listStores)
			if err != nil {
				t.Fatal(err)
			}
			changed := wake.NewSignal()
			w := newWatcher(t.Context(), apiServer{c.Clientset.Discovery().RESTClient()}, slog.New(slog.DiscardHandler), changed.Raise)
			for {
				got := w.bind(rules).Node(t.Context(), input.NodeQuery{Node: input.Node{Ready: true}})
				if len(got) == 1 && strings.Contains(got[0].Message, test.want) {
					break
				}
				select {
				case <-changed:
				case <-time.After(30 * time.Second):
					t.Fatalf("want a reason that says %q, got %.300v", test.want, got)
				}
			}
			none, err := policy.Compile(nil)
			if err != nil {
				t.Fatal(err)
			}
			if w.bind(none) != none || len(w.kinds) > 0 {
				t.Error("a kind is still watched after it has left the policy")
			}
		})
	}
}
