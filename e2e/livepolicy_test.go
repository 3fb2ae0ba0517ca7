package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

func TestPolicyIsReloadedAndABrokenEditLeavesTheLastGoodSet(t *testing.T) {
	h := NewHarness(t, sim.Node("n-0"), sim.Pod("pet"))
	const hold = v1alpha1.AnnotationPrefixHold + "test"
	h.Create(sim.Node("n-1", sim.NodeAnnotation(hold, "Not yet.")))
	services := h.StartServices()
	deny := func(condition string) string {
		return "package noderoll.node\n\ndeny contains \"There is a freeze.\" if " + condition + "\n"
	}
	// The built-in rules would block n-0 on its pod without a controller, so only this set lets it drain.
	policy := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: "rules", Labels: map[string]string{v1alpha1.LabelPolicy: "true"}},
		Data:       map[string]string{"pod.rego": "package noderoll.pod\n\nkeep contains \"It is a pet.\" if input.pod.name == \"pet\"\n", "node.rego": deny("input.nod")},
	}
	edit := func(rego string) { h.Edit(policy, func() { policy.Data["node.rego"] = rego }) }
	expectInvalid := func(service *Server, want float64) {
		h.Until(service.Name+" has read the policy", func() bool {
			invalid, found := service.Metric("noderoll_policy_invalid")
			return found && invalid == want
		})
	}
	h.Must(h.Client.Create(h.Context(), policy))
	expectInvalid(services.Planner, 1)
	edit(deny("true"))
	expectInvalid(services.Planner, 0)

	gate := sim.NewGate()
	rollout := h.NewRollout(2, h.Upgrade(0))
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{h.HTTP("before", gate.Block())}
	h.Must(h.Client.Create(h.Context(), rollout))
	h.WaitBlocked("n-0", "There is a freeze.")
	edit(deny("false"))
	h.WaitCall("before", "n-0")

	edit(deny("input.node.nmae"))
	h.Until("the rollout names the file and line", func() bool {
		return strings.Contains(h.WaitRollout("roll", v1alpha1.PhaseRolling).Status.Message, "rules/node.rego:3")
	})
	h.EditNode("n-1", func(node *corev1.Node) { delete(node.Annotations, hold) })
	services.Drainer.Stop()
	services.Drainer.Start()
	gate.Release()
	if history := h.WaitPhase("n-0", v1alpha1.PhaseCompleted).Status.History; len(history) != len(plainPassage) {
		t.Errorf("n-0 went through %v", eventsOf(history))
	}
	expectInvalid(services.Drainer, 1)
	h.WaitBlocked("n-1", "PolicyInvalid", "rules/node.rego:3")
	h.ExpectCalled("before", "n-0")

	edit(deny("false"))
	h.WaitRollout("roll", v1alpha1.PhaseCompleted)
}
