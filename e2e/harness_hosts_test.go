package e2e

import (
	"crypto/rand"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// Host is a host action. On a simulated node it succeeds, unless its script holds sim.HoldScript or sim.FailScript.
func (h *Harness) Host(name, script string) v1alpha1.Action {
	return v1alpha1.Action{Name: name, Host: &v1alpha1.HostAction{Script: script}}
}

// ScriptHosts has host answer every host script until the test ends. The cluster needs sim.Options.ScriptedHosts.
func (h *Harness) ScriptHosts(host sim.Host) {
	ended := make(chan error, 1)
	go func() { ended <- h.RunHosts(h.t.Context(), host) }()
	h.t.Cleanup(func() {
		if err := <-ended; err != nil {
			h.t.Errorf("the simulated hosts broke: %v", err)
		}
	})
}

// Jobs lists the Jobs of one action.
func (h *Harness) Jobs(action string) []batchv1.Job {
	h.t.Helper()
	var jobs batchv1.JobList
	h.Must(h.Client.List(h.t.Context(), &jobs, client.MatchingLabels{v1alpha1.LabelAction: action}))
	return jobs.Items
}

// Write is a kind of request that admission can refuse.
type Write struct {
	Operation admissionv1.OperationType
	// Resource may have a subresource, as in nodeupgrades/status.
	Group, Resource string
	// When, if set, is CEL that picks the requests to refuse.
	When string
}

// RefusedText is in every answer that Refuse causes.
const RefusedText = "refused by the test's policy"

// Refuse has an admission policy answer 403 to a kind of write. Both it and lift return once the API server has noticed.
func (h *Harness) Refuse(write Write) (lift func()) {
	h.t.Helper()
	name := "refuse-" + strings.ToLower(rand.Text()[:8])
	when := write.When
	if when == "" {
		when = "true"
	}
	// The policy also refuses a Secret of its own name, so that a dry run tells whether it is in force.
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{
			{RuleWithOperations: write.rule()},
			{ResourceNames: []string{name}, RuleWithOperations: Write{Operation: admissionv1.Create, Resource: "secrets"}.rule()},
		}},
		Validations: []admissionv1.Validation{{
			Expression: "request.resource.resource != 'secrets' && !(" + when + ")", Message: RefusedText, Reason: new(metav1.StatusReasonForbidden),
		}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: policy.ObjectMeta, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	inForce := func() bool {
		return h.Client.Create(h.t.Context(), &corev1.Secret{ObjectMeta: sim.Named(name)}, client.DryRunAll) != nil
	}
	h.Must(h.Add(h.Context(), sim.Objects{policy, binding}))
	h.Until("the refusal is in force", inForce)
	return func() {
		h.t.Helper()
		h.Must(h.Client.Delete(h.t.Context(), binding))
		h.Until("the refusal is lifted", func() bool { return !inForce() })
	}
}

func (w Write) rule() admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{w.Operation},
		Rule:       admissionv1.Rule{APIGroups: []string{w.Group}, APIVersions: []string{"*"}, Resources: []string{w.Resource}},
	}
}

// PodsOfAction is the write that an action's Job needs before it can start.
func PodsOfAction(name string) Write {
	return Write{Operation: admissionv1.Create, Resource: "pods", When: "object.metadata.?labels[?'" + v1alpha1.LabelAction + "'].orValue('') == '" + name + "'"}
}

// DeleteNode removes a Node. Its pods stay, as they do until the pod garbage collector comes round.
func (h *Harness) DeleteNode(name string) {
	h.t.Helper()
	h.Must(h.Client.Delete(h.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// Uncordon is someone else's `kubectl uncordon`.
func (h *Harness) Uncordon(name string) {
	h.t.Helper()
	h.EditNode(name, func(node *corev1.Node) { node.Spec.Unschedulable = false })
}
