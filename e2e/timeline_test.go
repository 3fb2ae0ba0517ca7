//go:build programs

package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/internal/testing/browser"
)

func TestProgramsTimelineFollowsARollout(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2), sim.LocalStatefulSet("db", []string{"n-0", "n-1"}), sim.MaxUnavailable("db", 1))
	h.Noderoll("ui").Expect(2, "has no rollouts")
	first, second := sim.NewGate(), sim.NewGate()
	rollout := h.NewRollout(2, sim.Sequence(first.Block().Except("n-1", second.Block()), h.Upgrade(0)))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "say", Exec: &v1alpha1.ExecAction{Command: []string{"echo", browser.Markup}}}}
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
	b := browser.New(t)
	b.Open(regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(ui.Output()))
	b.Await(".node.flight", "n-0", "Upgrading")
	b.Await(".node.waiting", "n-1", "default/db")
	b.Await(".budget", "default/db", "0 may go", "Reserved by n-0", "Holds up n-1")
	b.Click(".node.flight")
	b.Await("dialog[open] pre", browser.Markup)
	b.Press("Escape")

	h.Until("the watches have begun", func() bool { return probes.Load() >= 2 })
	listed, probed := lists.Load(), probes.Load()
	first.Release()
	b.Await(".node.completed", "n-0")
	b.Await(".node.flight", "n-1", "Upgrading")
	b.Await("#left", "about")
	h.Until("the feed has gone round again", func() bool { return probes.Load() >= probed+2 })
	if again := lists.Load() - listed; again != 0 {
		t.Errorf("ui listed %d times while it had watches", again)
	}

	gateway.Set(sim.Away)
	b.Await("#lost:not([hidden])", "The API server cannot be read")
	second.Release()
	run.Result().Expect(0, "2 completed")
	// From here on no service runs, and no broker.
	gateway.Set(sim.Healthy)
	b.Await("#lost[hidden]")
	b.Expect(`document.querySelector("#done").textContent`, "2 / 2")

	ui.Signal(syscall.SIGINT)
	if stderr := ui.Result().Expect(0).Stderr; stderr != "" {
		t.Errorf("ui complained: %s", stderr)
	}
	b.Await("#lost:not([hidden])", "noderoll ui does not answer")

	h.Noderoll("report").Expect(0, "Wrote roll.html")
	b.Open("file://" + filepath.Join(h.Dir, "roll.html"))
	b.Expect(`[...document.querySelectorAll(".node:first-child .track i")].map(bar => bar.dataset.phase)`,
		"Queued,Staging,Pending,Preparing,Draining,Upgrading,Restoring,Checking,Uncordoning,Settling,Completed")
	b.Click(".node")
	b.Await("dialog[open] pre", browser.Markup)
}
