package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestAWorkloadWithNoBudgetKeepsOneReplicaReady(t *testing.T) {
	slow := sim.StartAfter(2 * time.Second)
	h := NewHarness(t, sim.Nodes("n", 2), sim.Deployment("dns", 2, sim.OnePerNode(), slow), sim.LocalStatefulSet("db", []string{"n-0", "n-1"}, slow),
		sim.Deployment("together", 2, sim.Prefers("n-0"), slow), sim.Deployment("pinned", 2, sim.PinnedTo("n-1")))
	h.Must(h.Add(h.Context(), sim.Node("spare")))
	rollout := h.NewRollout(2, h.Upgrade(0))
	rollout.Spec.NodeNames = []string{"n-0", "n-1"}
	// A wait in vain, as for the pinned pair, would outlast the test.
	rollout.Spec.Drain.LastReplicaWait = "1h"

	h.Run(rollout).Expect(0, "2 completed")
	for _, app := range []string{"dns", "db", "together"} {
		if h.FewestReady(app) == 0 {
			t.Errorf("%s had no ready pod", app)
		}
	}
}

func TestARolloutStallsUntilItsWorkloadsHaveRecovered(t *testing.T) {
	// Each has one pod, which can run on one node alone.
	h := NewHarness(t, sim.Nodes("n", 4), sim.Deployment("scaled", 1, sim.PinnedTo("n-0")), sim.Deployment("deleted", 1, sim.PinnedTo("n-0")),
		sim.Deployment("mended", 1, sim.PinnedTo("n-1")), sim.Deployment("lost", 1, sim.PinnedTo("n-2")))
	services := h.StartServices()
	// A node that has lost the label by which they are pinned takes none of them back.
	relabel := func(name, value string) {
		node := h.Node(name)
		h.Edit(node, func() { node.Labels["kubernetes.io/hostname"] = value })
	}
	for _, name := range []string{"n-0", "n-1", "n-2"} {
		relabel(name, name+"-renamed")
	}
	rollout := h.NewRollout(1, h.Upgrade(0))
	rollout.Spec.Strategy.FirstNodes, rollout.Spec.Strategy.RecoveryTimeout = []string{"n-0", "n-1", "n-2"}, "1ms"
	h.Must(h.Client.Create(h.Context(), rollout))
	stalledOn := func(next string, names ...string) {
		t.Helper()
		h.Until("the rollout is Stalled on "+strings.Join(names, " and "), func() bool {
			now := &v1alpha1.NodeRollout{}
			h.Must(h.Client.Get(h.Context(), client.ObjectKeyFromObject(rollout), now))
			return meta.IsStatusConditionTrue(now.Status.Conditions, v1alpha1.ConditionStalled) && now.Status.Nodes.InFlight == 0 && len(now.Status.Unrecovered) == len(names) &&
				!slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(now.Status.Message, "Deployment default/"+name) })
		})
		h.expectCallCount("upgrade", next, 0)
	}

	stalledOn("n-1", "scaled", "deleted")
	for _, service := range []*Server{services.Planner, services.Drainer} {
		service.Stop()
		service.Start()
	}
	h.Scale("scaled", 0)
	stalledOn("n-1", "deleted")
	h.Must(h.Client.Delete(h.Context(), &appsv1.Deployment{ObjectMeta: sim.Named("deleted")}, client.PropagationPolicy(metav1.DeletePropagationBackground)))

	stalledOn("n-2", "mended")
	relabel("n-1", "n-1")
	stalledOn("n-3", "lost")
	h.Must(h.Client.Patch(h.Context(), rollout.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"spec":{"strategy":{"recoveryTimeout":null}}}`))))
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)

	rollout.ObjectMeta, rollout.Status, rollout.Spec.Strategy.RecoveryTimeout = metav1.ObjectMeta{Name: "roll"}, v1alpha1.NodeRolloutStatus{}, ""
	rollout.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeRollout"}
	h.Run(rollout).Expect(0, "Deployment default/lost was not back when the last node was done: 0 of 1 pods ready, since the drain of n-2")
}
