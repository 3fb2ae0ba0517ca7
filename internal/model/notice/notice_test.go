package notice_test

import (
	"fmt"
	"testing"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/notice"
)

func TestASinkIsOwedEachThingOnce(t *testing.T) {
	entry := func(event string, phase api.Phase) api.Transition { return api.Transition{Event: event, Phase: phase} }
	for name, c := range map[string]struct {
		history []api.Transition
		reason  string
		events  []string
		want    string
	}{
		"a node that goes well":  {history: []api.Transition{entry("node.ready", api.PhasePreparing), entry("node.completed", api.PhaseCompleted)}, want: "[]"},
		"unless it is asked for": {history: []api.Transition{entry("node.completed", api.PhaseCompleted)}, events: []string{"node.completed"}, want: "[node.completed]"},
		"a failure and its rollback": {
			history: []api.Transition{entry("node.failed", api.PhaseFailed), entry("node.backedout", api.PhaseFailed)}, want: "[node.failed node.failed]",
		},
		"a drain that is given up": {history: []api.Transition{entry("node.backedout", api.PhasePending)}, reason: lifecycle.ReasonBlocked, want: "[node.blocked]"},
		"an approval":              {history: []api.Transition{entry("node.staged", api.PhasePending)}, reason: "AwaitingApproval", want: "[node.awaiting]"},
		"a wait for its turn":      {history: []api.Transition{entry("node.staged", api.PhasePending)}, reason: "NoSlot", want: "[]"},
	} {
		upgrade, sink := &api.NodeUpgrade{}, &api.Sink{Name: "chat", Events: c.events}
		upgrade.Status.History, upgrade.Status.Phase = c.history, c.history[len(c.history)-1].Phase
		lifecycle.Say(upgrade, c.reason, "")
		var events []string
		for _, owed := range notice.Owed(upgrade, sink, notice.Mark{}, false) {
			events = append(events, string(owed.Event))
			upgrade.Annotations = map[string]string{api.AnnotationPrefixNotified + "chat": owed.Mark.String()}
		}
		if got := fmt.Sprint(events); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if again := notice.Owed(upgrade, sink, notice.MarkOf(upgrade, sink), false); len(again) > 0 {
			t.Errorf("%s: %s is owed again", name, again[0].Event)
		}
	}
}

func TestARolloutThatStandsStillForLongHasStalled(t *testing.T) {
	rollout := &api.NodeRollout{}
	rollout.Status.Phase, rollout.Status.Reason = api.PhaseRolling, "GateClosed"
	if owed := notice.Owed(rollout, &api.Sink{}, notice.Mark{}, true); len(owed) != 1 || owed[0].Event != "rollout.stalled" {
		t.Errorf("got %+v", owed)
	}
}
