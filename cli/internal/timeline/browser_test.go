//go:build programs

package timeline_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/timeline"
	"github.com/noderoll/noderoll/internal/testing/browser"
)

func TestProgramsTimelineKeepsMarkupAsText(t *testing.T) {
	t.Parallel()
	snapshot := fleetSnapshot(1)
	snapshot.Context, snapshot.Rollout.Status.Message, snapshot.Gaps = browser.Markup, browser.Markup, []string{browser.Markup}
	node := snapshot.Upgrades[0]
	node.Spec.NodeName, node.Status.Message, node.Status.History[0].Message = browser.Markup, browser.Markup, browser.Markup
	node.Status.Blockers = []v1alpha1.Blocker{{Message: browser.Markup}}
	node.Status.Actions = []v1alpha1.ActionStatus{{Name: browser.Markup, Message: browser.Markup, Output: browser.Markup}}
	server := httptest.NewServer(timeline.Handler(func() timeline.Snapshot { return snapshot }))
	t.Cleanup(server.Close)

	b := browser.New(t)
	report := writeReport(t, snapshot)
	for _, url := range []string{server.URL, report} {
		b.Open(url)
		b.Await(".node .name", browser.Markup)
		b.Click(".node")
		for _, place := range []string{"#source", "#message", "#budgets", ".why", "#opened", "#details h3 + p", "#details b", "#details pre", ".entry"} {
			b.Await(place, browser.Markup)
		}
		b.Expect(`document.querySelectorAll(".planted").length`, "0")
	}
	if requests := slices.DeleteFunc(b.Requests, func(url string) bool { return url == "data:," }); !slices.Equal(requests, []string{report}) {
		t.Errorf("the report asked for %q", requests)
	}
}

func TestProgramsTimelineOfAThousandNodes(t *testing.T) {
	t.Parallel()
	snapshot := fleetSnapshot(1000)
	snapshot.Upgrades[700].Status.Phase = v1alpha1.PhaseDraining
	snapshot.Upgrades[900].Status.Phase = v1alpha1.PhaseFailed
	b := browser.New(t)
	b.Open(writeReport(t, snapshot))
	const names = `[...document.querySelectorAll(".node .name")].map(name => name.textContent)`
	b.Expect(names+".length", "1000")
	b.Expect(names+".slice(0, 3)", "node-0900,node-0700,node-0000")
	b.Click("#groups .failed")
	b.Expect(names, "node-0900")
	b.Click("#groups .failed")

	// Past the two menus to the list, with the keyboard alone.
	b.Press("/", "0", "4", "2", "Tab", "Tab", "Tab", "ArrowDown", "Enter")
	b.Expect(names+".length", "11")
	b.Await("dialog[open] h2", "node-0420")
	b.Press("Escape")
	b.Await(".node:focus", "node-0420")

	b.Call("Emulation.setDeviceMetricsOverride", browser.Params{"width": 360, "height": 640, "deviceScaleFactor": 1, "mobile": false}, nil)
	b.Expect("document.documentElement.scrollWidth <= 360", "true")
	b.Expect(`document.querySelector(".track").clientWidth > 250`, "true")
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

// writeReport returns the URL of a report.
func writeReport(t *testing.T, snapshot timeline.Snapshot) string {
	t.Helper()
	page, err := timeline.Report(snapshot)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	return "file://" + path
}
