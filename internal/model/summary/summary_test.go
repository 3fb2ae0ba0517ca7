package summary

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

var start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func rollout(phase api.Phase) *api.NodeRollout {
	r := &api.NodeRollout{ObjectMeta: metav1.ObjectMeta{Name: "up", CreationTimestamp: metav1.NewTime(start)}}
	r.Status.Phase = phase
	return r
}

// node enters one phase a minute.
func node(name, reason, message string, phases ...api.Phase) *api.NodeUpgrade {
	u := &api.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{UID: types.UID(name)}, Spec: api.NodeUpgradeSpec{NodeName: name}}
	for i, phase := range phases {
		u.Status.Phase = phase
		u.Status.History = append(u.Status.History, api.Transition{Event: "node.moved", Phase: phase, Time: metav1.NewMicroTime(start.Add(time.Duration(i) * time.Minute))})
	}
	u.Status.Reason, u.Status.Message = reason, message
	return u
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func changed(u *api.NodeUpgrade) *api.NodeUpgrade {
	u.Status.HostChanged = true
	return u
}

func TestAnEstimateSaysWhatItLeavesOut(t *testing.T) {
	onBudget := node("e", "BudgetExhausted", "", api.PhasePreparing, api.PhaseDraining)
	onBudget.Status.Blockers = []api.Blocker{{Reason: lifecycle.ReasonBudget}}
	for name, test := range map[string]struct {
		change func(*Board)
		want   Estimate
	}{
		"all is well":    {func(*Board) {}, Estimate{Left: 3 * time.Minute}},
		"paused":         {func(b *Board) { b.Rollout.Spec.Paused = true }, Estimate{}},
		"halted":         {func(b *Board) { b.Rollout.Status.Phase = api.PhaseHalted }, Estimate{}},
		"a closed gate":  {func(b *Board) { b.Rollout.Status.Reason = "GateClosed" }, Estimate{}},
		"no one at work": {func(b *Board) { b.Absence.Services = lifecycle.Services }, Estimate{}},
		"a blocked node": {func(b *Board) { b.Set(node("d", "Blocked", "", api.PhasePending)) }, Estimate{2 * time.Minute, "without 1 held node"}},
		"a failed node keeps one of two slots": {
			func(b *Board) { b.Set(changed(node("e", "", "", api.PhaseFailed))) }, Estimate{6 * time.Minute, "without 1 failed node"},
		},
		"so does a drain that a budget holds": {func(b *Board) { b.Set(onBudget) }, Estimate{6 * time.Minute, "without 1 held node"}},
	} {
		board := NewBoard(rollout(api.PhaseRolling), node("a", "", "", api.PhasePreparing, api.PhaseDraining, api.PhaseCompleted),
			node("b", "", "", api.PhasePreparing), node("c", "NoSlot", "", api.PhasePending), node("d", "NoSlot", "", api.PhasePending))
		board.Rollout.Spec.Strategy.MaxUnavailable = new(intstr.FromInt32(2))
		test.change(board)
		if got := board.Estimate(start); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}

func TestOnlyCommandsThatWorkAreOffered(t *testing.T) {
	released := changed(node("a", "Released", "", api.PhaseFailed))
	released.Status.History[0].Event = "node.released"
	rollingBack := changed(node("a", "RollbackFailed", "", api.PhaseFailed))
	rollingBack.Status.Rollback = &api.Rollback{}
	for _, test := range []struct {
		rollout api.Phase
		node    *api.NodeUpgrade
		want    string
	}{
		{api.PhaseHalted, node("a", "ActionFailed", "", api.PhaseFailed), "logs retry release"},
		{api.PhaseFailed, node("a", "ActionFailed", "", api.PhaseFailed), "logs"},
		{api.PhaseAborted, changed(node("a", "ActionFailed", "", api.PhaseFailed)), "logs retry release"},
		{api.PhaseHalted, changed(node("a", "NodeDeleted", "", api.PhaseFailed)), "logs release"},
		{api.PhaseHalted, rollingBack, "logs rollback release"},
		{api.PhaseRolling, released, "logs"},
		{api.PhaseRolling, node("a", "AwaitingApproval", "", api.PhasePending), "approve"},
		{api.PhaseRolling, node("a", "PolicyDenied", "", api.PhasePending), "why"},
		{api.PhaseRolling, node("a", "NoSlot", "", api.PhasePending), ""},
	} {
		var verbs []string
		for _, command := range NewBoard(rollout(test.rollout)).Commands(test.node) {
			verbs = append(verbs, strings.TrimSuffix(strings.TrimPrefix(command, "noderoll "), " a --rollout up"))
		}
		if got := strings.Join(verbs, " "); got != test.want {
			t.Errorf("%s in a rollout that is %s: got %q, want %q", test.node.Status.Reason, test.rollout, got, test.want)
		}
	}
}

func TestWhatIsOutOfServiceComesFirst(t *testing.T) {
	board := NewBoard(rollout(api.PhaseHalted), node("a", "", "The hook failed.", api.PhaseFailed), changed(node("b", "", "The step failed.", api.PhaseFailed)),
		node("c", "AwaitingApproval", "", api.PhasePending), node("d", "AwaitingApproval", "", api.PhasePending), node("e", "NoSlot", "", api.PhasePending))
	var messages []string
	for _, need := range board.Needs() {
		messages = append(messages, need.Message)
	}
	expect(t, messages, "b failed: The step failed.", "a failed: The hook failed.", "Waiting for approval: c and d.")
	expect(t, []string{board.Failures()}, "Failed in mid-upgrade: b. Failed, and serving as before: a.")
}

func TestARollbackIsOfferedOnlyWhereThereIsSomethingToUndo(t *testing.T) {
	board := NewBoard(rollout(api.PhaseHalted), changed(node("a", "", "The step failed.", api.PhaseFailed)),
		changed(node("b", "NodeDeleted", "It is gone.", api.PhaseFailed)), node("c", "", "The hook failed.", api.PhaseFailed))
	board.Rollout.Spec.Upgrade.Kubeadm = &api.Kubeadm{}
	var messages []string
	for _, need := range board.Needs() {
		messages = append(messages, need.Message)
	}
	expect(t, messages, "a failed: The step failed. If it is a worker, `noderoll rollback a --rollout up` undoes its upgrade.",
		"b failed: It is gone.", "c failed: The hook failed.")
}

func TestAnOldRolloutNeedsAPersonOnlyForWhatIsOutOfService(t *testing.T) {
	board := NewBoard(rollout(api.PhaseFailed), node("a", "", "", api.PhaseFailed), changed(node("b", "", "", api.PhaseFailed)))
	for superseded, want := range map[bool]int{false: 2, true: 1} {
		if board.Superseded = superseded; len(board.Needs()) != want || board.Needs()[0].Node != "b" {
			t.Errorf("superseded %t: got %+v", superseded, board.Needs())
		}
	}
}
