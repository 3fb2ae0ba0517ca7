package e2e

import (
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/process"
	"github.com/noderoll/noderoll/e2e/sim"
)

func (h *Harness) ExpectNoJob(action string) {
	h.t.Helper()
	if jobs := h.Jobs(action); len(jobs) > 0 {
		h.t.Errorf("Job %s is still there", jobs[0].Name)
	}
}

func TestAStepThatWasGivenUpLeavesNoJobThatCouldStart(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	h.StartServices()
	h.Refuse(PodsOfAction("reboot"))
	rollout := rolloutOfOne("n-0", v1alpha1.Action{Name: "reboot", Timeout: "2s", Reboot: &v1alpha1.RebootAction{}})
	h.Run(rollout).Expect(1, "timeout of 2s", "never started")
	h.ExpectNoJob("reboot")
	// Nothing can be running, so this needs no force.
	h.Noderoll("release", "n-0").Expect(0, "It was released")

	// A script that has started is watched past its timeout, until a forced release.
	slow := h.Host("slow", sim.HoldScript)
	slow.Timeout = "6s"
	rollout = rolloutOfOne("n-1", slow)
	rollout.Name = "slow"
	h.Run(rollout).Expect(1, "may still be running")
	h.Noderoll("release", "n-1").Expect(0, "has seen it end")
	h.ExpectCordoned("n-1", true)
	h.Noderoll("release", "n-1", "--force").Expect(0, "It was released")
	h.ExpectNoJob("slow")
	h.ExpectCordoned("n-1", false)
}

func TestAnAbortCallsOffAHostHookThatHasNotStartedAndWaitsForOneThatHas(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	write := PodsOfAction("before")
	write.When += " && object.spec.nodeName == 'n-0'"
	h.Refuse(write)
	rollout := h.NewRollout(2, h.Upgrade(0))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.Host("before", sim.HoldScript)}
	run := h.StartRun(rollout)
	started := h.WaitJobPod("before")
	h.Until("both have a Job", func() bool { return len(h.Jobs("before")) == 2 })

	h.Noderoll("abort").Expect(0)
	h.WaitPhase("n-0", v1alpha1.PhaseSkipped)
	h.ExpectPhases(map[string]v1alpha1.Phase{"n-1": v1alpha1.PhasePreparing})
	h.Must(h.FinishPod(h.Context(), started, 0))
	run.Result().Expect(1, "2 skipped")
	h.ExpectNoJob("before")
}

func TestAJobStepOutlivesTheForegroundDeletionOfItsRollout(t *testing.T) {
	h := NewHarness(t, sim.Node("n"), sim.Node("spare"))
	// The garbage collector looks for new kinds only now and then, so wait until it knows these.
	h.Install()
	probe := h.NewRollout(1, sim.Fail())
	probe.Name = "probe"
	h.Must(h.Client.Create(h.Context(), probe))
	h.Must(h.Client.Delete(h.Context(), probe, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	h.Until("the garbage collector is at work", func() bool { return h.Client.Get(h.Context(), client.ObjectKeyFromObject(probe), probe) != nil })

	rollout := rolloutOfOne("n", h.Job("step", sim.Held()), h.Job("next"))
	run := h.StartRun(rollout)
	pod := h.WaitJobPod("step")
	h.Must(h.Client.Delete(h.Context(), rollout, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	h.WaitUpgrade("n", "has lost all that it owned", func(u *v1alpha1.NodeUpgrade) bool { return u.DeletionTimestamp != nil && len(u.Finalizers) == 1 })
	h.Must(h.FinishPod(h.Context(), pod, 0))
	run.Result().Expect(1, "was deleted")
	h.ExpectOrder(Enters("n", v1alpha1.PhaseCompleted))
	h.ExpectNoJob("step")
	h.ExpectCordoned("n", false)
}

func TestAJobThatOthersSuspendCountsAsInterrupted(t *testing.T) {
	h := NewHarness(t, sim.Node("n"), sim.Node("spare"))
	step := h.Job("step", sim.Held())
	step.Retries = 2
	run := h.StartRun(rolloutOfOne("n", step))
	h.WaitJobPod("step")
	job := &h.Jobs("step")[0]
	h.Edit(job, func() { job.Spec.Suspend = new(true) })
	run.Result().Expect(1, "suspended", "onInterrupt")
	h.ExpectNoJob("step")
	if status := h.NodeUpgrades()["n"].Status.Actions[0]; status.Try != 1 || status.Interruptions != 1 {
		t.Errorf("the step's record is %+v", status)
	}
}

func TestTimeoutsAndAbortsRunThroughErrors(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 3))
	h.StartServices()
	closed, err := process.ReservePort()
	h.Must(err)
	t.Cleanup(closed.Release)
	webhook := &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "down"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "down.example.com", ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + closed.Address())},
		Rules:       []admissionv1.RuleWithOperations{Write{Operation: admissionv1.Create, Group: "batch", Resource: "jobs"}.rule()},
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}}}
	h.Must(h.Client.Create(h.Context(), webhook))
	h.Until("the webhook is asked", func() bool { return h.Client.Create(h.Context(), sim.Job("probe")[0], client.DryRunAll) != nil })
	h.Refuse(Write{Operation: admissionv1.Update, Resource: "nodes", When: "object.metadata.name == 'n-2' && has(object.spec.unschedulable)"})
	start := func(name string, rollout *v1alpha1.NodeRollout) {
		rollout.Name, rollout.Spec.NodeSelector = name, *sim.HostSelector(rollout.Spec.NodeNames[0])
		h.Must(h.Client.Create(h.Context(), rollout))
	}

	step := h.Job("step")
	step.Timeout = "5s"
	start("step", rolloutOfOne("n-0", step))
	hook := rolloutOfOne("n-1")
	hook.Spec.Hooks.PreDrain = v1alpha1.Actions{h.Job("hook")}
	start("hook", hook)
	cordon := rolloutOfOne("n-2")
	cordon.Spec.Drain.Timeout = "2s"
	start("cordon", cordon)

	h.WaitSays("n-0", v1alpha1.PhaseFailed, "timeout of 5s", "down.example.com")
	h.Noderoll("release", "n-0").Expect(0, "It was released")
	h.WaitSays("n-1", v1alpha1.PhasePreparing, "down.example.com")
	h.Noderoll("abort", "hook").Expect(0)
	h.WaitPhase("n-1", v1alpha1.PhaseSkipped)
	h.WaitSays("n-2", v1alpha1.PhasePending, "Blocked", RefusedText)
}

func TestAnUntouchedNodeThatIsLostCostsNothing(t *testing.T) {
	h := NewHarness(t, sim.Node("draining"), sim.Node("staging", sim.NodeLabel("stage", "hold")), sim.Node("failed", sim.NodeLabel("stage", "fail")),
		sim.Job("batch", sim.PinnedTo("draining"), sim.Held()))
	h.StartServices()
	on := func(value string, action v1alpha1.Action) v1alpha1.Action {
		action.When = &v1alpha1.When{NodeSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"stage": value}}}
		return action
	}
	rollout := h.NewRollout(3, h.Upgrade(0))
	rollout.Spec.Strategy.MaxFailed = 1
	rollout.Spec.Drain.Rules = []v1alpha1.DrainRule{Rule("batch", v1alpha1.DrainWait)}
	rollout.Spec.Upgrade.Stage = v1alpha1.Actions{on("hold", h.Host("download", sim.HoldScript)), on("fail", h.Host("broken", sim.FailScript))}
	rollout.Spec.Hooks.OnBackout = v1alpha1.Actions{on("none", h.HTTP("selective", sim.Fail())), h.Host("on-host", "true"), h.HTTP("elsewhere", sim.Succeed())}
	h.Must(h.Client.Create(h.Context(), rollout))
	h.WaitSays("draining", v1alpha1.PhaseDraining, "PodFinishing")
	h.WaitJobPod("download")
	// Here the failure is seen before the deletion.
	h.WaitPhase("failed", v1alpha1.PhaseFailed)

	for _, node := range []string{"failed", "draining", "staging"} {
		h.DeleteNode(node)
		h.WaitSays(node, v1alpha1.PhaseSkipped, "NodeDeleted")
	}
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)
	h.ExpectCalled("elsewhere", "draining")
	h.ExpectNoJob("download")
}

func TestAStepForANodeThatWasReplacedNeverReachesTheNewOne(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	h.Refuse(PodsOfAction("patch"))
	run := h.StartRun(rolloutOfOne("n", h.Host("patch", "true")))
	h.Until("the step has its Job", func() bool { return len(h.Jobs("patch")) == 1 })
	h.DeleteNode("n")
	h.Must(h.Add(h.Context(), sim.Node("n")))
	result := run.Result().Expect(1, "Its Node was deleted", "noderoll release n")
	if strings.Contains(result.Stdout, "may still be running") {
		t.Error("it waits for a script that never started")
	}
	h.ExpectNoJob("patch")
}

func TestAJobThatCannotBeDeletedIsSuspendedSoThatItNeverStarts(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	h.Refuse(PodsOfAction("before"))
	liftDeletes := h.Refuse(Write{Operation: admissionv1.Delete, Group: "batch", Resource: "jobs"})
	rollout := rolloutOfOne("n")
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.Job("before")}
	run := h.StartRun(rollout)
	isSuspended := func(want bool) func() bool {
		return func() bool {
			jobs := h.Jobs("before")
			return len(jobs) == 1 && *jobs[0].Spec.Suspend == want
		}
	}
	h.Until("the hook's Job waits for its pod", isSuspended(false))
	h.Noderoll("abort").Expect(0)
	h.Until("it is suspended", isSuspended(true))
	liftDeletes()
	run.Result().Expect(1, "1 skipped")
	h.ExpectNoJob("before")
}

func TestAnAbortEndsAStagingActionThatARestartedUpgraderFinds(t *testing.T) {
	h := NewHarness(t, sim.Node("n"))
	services := h.StartServices()
	rollout := rolloutOfOne("n", h.Host("patch", "true"))
	rollout.Spec.Upgrade.Stage = v1alpha1.Actions{h.Job("download", sim.Held())}
	h.Must(h.Client.Create(h.Context(), rollout))
	h.WaitJobPod("download")
	services.Upgrader.Stop()
	h.Noderoll("abort").Expect(0)
	h.WaitUpgrade("n", "is asked to stop", func(u *v1alpha1.NodeUpgrade) bool { return u.Spec.Request != nil })
	services.Upgrader.Start()
	h.WaitPhase("n", v1alpha1.PhaseSkipped)
	h.ExpectNoJob("download")
}
