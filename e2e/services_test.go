package e2e

import (
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestEventsMoveEveryNodeAcrossSeparateProcesses(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 4), sim.Deployment("web", 4), sim.MaxUnavailable("web", 1), sim.DaemonSet("agent"))
	services := h.StartServices()
	services.WaitLeading()
	rollout := h.NewRollout(2, h.Upgrade(0))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.Job("before")}
	// With live holders, run only applies the file and follows.
	h.Run(rollout).Expect(0, "4 completed")

	for node, upgrade := range h.NodeUpgrades() {
		if events := eventsOf(upgrade.Status.History); !slices.Equal(events, plainPassage) {
			t.Errorf("%s went through %v", node, events)
		}
		for _, entry := range upgrade.Status.History {
			if entry.By != "planner" && entry.Via != v1alpha1.ViaEvent {
				t.Errorf("%s: the %s came to %s by %q", node, entry.By, entry.Event, entry.Via)
			}
		}
	}
	for _, service := range []*Server{services.Hookrunner, services.Drainer, services.Upgrader} {
		byEvent, _ := service.Metric("noderoll_claims_total", `via="Event"`)
		if byNet, found := service.Metric("noderoll_claims_total", `via="SafetyNet"`); !found || byNet != 0 || byEvent == 0 {
			t.Errorf("the %s took %v phases by event and %v by the safety net", service.Name, byEvent, byNet)
		}
	}

	local := h.NewRollout(1, h.Upgrade(0))
	local.Name = "local"
	local.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "here", Exec: &v1alpha1.ExecAction{Command: []string{"true"}}}}
	h.Run(local).Expect(2, "spec.hooks.preDrain[0]")
	for _, service := range services.All() {
		if code := service.Stop(); code != 0 {
			t.Errorf("the %s exited with %d on SIGTERM", service.Name, code)
		}
	}
}

func TestAPrestartHookCollectsAJobThatFinishedMeanwhile(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	services := h.StartServices()
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.Job("migrate", sim.Held())}
	h.Must(h.Client.Create(h.Context(), rollout))

	pod := h.WaitJobPod("migrate")
	services.Hookrunner.Stop()
	h.Must(h.FinishPod(h.Context(), pod, 0))
	h.Until("the Job is complete", func() bool {
		var jobs batchv1.JobList
		h.Must(h.Client.List(h.Context(), &jobs, client.InNamespace(JobsNamespace)))
		return len(jobs.Items) == 1 && jobs.Items[0].Status.CompletionTime != nil
	})
	services.Hookrunner.Start()

	status := h.WaitPhase("n", v1alpha1.PhaseCompleted).Status
	if prepared := status.History[slices.Index(plainPassage, "node.prepared")]; prepared.Via != v1alpha1.ViaResume {
		t.Errorf("the Job was collected by %q", prepared.Via)
	}
	if hook := status.Actions[0]; hook.Try != 1 || hook.State != v1alpha1.ActionSucceeded {
		t.Errorf("the hook's record is %+v", hook)
	}
	if !strings.Contains(services.Hookrunner.Log(), `"msg":"pre-start hook finished","service":"hookrunner","hook":"resume"`) {
		t.Error("the pre-start hook was not logged by name")
	}
}

func TestWithoutTheBrokerNodesFinishAndNoneStarts(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	services := h.StartServices()
	gate := sim.NewGate()
	h.Must(h.Client.Create(h.Context(), h.NewRollout(1, sim.Sequence(gate.Block(), h.Upgrade(0)))))

	h.WaitCall("upgrade", "n-0")
	h.WaitPhase("n-1", v1alpha1.PhasePending)
	services.NATS.Kill()
	h.WaitSays("n-1", v1alpha1.PhasePending, "BrokerDown")
	gate.Release()
	history := h.WaitPhase("n-0", v1alpha1.PhaseCompleted).Status.History
	if via := history[len(history)-1].Via; via != v1alpha1.ViaSafetyNet {
		t.Errorf("n-0 finished by %q", via)
	}
	h.ExpectCalled("upgrade", "n-0")

	services.NATS.Start()
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)
	h.WaitUpgrade("n-0", "has published everything", func(u *v1alpha1.NodeUpgrade) bool { return int(u.Status.Outbox.Published) == len(history) })
}
