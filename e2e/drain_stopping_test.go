package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestAPodThatStopsWithinItsGracePeriodIsWaitedFor(t *testing.T) {
	const timeout = 3 * time.Second
	h := NewHarness(t, sim.Nodes("n", 2), sim.Deployment("slow", 1, sim.Prefers("n-0"), sim.StopAfter(2*timeout)), sim.Deployment("late", 1, sim.Prefers("n-0")))
	rollout := rolloutOfOne("n-0", h.HTTP("upgrade", sim.Succeed()))
	rollout.Spec.Drain = v1alpha1.Drain{
		Timeout: v1alpha1.Duration(timeout.String()), Rules: []v1alpha1.DrainRule{{PodSelector: sim.AppSelector("late"), Order: new(int32(1))}},
	}
	h.Run(rollout).Expect(0, "1 completed")
	h.ExpectNever(Enters("n-0", v1alpha1.PhaseReverting))
	h.ExpectOrder(Gone("slow", "n-0"), Evicted("late", "n-0"))
}

func TestAFinishedPodIsWaitedForWhileItTerminates(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2), sim.DaemonSet("storage"), sim.Deployment("db", 1, sim.Prefers("n-0"), sim.StopAfter(time.Hour)))
	pod := &h.Pods(sim.AppLabel, "db")[0]
	rollout := rolloutOfOne("n-0", h.HTTP("upgrade", sim.Succeed()))
	rollout.Spec.Drain.DaemonSets = v1alpha1.DaemonSetsEvict
	run := h.StartRun(rollout)
	h.WaitSays("n-0", v1alpha1.PhaseDraining, "shutting down")

	// As the kubelet does once the containers have stopped, and before it unmounts their volumes.
	h.Must(h.Client.Get(h.Context(), client.ObjectKeyFromObject(pod), pod))
	pod.Status.Phase = corev1.PodSucceeded
	h.Must(h.Client.Status().Update(h.Context(), pod))
	h.WaitSays("n-0", v1alpha1.PhaseDraining, "unmount")
	h.Must(h.Client.Delete(h.Context(), pod, client.GracePeriodSeconds(0)))
	run.Result().Expect(0, "1 completed")
	h.ExpectOrder(Gone("db", "n-0"), Evicted("storage", "n-0"))
}
