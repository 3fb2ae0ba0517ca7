package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/schemas"
)

var plainPassage = []string{
	"node.selected", "node.staged", "node.ready", "node.prepared", "node.drained",
	"node.upgraded", "node.restored", "node.checked", "node.uncordoned", "node.completed",
}

func eventsOf(history []v1alpha1.Transition) []string {
	var events []string
	for _, entry := range history {
		events = append(events, entry.Event)
	}
	return events
}

func timesSeen(upgrade *v1alpha1.NodeUpgrade, event string) int {
	return len(slices.DeleteFunc(eventsOf(upgrade.Status.History), func(seen string) bool { return seen != event }))
}

// When returns the time of a node's latest event of that name.
func (h *Harness) When(node, event string) time.Time {
	h.t.Helper()
	for _, entry := range slices.Backward(h.NodeUpgrades()[node].Status.History) {
		if entry.Event == event {
			return entry.Time.Time
		}
	}
	h.t.Fatalf("%s has no %s", node, event)
	return time.Time{}
}

func (h *Harness) ExpectPhases(want map[string]v1alpha1.Phase) {
	h.t.Helper()
	got := map[string]v1alpha1.Phase{}
	for node, upgrade := range h.NodeUpgrades() {
		if _, asked := want[node]; asked {
			got[node] = upgrade.Status.Phase
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		h.t.Errorf("phases (-want +got):\n%s", diff)
	}
}

func (h *Harness) ExpectCordoned(node string, want bool) {
	h.t.Helper()
	if got := h.Node(node).Spec.Unschedulable; got != want {
		h.t.Errorf("%s is cordoned: %t, want %t", node, got, want)
	}
}

// ExpectCalled checks which nodes an http action was called for, in any order.
func (h *Harness) ExpectCalled(action string, nodes ...string) {
	h.t.Helper()
	if got := slices.Sorted(slices.Values(h.Actions.Nodes("/" + action))); !slices.Equal(got, nodes) {
		h.t.Errorf("%s was called for %v, want %v", action, got, nodes)
	}
}

// WaitSays waits until a node is in the phase, with every text in its reason and message.
func (h *Harness) WaitSays(node string, phase v1alpha1.Phase, texts ...string) *v1alpha1.NodeUpgrade {
	h.t.Helper()
	return h.WaitUpgrade(node, "is "+string(phase)+" and says "+strings.Join(texts, " + "), func(u *v1alpha1.NodeUpgrade) bool {
		return u.Status.Phase == phase && says(u, texts)
	})
}

// WaitHeld is WaitSays for a node that has no slot, whether or not it was staged meanwhile.
func (h *Harness) WaitHeld(node string, texts ...string) *v1alpha1.NodeUpgrade {
	h.t.Helper()
	return h.WaitUpgrade(node, "waits and says "+strings.Join(texts, " + "), func(u *v1alpha1.NodeUpgrade) bool {
		return (u.Status.Phase == v1alpha1.PhaseQueued || u.Status.Phase == v1alpha1.PhasePending) && says(u, texts)
	})
}

func says(upgrade *v1alpha1.NodeUpgrade, texts []string) bool {
	said := upgrade.Status.Reason + ": " + upgrade.Status.Message
	return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) })
}

// ExpectUpgradedOnce requires an http action to have been tried once at most for each NodeUpgrade, and once more after each rollback.
// A try that is sent again keeps its id.
func (h *Harness) ExpectUpgradedOnce(action string) {
	h.t.Helper()
	ids, rolledBack := map[string]string{}, map[string][]int32{}
	for _, change := range h.Changes() {
		if upgrade, ok := change.Object.(*v1alpha1.NodeUpgrade); ok && upgrade.Status.Phase == v1alpha1.PhaseReverting && upgrade.Status.Rollback != nil {
			rolledBack[upgrade.Name] = append(rolledBack[upgrade.Name], upgrade.Status.Attempt)
		}
	}
	for _, call := range h.Actions.Calls("/" + action) {
		var data schemas.ActionData
		h.Must(json.Unmarshal(call.Data, &data))
		earlierRollbacks, _ := slices.BinarySearch(rolledBack[data.NodeUpgrade], data.Attempt)
		passage := fmt.Sprint(data.NodeUpgrade, " ", earlierRollbacks)
		if earlier := ids[passage]; earlier != "" && earlier != call.ID {
			h.t.Errorf("%s was upgraded twice", data.NodeUpgrade)
		}
		ids[passage] = call.ID
	}
}
