//go:build programs

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/internal/timeline"
)

const plantedMarkup = `</script><!--<script><b class="planted">&amp;{{script}}</b><img class=planted src=planted.png>`

func TestProgramsTimelineFollowsARollout(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2), sim.LocalStatefulSet("db", []string{"n-0", "n-1"}), sim.MaxUnavailable("db", 1))
	h.Noderoll("ui").Expect(2, "has no rollouts")
	first, second := sim.NewGate(), sim.NewGate()
	rollout := h.NewRollout(2, sim.Sequence(first.Block().Except("n-1", second.Block()), h.Upgrade(0)))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "say", Exec: &v1alpha1.ExecAction{Command: []string{"echo", plantedMarkup}}}}
	run := h.StartRun(rollout)
	h.WaitCall("upgrade", "n-0")

	gateway, kubeconfig := h.Gateway(h.Kubeconfig)
	var lists, probes atomic.Int32
	gateway.Around = func(request *http.Request, pass func()) {
		switch filepath.Base(request.URL.Path) {
		case "nodeupgrades", "poddisruptionbudgets":
			lists.Add(1)
		case "roll":
			probes.Add(1)
		}
		pass()
	}
	ui := h.StartNoderoll("ui", "--kubeconfig", kubeconfig)
	ui.WaitOutput("Ctrl-C")
	b := newBrowser(t)
	b.open(regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(ui.Output()))
	b.await(".node.flight", "n-0", "Upgrading")
	b.await(".node.waiting", "n-1", "default/db")
	b.await(".budget", "default/db", "0 may go", "Reserved by n-0", "Holds up n-1")
	b.click(".node.flight")
	b.await("dialog[open] pre", plantedMarkup)
	b.press("Escape")

	h.Until("the watches have begun", func() bool { return probes.Load() >= 2 })
	listed, probed := lists.Load(), probes.Load()
	first.Release()
	b.await(".node.completed", "n-0")
	b.await(".node.flight", "n-1", "Upgrading")
	b.await("#left", "about")
	h.Until("the feed has gone round again", func() bool { return probes.Load() >= probed+2 })
	if again := lists.Load() - listed; again != 0 {
		t.Errorf("ui listed %d times while it had watches", again)
	}

	gateway.Set(sim.Away)
	b.await("#lost:not([hidden])", "The API server cannot be read")
	second.Release()
	run.Result().Expect(0, "2 completed")
	// From here on no service runs, and no broker.
	gateway.Set(sim.Healthy)
	b.await("#lost[hidden]")
	b.expect(`document.querySelector("#done").textContent`, "2 / 2")

	ui.Signal(syscall.SIGINT)
	if stderr := ui.Result().Expect(0).Stderr; stderr != "" {
		t.Errorf("ui complained: %s", stderr)
	}
	b.await("#lost:not([hidden])", "noderoll ui does not answer")

	h.Noderoll("report").Expect(0, "Wrote roll.html")
	b.open("file://" + filepath.Join(h.Dir, "roll.html"))
	b.expect(`[...document.querySelectorAll(".node:first-child .track i")].map(bar => bar.dataset.phase)`,
		"Queued,Staging,Pending,Preparing,Draining,Upgrading,Restoring,Checking,Uncordoning,Settling,Completed")
	b.click(".node")
	b.await("dialog[open] pre", plantedMarkup)
}

func TestProgramsTimelineKeepsMarkupAsText(t *testing.T) {
	t.Parallel()
	snapshot := fleetSnapshot(1)
	snapshot.Context, snapshot.Rollout.Status.Message, snapshot.Gaps = plantedMarkup, plantedMarkup, []string{plantedMarkup}
	node := snapshot.Upgrades[0]
	node.Spec.NodeName, node.Status.Message, node.Status.History[0].Message = plantedMarkup, plantedMarkup, plantedMarkup
	node.Status.Blockers = []v1alpha1.Blocker{{Message: plantedMarkup}}
	node.Status.Actions = []v1alpha1.ActionStatus{{Name: plantedMarkup, Message: plantedMarkup, Output: plantedMarkup}}
	server := httptest.NewServer(timeline.Handler(func() timeline.Snapshot { return snapshot }))
	t.Cleanup(server.Close)

	b := newBrowser(t)
	report := b.write(snapshot)
	for _, url := range []string{server.URL, report} {
		b.open(url)
		b.await(".node .name", plantedMarkup)
		b.click(".node")
		for _, place := range []string{"#source", "#message", "#budgets", ".why", "#opened", "#details h3 + p", "#details b", "#details pre", ".entry"} {
			b.await(place, plantedMarkup)
		}
		b.expect(`document.querySelectorAll(".planted").length`, "0")
	}
	if requests := slices.DeleteFunc(b.requests, func(url string) bool { return url == "data:," }); !slices.Equal(requests, []string{report}) {
		t.Errorf("the report asked for %q", requests)
	}
}

func TestProgramsTimelineOfAThousandNodes(t *testing.T) {
	t.Parallel()
	snapshot := fleetSnapshot(1000)
	snapshot.Upgrades[700].Status.Phase = v1alpha1.PhaseDraining
	snapshot.Upgrades[900].Status.Phase = v1alpha1.PhaseFailed
	b := newBrowser(t)
	b.open(b.write(snapshot))
	const names = `[...document.querySelectorAll(".node .name")].map(name => name.textContent)`
	b.expect(names+".length", "1000")
	b.expect(names+".slice(0, 3)", "node-0900,node-0700,node-0000")
	b.click("#groups .failed")
	b.expect(names, "node-0900")
	b.click("#groups .failed")

	// Past the two menus to the list, with the keyboard alone.
	b.press("/", "0", "4", "2", "Tab", "Tab", "Tab", "ArrowDown", "Enter")
	b.expect(names+".length", "11")
	b.await("dialog[open] h2", "node-0420")
	b.press("Escape")
	b.await(".node:focus", "node-0420")

	b.call("Emulation.setDeviceMetricsOverride", cdp{"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.expect("document.documentElement.scrollWidth <= 360", "true")
	b.expect(`document.querySelector(".track").clientWidth > 250`, "true")
}

// fleetSnapshot has nodes that went through one after another, a minute in each phase.
func fleetSnapshot(nodes int) timeline.Snapshot {
	began := metav1.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	s := timeline.Snapshot{Rollout: &v1alpha1.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "roll", UID: "roll", CreationTimestamp: began}}}
	for i := range nodes {
		name := fmt.Sprintf("node-%04d", i)
		node := &v1alpha1.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{UID: types.UID(name), CreationTimestamp: began}, Spec: v1alpha1.NodeUpgradeSpec{NodeName: name}}
		for step, phase := range []v1alpha1.Phase{v1alpha1.PhasePreparing, v1alpha1.PhaseDraining, v1alpha1.PhaseUpgrading, v1alpha1.PhaseCompleted} {
			s.Taken, node.Status.Phase = began.Add(time.Duration(i+step)*time.Minute), phase
			node.Status.History = append(node.Status.History, v1alpha1.Transition{Phase: phase, Time: metav1.NewMicroTime(s.Taken)})
		}
		s.Upgrades = append(s.Upgrades, node)
	}
	return s
}

// write returns the URL of a report.
func (b *browser) write(snapshot timeline.Snapshot) string {
	b.t.Helper()
	page, err := timeline.Report(snapshot)
	b.must(err)
	path := filepath.Join(b.t.TempDir(), "report.html")
	b.must(os.WriteFile(path, []byte(page), 0o600))
	return "file://" + path
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

func (b *browser) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// await waits until the first element that matches holds each text.
func (b *browser) await(selector string, texts ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(browserPatience); ; time.Sleep(100 * time.Millisecond) {
		got := b.eval(fmt.Sprintf("document.querySelector(%q)?.textContent", selector))
		if got != "undefined" && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got, text) }) {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s holds %q, want %q. The page says:\n%s", selector, got, texts, b.eval("document.body.innerText"))
		}
	}
}
