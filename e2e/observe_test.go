package e2e

import (
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/schemas"
)

func TestARolloutSteeredFromTheCommandLineShowsInEventsAndTraces(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	traces := newCollector(t)
	h.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + traces.URL}
	services := h.StartServices()
	outside := h.Outside(services)
	rollout := h.gatedRollout()
	rollout.Spec.Hooks.PostRollout = v1alpha1.Actions{{Name: "sign-off", Await: &v1alpha1.AwaitAction{}}}
	h.Must(h.Client.Create(h.Context(), rollout))
	for _, node := range []string{"n-0", "n-1", "n-2"} {
		h.WaitBlocked(node, "AwaitingApproval")
	}
	follower := h.StartNoderoll("events", "roll", "--follow", "-o", "json")

	h.Noderoll("pause", "--reason", "an incident").Expect(0, "is paused")
	outside.Wait(schemas.RolloutPaused, "roll", "")
	h.Noderoll("approve", "n-0", "--reason", "CHG-7").Expect(0, "is approved")
	h.Noderoll("approve", "n-1").Expect(0, "is approved")
	h.Noderoll("approve", "n-2", "--reject").Expect(0, "is rejected")
	h.WaitPhase("n-2", v1alpha1.PhaseSkipped)
	h.WaitBlocked("n-0", "Paused", "an incident")
	h.WaitBlocked("n-1", "Paused")
	h.Noderoll("resume").Expect(0, "is resumed")
	for _, node := range []string{"n-0", "n-1"} {
		outside.Wait(schemas.NodeReady, "roll", node)
		h.Noderoll("approve", node).Expect(0, "Action ticket")
	}
	outside.Wait(schemas.RolloutFinishing, "roll", "")
	h.Noderoll("approve", "--rollout", "roll").Expect(0, "Action sign-off")
	outside.Wait(schemas.RolloutCompleted, "roll", "")
	h.Noderoll("events", "roll").Expect(0, "node.ready n-0 Asked for by", "CHG-7", "rollout.completed")

	printed := sets.New[string]()
	for line := range strings.Lines(follower.Result().Expect(0).Stdout) {
		e := outside.Read("events", []byte(line))
		printed.Insert(e.Type + " " + e.Subject)
	}
	h.Until("the events that were printed are those that were published", func() bool {
		published := sets.New[string]()
		for _, e := range outside.Heard() {
			published.Insert(e.Type + " " + e.Subject)
		}
		return published.Equal(printed)
	})
	h.Until("the Node has its Events", func() bool {
		var events corev1.EventList
		h.Must(h.Client.List(h.Context(), &events, client.MatchingFields{"involvedObject.uid": string(h.Node("n-0").UID)}))
		reasons := sets.New[string]()
		for _, event := range events.Items {
			reasons.Insert(event.Reason)
		}
		return reasons.HasAll("UpgradeStarted", "UpgradeCompleted")
	})

	// A service sends its last spans as it stops.
	for _, service := range services.All() {
		service.Stop()
	}
	seen := sets.New[string]()
	for _, node := range []string{"n-0", "n-1"} {
		want := map[string]sets.Set[string]{}
		for _, e := range append(slices.Clone(outside.Heard()), outside.Read("events", h.WaitCall("upgrade", node).Body)) {
			if e.Subject == node {
				_, rest, _ := strings.Cut(e.TraceParent, "-")
				id, _, _ := strings.Cut(rest, "-")
				want[id] = sets.New("noderoll-planner", "noderoll-hookrunner", "noderoll-drainer", "noderoll-upgrader")
				seen.Insert(id)
			}
		}
		if diff := cmp.Diff(want, traces.of(node)); diff != "" || len(want) != 1 {
			t.Errorf("the events of %s name the traces %v, and the services in each are (-want +got):\n%s", node, slices.Collect(maps.Keys(want)), diff)
		}
	}
	if len(seen) != 2 {
		t.Errorf("two nodes have the traces %v", sets.List(seen))
	}
}

// collector receives OTLP over HTTP.
type collector struct {
	*httptest.Server
	mu       sync.Mutex
	received []*tracepb.ResourceSpans
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		// TracesData has the wire format of the export request, and needs no gRPC.
		var data tracepb.TracesData
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // the sender was killed
		}
		if err := proto.Unmarshal(body, &data); err != nil || request.URL.Path != "/v1/traces" {
			t.Errorf("%s: %v", request.URL, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.received = append(c.received, data.GetResourceSpans()...)
	}))
	t.Cleanup(c.Close)
	return c
}

// of returns the services that have spans about a node, by trace.
func (c *collector) of(node string) map[string]sets.Set[string] {
	c.mu.Lock()
	defer c.mu.Unlock()
	services := map[string]sets.Set[string]{}
	for _, batch := range c.received {
		for _, scope := range batch.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if id := hex.EncodeToString(span.GetTraceId()); attributeOf(span.GetAttributes(), "k8s.node.name") == node {
					services[id] = services[id].Union(sets.New(attributeOf(batch.GetResource().GetAttributes(), "service.name")))
				}
			}
		}
	}
	return services
}

func attributeOf(attributes []*commonpb.KeyValue, key string) string {
	for _, attribute := range attributes {
		if attribute.GetKey() == key {
			return attribute.GetValue().GetStringValue()
		}
	}
	return ""
}
