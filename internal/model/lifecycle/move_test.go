package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

var now = time.Date(2030, 1, 5, 10, 0, 0, 0, time.UTC)

func nodeIn(phase api.Phase) *api.NodeUpgrade {
	upgrade := &api.NodeUpgrade{}
	upgrade.Status.Phase = phase
	return upgrade
}

func changed(upgrade *api.NodeUpgrade) *api.NodeUpgrade {
	upgrade.Status.HostChanged = true
	return upgrade
}

func apply(t *testing.T, record lifecycle.Record, move lifecycle.Move) {
	t.Helper()
	if err := lifecycle.Apply(record, lifecycle.TableOf(record).Owner(lifecycle.PhaseOf(record)), move, now); err != nil {
		t.Fatal(err)
	}
}

func TestApplyRefuses(t *testing.T) {
	backOut := lifecycle.Move{Event: schemas.NodeBackingOut, Backout: &api.Backout{Then: api.PhasePending}}
	for name, test := range map[string]struct {
		node *api.NodeUpgrade
		by   lifecycle.Service
		move lifecycle.Move
		want string
	}{
		"another's phase":       {nodeIn(api.PhaseDraining), lifecycle.Planner, lifecycle.Move{Event: schemas.NodeDrained}, "may not leave"},
		"unknown phase":         {nodeIn("Future"), lifecycle.Planner, lifecycle.Move{Event: schemas.NodeSkipped}, "may not leave"},
		"another phase's event": {nodeIn(api.PhaseDraining), lifecycle.Drainer, lifecycle.Move{Event: schemas.NodeRestored}, "does not lead"},
		"wrong destination":     {nodeIn(api.PhaseDraining), lifecycle.Drainer, lifecycle.Move{Event: schemas.NodeDrained, To: api.PhaseCompleted}, "does not lead"},
		"after the end":         {nodeIn(api.PhaseCompleted), lifecycle.Planner, lifecycle.Move{Event: schemas.NodeReady}, "does not lead"},
		"backing out too late":  {changed(nodeIn(api.PhaseUpgrading)), lifecycle.Upgrader, backOut, "host has changed"},
		"failing too early":     {nodeIn(api.PhaseUpgrading), lifecycle.Upgrader, lifecycle.Move{Event: schemas.NodeFailed}, "must back out"},
		"no reason":             {nodeIn(api.PhaseDraining), lifecycle.Drainer, lifecycle.Move{Event: schemas.NodeBackingOut}, "without a reason"},
	} {
		t.Run(name, func(t *testing.T) {
			before := test.node.DeepCopy()
			if err := lifecycle.Apply(test.node, test.by, test.move, now); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
			if diff := cmp.Diff(before, test.node); diff != "" {
				t.Errorf("a refused move changed the record:\n%s", diff)
			}
		})
	}
}

func TestAnAttemptStartsAfresh(t *testing.T) {
	node := nodeIn(api.PhasePending)
	staged := api.ActionStatus{Point: api.PointStage}
	node.Status.Attempt, node.Status.Claim = 1, &api.Claim{Via: api.ViaEvent}
	node.Status.Actions = []api.ActionStatus{staged, {Point: api.PointPreDrain}}
	node.Status.Backout, node.Status.Blockers = &api.Backout{}, []api.Blocker{{}}
	apply(t, node, lifecycle.Move{Event: schemas.NodeReady})

	want := nodeIn(api.PhasePreparing).Status
	want.Attempt, want.Actions, want.Conditions = 2, []api.ActionStatus{staged}, node.Status.Conditions
	want.History = []api.Transition{{
		Event: "node.ready", Phase: api.PhasePreparing, Time: metav1.NewMicroTime(now), By: "planner", Via: api.ViaEvent, Attempt: 2,
	}}
	if diff := cmp.Diff(want, node.Status); diff != "" {
		t.Error(diff)
	}
}

func TestGiveUpFollowsHostChanged(t *testing.T) {
	for _, test := range []struct {
		node       *api.NodeUpgrade
		then, want api.Phase
		holdsSlot  bool
	}{
		{nodeIn(api.PhaseStaging), api.PhaseFailed, api.PhaseFailed, false},
		{nodeIn(api.PhaseStaging), api.PhaseSkipped, api.PhaseSkipped, false},
		{nodeIn(api.PhaseStaging), api.PhasePending, api.PhaseQueued, false},
		{nodeIn(api.PhasePreparing), api.PhaseFailed, api.PhaseReverting, true},
		{nodeIn(api.PhaseDraining), api.PhasePending, api.PhaseReverting, true},
		{nodeIn(api.PhaseUpgrading), api.PhaseSkipped, api.PhaseReverting, true},
		{changed(nodeIn(api.PhaseUpgrading)), api.PhaseSkipped, api.PhaseFailed, true},
		{changed(nodeIn(api.PhaseChecking)), api.PhasePending, api.PhaseFailed, true},
	} {
		from := test.node.Status.Phase
		apply(t, test.node, lifecycle.GiveUp(test.node, api.Backout{Reason: "Trouble", Then: test.then}))
		if got, holds := test.node.Status.Phase, lifecycle.HoldsSlot(test.node); got != test.want || holds != test.holdsSlot {
			t.Errorf("from %s, then %s: got %s and slot %t, want %s and %t", from, test.then, got, holds, test.want, test.holdsSlot)
		}
	}
}

func TestARequestToBackOutSurvivesAHandoverAndIsGrantedOnce(t *testing.T) {
	node := nodeIn(api.PhasePreparing)
	node.Spec.Request = &api.Request{ID: "1", Type: api.RequestBackOut, Reason: lifecycle.ReasonAborted}
	apply(t, node, lifecycle.Move{Event: schemas.NodePrepared})
	backout := lifecycle.BackoutAsked(node)
	if diff := cmp.Diff(&api.Backout{Reason: lifecycle.ReasonAborted, Then: api.PhaseSkipped}, backout); diff != "" {
		t.Fatal(diff)
	}
	if lifecycle.StopAsked(changed(node.DeepCopy())) {
		t.Error("a node whose host has changed was asked to stop")
	}
	apply(t, node, lifecycle.GiveUp(node, *backout))
	if request := lifecycle.OpenRequest(node); request != nil {
		t.Errorf("still open: %+v", request)
	}
}
