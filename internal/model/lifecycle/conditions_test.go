package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

func trueConditions(record lifecycle.Record) []string {
	var kinds []string
	for _, condition := range record.GetProgress().Conditions {
		if condition.Status == metav1.ConditionTrue {
			kinds = append(kinds, condition.Type)
		}
	}
	return kinds
}

func TestExactlyOneConditionHolds(t *testing.T) {
	// One record throughout, so that each case must clear the one before.
	rollout := &api.NodeRollout{}
	for _, test := range []struct {
		phase        api.Phase
		reason, want string
	}{
		{"", "", api.ConditionReconciling},
		{"", lifecycle.ReasonRefused, api.ConditionStalled},
		{api.PhaseRolling, lifecycle.ReasonPolicyDenied, api.ConditionReconciling},
		{api.PhaseRolling, lifecycle.ReasonBlocked, api.ConditionStalled},
		{api.PhaseCompleted, "", api.ConditionReady},
		{api.PhaseHalted, "", api.ConditionStalled},
		{api.PhaseSkipped, lifecycle.ReasonBlocked, api.ConditionReady},
		{api.PhaseFailed, "", api.ConditionStalled},
		{api.PhaseAborted, "", api.ConditionStalled},
	} {
		rollout.Status.Phase = test.phase
		lifecycle.Say(rollout, test.reason, "Why.")
		if diff := cmp.Diff([]string{test.want}, trueConditions(rollout)); diff != "" || !lifecycle.Says(rollout, test.reason, "Why.") {
			t.Errorf("%+v:\n%s", test, diff)
		}
	}
}

func TestSummarizeTellsEveryBlocker(t *testing.T) {
	reason, message := lifecycle.Summarize([]api.Blocker{{Reason: "A", Message: "One"}, {Reason: "B", Message: "Two."}})
	if reason != "A" || message != "One. Two." {
		t.Errorf("got %q, %q", reason, message)
	}
}

func TestALongFailureKeepsItsWayOut(t *testing.T) {
	upgrade := &api.NodeUpgrade{Spec: api.NodeUpgradeSpec{NodeName: strings.Repeat("n", 253)}}
	upgrade.Status.Phase, upgrade.Status.HostChanged = api.PhaseUpgrading, true
	move := lifecycle.Fail(upgrade, "ActionFailed", strings.Repeat("output ", 1000))
	lifecycle.Say(upgrade, move.Reason, move.Message)
	if want := "`noderoll release " + upgrade.Spec.NodeName + "`."; !strings.HasSuffix(upgrade.Status.Message, want) {
		t.Errorf("the message is %q", upgrade.Status.Message)
	}
}
