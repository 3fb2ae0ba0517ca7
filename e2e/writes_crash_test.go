package e2e

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// crasher kills a service just before, and on another occasion just after, each kind of write, effect and publish.
type crasher struct {
	h *Harness

	mu       sync.Mutex
	services map[string]*Server
	dead     map[string]bool
	points   map[string]bool
}

// at lets an effect happen, unless the service dies first. It reports whether the service still lives.
func (c *crasher) at(service, point string, effect func()) bool {
	c.mu.Lock()
	before, after := service+" before "+point, service+" after "+point
	if !c.dead[service] && c.points[after] {
		c.mu.Unlock()
		effect()
		return true
	}
	defer c.mu.Unlock()
	if c.dead[service] {
		return false
	}
	if c.points[before] {
		// Stopped, it cannot act on the answer.
		c.services[service].Signal(syscall.SIGSTOP)
		effect()
		c.points[after] = true
	}
	c.services[service].Kill()
	c.points[before], c.dead[service] = true, true
	return false
}

// until waits for something, and meanwhile starts each service that has died.
func (c *crasher) until(what string, holds func() bool) {
	c.h.t.Helper()
	c.h.Until(what, func() bool {
		c.mu.Lock()
		for service := range c.dead {
			c.h.ExpireLease(service)
			c.services[service].launch()
		}
		clear(c.dead)
		c.mu.Unlock()
		return holds()
	})
}

var (
	// What differs from one node or one moment to the next is no new point.
	particulars = regexp.MustCompile(`:"[^"]*"|\d+`)
	objectName  = regexp.MustCompile(`(/(?:pods|nodes|noderollouts|nodeupgrades|deployments)/)[^/]+|-[0-9a-f]{16}$`)
)

func pointOf(request *http.Request, body []byte) string {
	point := request.Method + " " + objectName.ReplaceAllString(request.URL.Path, "$1")
	var record v1alpha1.NodeUpgrade
	switch {
	case request.Method == http.MethodPatch && !strings.Contains(point, "noderoll.io"):
		return point + " " + string(particulars.ReplaceAll(body, nil))
	case request.Method == http.MethodPatch:
		return fmt.Sprint(point, bytes.Contains(body, []byte(v1alpha1.Finalizer)), bytes.Contains(body, []byte(`"request"`)))
	case !strings.HasSuffix(point, "/status") || json.Unmarshal(body, &record) != nil:
		return fmt.Sprint(point, " ", bytes.Contains(body, []byte(`"slots":{}`)))
	}
	status := &record.Status
	if len(status.Actions) > 0 {
		last := status.Actions[len(status.Actions)-1]
		point += fmt.Sprint(" ", last.Name, last.State)
	}
	return fmt.Sprint(point, " ", status.Phase, " ", status.Claim != nil, status.HostChanged, status.Drain != nil && status.Drain.Stays != nil,
		status.Changes.Cordoned, status.Changes.Fence, len(status.Changes.Surges))
}

func (c *crasher) interceptAPI(service string) (kubeconfig string) {
	gateway, kubeconfig := c.h.Gateway(c.h.ServiceKubeconfig(service))
	gateway.Around = func(request *http.Request, pass func()) {
		if path := request.URL.Path; request.Method == http.MethodGet || strings.Contains(path, "/leases") || strings.Contains(path, "/events") {
			pass()
			return
		}
		body, err := io.ReadAll(request.Body)
		if request.Body = io.NopCloser(bytes.NewReader(body)); err != nil || !c.at(service, pointOf(request, body), pass) {
			panic(http.ErrAbortHandler)
		}
	}
	return kubeconfig
}

// interceptNATS reads the client's side of the protocol, frame by frame.
func (c *crasher) interceptNATS(service, address string) (url string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.h.Must(err)
	c.h.t.Cleanup(func() { listener.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		for reader := bufio.NewReader(client); ; {
			frame, err := reader.ReadBytes('\n')
			words := strings.Fields(string(frame))
			if err != nil || len(words) == 0 {
				return
			}
			if strings.HasSuffix(words[0], "PUB") {
				size, _ := strconv.Atoi(words[len(words)-1])
				payload := make([]byte, size+len("\r\n"))
				if _, err := io.ReadFull(reader, payload); err != nil {
					return
				}
				frame = append(frame, payload...)
			}
			forward := func() { _, _ = server.Write(frame) }
			if words[0] != "HPUB" || !strings.HasPrefix(words[1], "noderoll.events.") {
				forward()
			} else if !c.at(service, "publishing "+strings.Join(strings.Split(words[1], ".")[2:4], "."), forward) {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func (c *crasher) interceptCall(service, name string, handler sim.Handler) v1alpha1.Action {
	return c.h.HTTP(name, func(ctx context.Context, call sim.Call) (status int) {
		status = http.StatusServiceUnavailable
		c.at(service, "calling "+name, func() { status = handler(ctx, call) })
		return status
	})
}

// This is the longest test. Its file sorts last, because parallel tests tend to start in reverse.
func TestEachServiceCrashesAroundEachWriteEffectAndPublish(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3), sim.DaemonSet("agent", sim.TolerateAll()), sim.Deployment("web", 1, sim.Prefers("n-0")), sim.MinAvailable("web", 1))
	h.Patience = 20 * time.Minute
	h.Install()
	broker, url := h.StartNATS()
	c := &crasher{h: h, services: map[string]*Server{}, dead: map[string]bool{}, points: map[string]bool{}}
	c.mu.Lock()
	for _, service := range serviceNames {
		c.services[service] = h.StartService(service, c.interceptNATS(service, strings.TrimPrefix(url, "nats://")), "--kubeconfig="+c.interceptAPI(service))
	}
	c.mu.Unlock()
	reaches := func(node string, phase v1alpha1.Phase) {
		t.Helper()
		c.until(node+" is "+string(phase), func() bool {
			upgrade := h.NodeUpgrades()[node]
			return upgrade != nil && upgrade.Status.Phase == phase && upgrade.Status.Reason != ""
		})
	}
	settles := func(name string, phase v1alpha1.Phase) {
		t.Helper()
		c.until(name+" is "+string(phase), func() bool {
			rollout := &v1alpha1.NodeRollout{}
			h.Must(h.Client.Get(t.Context(), client.ObjectKey{Name: name}, rollout))
			return rollout.Status.Phase == phase && int(rollout.Status.Outbox.Published) == len(rollout.Status.History)
		})
	}

	// A crash hides the points just behind it, which the later nodes then meet.
	rollout := h.NewRollout(1, nil)
	rollout.Spec.Drain = v1alpha1.Drain{DaemonSets: v1alpha1.DaemonSetsEvictAll, Rules: []v1alpha1.DrainRule{Rule("web", v1alpha1.DrainSurge)}}
	rollout.Spec.Hooks = v1alpha1.Hooks{PreDrain: v1alpha1.Actions{h.Job("before")}, PostUpgrade: v1alpha1.Actions{c.interceptCall("hookrunner", "check", sim.Succeed())}}
	step := h.Job("step")
	step.Job.OnNode = true
	rollout.Spec.Upgrade.Steps = v1alpha1.Actions{step, c.interceptCall("upgrader", "upgrade", h.Upgrade(0))}
	h.Must(h.Client.Create(h.Context(), rollout))
	settles("roll", v1alpha1.PhaseCompleted)
	for node, upgrade := range h.NodeUpgrades() {
		if events := eventsOf(upgrade.Status.History); !slices.Equal(events, plainPassage) {
			t.Errorf("%s went through %v", node, events)
		}
	}
	h.ExpectUpgradedOnce("upgrade")

	// One node fails after its host has changed, and is released. The other backs out of a drain.
	h.Create(sim.Job("batch", sim.PinnedTo("n-1"), sim.Held()))
	h.Until("the batch job has its node", func() bool { return slices.Contains(h.AppsOn("n-1"), "batch") })
	trouble := h.NewRollout(2, sim.Fail())
	trouble.Name, trouble.Spec.Target, trouble.Spec.NodeNames, trouble.Spec.Strategy.MaxFailed = "trouble", nil, []string{"n-1", "n-2"}, 1
	trouble.Spec.Drain.Rules = []v1alpha1.DrainRule{Rule("batch", v1alpha1.DrainWait), Rule("web", v1alpha1.DrainKeep)}
	h.Must(h.Client.Create(h.Context(), trouble))
	reaches("n-2", v1alpha1.PhaseFailed)
	reaches("n-1", v1alpha1.PhaseDraining)
	release := h.StartNoderoll("release", "n-2")
	c.until("n-2 is released", func() bool { return timesSeen(h.NodeUpgrades()["n-2"], "node.released") == 1 && release.Err() != nil })
	h.Noderoll("abort", "trouble").Expect(0)
	settles("trouble", v1alpha1.PhaseAborted)
	c.until("every record has let go of its node", func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(h.NodeUpgrades())), func(u *v1alpha1.NodeUpgrade) bool { return len(u.Finalizers) > 0 })
	})
	h.ExpectPublished((&Services{NATS: broker, NATSURL: url}).NATSAs("auditor"))
	if fewest := h.FewestReady("web"); fewest != 1 {
		t.Errorf("web was down to %d ready pods", fewest)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	points := strings.Join(slices.Sorted(maps.Keys(c.points)), "\n")
	for _, event := range plainPassage {
		if !strings.Contains(points, "after publishing "+event) {
			t.Errorf("no service crashed after publishing %s", event)
		}
	}
	t.Logf("%d crashes:\n%s", len(c.points), points)
}
