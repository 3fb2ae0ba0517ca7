package e2e

import (
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestEachHookSeesTheNodeAsPromised(t *testing.T) {
	h := NewHarness(t, sim.Node("n", sim.NodeLabel("roll", "yes")), sim.Node("spare"), sim.Deployment("web", 1, sim.Prefers("n")))
	type sight struct {
		Action          string
		Cordoned, Empty bool
	}
	var mu sync.Mutex
	var seen []sight
	look := func(name string) v1alpha1.Actions {
		return v1alpha1.Actions{h.HTTP(name, func(ctx context.Context, _ sim.Call) int {
			var node corev1.Node
			pods, err := h.PodsOn(ctx, "n")
			if err != nil || h.Client.Get(ctx, client.ObjectKey{Name: "n"}, &node) != nil {
				return http.StatusInternalServerError
			}
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, sight{name, node.Spec.Unschedulable, len(pods) == 0})
			return http.StatusOK
		})}
	}
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.NodeSelector.MatchLabels = map[string]string{"roll": "yes"}
	rollout.Spec.Hooks = v1alpha1.Hooks{
		PreRollout: look("pre-rollout"), PreDrain: look("pre-drain"), PostUpgrade: look("post-upgrade"),
		PostUncordon: look("post-uncordon"), OnBackout: look("on-backout"), PostRollout: look("post-rollout"),
	}
	rollout.Spec.Upgrade.Stage = look("stage")
	rollout.Spec.Upgrade.Steps = append(look("step"), rollout.Spec.Upgrade.Steps...)
	h.Run(rollout).Expect(0)

	mu.Lock()
	defer mu.Unlock()
	want := []sight{
		{"pre-rollout", false, false}, {"stage", false, false}, {"pre-drain", false, false}, {"step", true, true},
		{"post-upgrade", true, true}, {"post-uncordon", false, true}, {"post-rollout", false, true},
	}
	if diff := cmp.Diff(want, seen); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFailedPreDrainHookLeavesItsNodeUntouchedAndStopsTheRollout(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3), sim.Deployment("web", 1, sim.Prefers("n-0")))
	before, pod := h.Node("n-0"), h.Pods("app", "web")[0]
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.Job("migrate", sim.ExitCode(1))}
	h.Run(rollout).Expect(1, "n-0", "migrate", "exit status 1")

	h.WaitRollout("roll", v1alpha1.PhaseHalted)
	if events := eventsOf(h.WaitPhase("n-0", v1alpha1.PhaseFailed).Status.History); slices.Contains(events, "node.prepared") {
		t.Errorf("n-0 went on after its hook: %v", events)
	}
	if after := h.Node("n-0"); after.ResourceVersion != before.ResourceVersion {
		t.Errorf("the Node was written to:\n%s", cmp.Diff(before, after))
	}
	if after := h.Pods("app", "web")[0]; after.UID != pod.UID || after.DeletionTimestamp != nil {
		t.Error("its pod was evicted")
	}
	for node, upgrade := range h.NodeUpgrades() {
		if node != "n-0" && upgrade.Status.Attempt > 0 {
			t.Errorf("%s started after the failure", node)
		}
	}
}

func TestAFailedStepLeavesItsNodeCordonedAndHoldingItsSlot(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 4))
	rollout := h.NewRollout(2, h.Upgrade(0).Except("n-0", sim.Fail()))
	rollout.Spec.Strategy.MaxFailed = 1
	h.Run(rollout).Expect(1, "n-0", "500")

	h.ExpectPhases(map[string]v1alpha1.Phase{"n-0": v1alpha1.PhaseFailed, "n-3": v1alpha1.PhaseCompleted})
	h.ExpectCordoned("n-0", true)
	if h.When("n-3", "node.ready").Before(h.When("n-2", "node.completed")) {
		t.Error("the failed node's slot was given to another")
	}
	h.Run(rollout, "--again").Expect(2, "n-0")
}

func TestAStepThatChangesNothingIsNotConfirmed(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	rollout := h.NewRollout(1, sim.Succeed())
	rollout.Spec.Upgrade.ConfirmTimeout = "1s"
	h.Run(rollout).Expect(1, "the kubelet still reports "+h.OldVersion)
	h.ExpectCordoned("n", true)
}

func TestRetriesTimeoutsAndOnFailure(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	var polls atomic.Int32
	flaky := h.HTTP("flaky", func(context.Context, sim.Call) int {
		return []int{http.StatusBadGateway, http.StatusAccepted, http.StatusNoContent}[min(polls.Add(1), 3)-1]
	})
	flaky.Retries = 1
	tolerated := func(action v1alpha1.Action) v1alpha1.Action {
		action.Timeout, action.OnFailure = "1s", v1alpha1.OnFailureContinue
		return action
	}
	out := h.WriteFile("out", "")
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{
		flaky,
		tolerated(h.HTTP("slow-http", sim.NewGate().AskAgain())),
		tolerated(h.Job("slow-job", sim.Held())),
		tolerated(v1alpha1.Action{Name: "slow-exec", Exec: &v1alpha1.ExecAction{Command: []string{"sleep", "60"}}}),
		{Name: "values", Exec: &v1alpha1.ExecAction{
			Command: []string{"sh", "-c", `echo "$NODEROLL_NODE $NODEROLL_TO_VERSION $NODEROLL_NODES_IN_FLIGHT $TEXT" | tee "$0"`, out},
			Env:     map[string]string{"TEXT": "$(false) 'x"},
		}},
	}
	h.Run(rollout).Expect(0)

	if calls := h.Actions.Calls("/flaky"); len(calls) != 3 || calls[0].ID == calls[1].ID || calls[1].ID != calls[2].ID {
		t.Errorf("want a new id for the retry and the same one after a 202, got %+v", calls)
	}
	for _, status := range h.NodeUpgrades()["n"].Status.Actions {
		if strings.HasPrefix(status.Name, "slow") && (status.State != v1alpha1.ActionFailed || !strings.Contains(status.Message, "timeout of 1s")) {
			t.Errorf("%s did not time out: %+v", status.Name, status)
		}
	}
	written, err := os.ReadFile(out)
	h.Must(err)
	if want := "n " + h.Version + " n $(false) 'x\n"; string(written) != want {
		t.Errorf("the command saw %q, want %q", written, want)
	}
}

func TestAJobThatVanishesIsNotRunAgain(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	rollout := h.NewRollout(1, h.Upgrade(0))
	hook := h.Job("once", sim.Held())
	hook.Retries = 3
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{hook}
	run := h.StartRun(rollout)

	h.WaitJobPod("once")
	h.Must(h.Client.DeleteAllOf(h.Context(), &batchv1.Job{}, client.InNamespace(JobsNamespace), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	run.Result().Expect(1, "was deleted", "onInterrupt")
	if try := h.NodeUpgrades()["n"].Status.Actions[0].Try; try != 1 {
		t.Errorf("it was tried %d times", try)
	}
}
