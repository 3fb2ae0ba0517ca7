package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/schemas"
)

// One cluster takes the same story four ways, each on nodes of its own.
func TestEveryCommandWorksOverNATSAndHTTPInBothModes(t *testing.T) {
	h := NewHarness(t, sim.Nodes("a", 4), sim.Nodes("b", 4), sim.Nodes("c", 4), sim.Nodes("d", 4))
	outside := h.Outside(h.StartServices())
	h.Must(h.Client.Create(h.Context(), TemplateOf(h.gatedRollout())))
	h.permit("operator", schemas.Commands()...)
	scoped, plain := h.token("operator", "noderoll"), h.token("operator")
	const natsUser, httpUser = `calls itself "/tests"`, "system:serviceaccount:noderoll-system:operator"

	h.useEveryCommand(outside, "a", natsUser, func(name schemas.Command, data any) Heard { return outside.Send(structured(name, data)) })
	h.useEveryCommand(outside, "b", natsUser, func(name schemas.Command, data any) Heard { return outside.Send(binary(name, data)) })
	h.useEveryCommand(outside, "c", httpUser, func(name schemas.Command, data any) Heard { return outside.Post(scoped, structured(name, data)) })
	h.useEveryCommand(outside, "d", httpUser, func(name schemas.Command, data any) Heard { return outside.Post(plain, binary(name, data)) })
	h.ExpectCalled("upgrade", "a-0", "b-0", "c-0", "d-0")
}

// gatedRollout has each node wait for approval, and then at the await action "ticket".
func (h *Harness) gatedRollout() *v1alpha1.NodeRollout {
	rollout := h.NewRollout(2, h.Upgrade(0))
	rollout.Spec.Strategy.Approval, rollout.Spec.Strategy.MaxFailed = v1alpha1.ApprovalPerNode, 1
	rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{{Name: "ticket", Await: &v1alpha1.AwaitAction{}}}
	return rollout
}

func (h *Harness) useEveryCommand(outside *Outside, prefix, sender string, send func(schemas.Command, any) Heard) {
	good, failing, rejected, left := prefix+"-0", prefix+"-1", prefix+"-2", prefix+"-3"
	send(schemas.CommandHold, schemas.HoldCommand{Node: good, Reason: "a backup runs"}).Accepted()
	rollout := send(schemas.CommandStart, schemas.StartCommand{Template: "roll", Nodes: []string{good, failing, rejected, left}}).Accepted()
	for _, node := range []string{failing, rejected, left} {
		h.WaitBlocked(node, "AwaitingApproval")
	}
	h.WaitBlocked(good, "Held", "a backup runs")
	send(schemas.CommandApprove, schemas.ApprovalCommand{Rollout: rollout, Node: good, Reason: "CHG-1"}).Accepted()
	send(schemas.CommandReject, schemas.ApprovalCommand{Rollout: rollout, Node: rejected}).Accepted()
	h.WaitSays(rejected, v1alpha1.PhaseSkipped, "Rejected", sender)
	send(schemas.CommandApprove, schemas.ApprovalCommand{Rollout: rollout, Node: rejected}).Rejected("Refused", "was rejected")

	send(schemas.CommandPause, schemas.RolloutCommand{Rollout: rollout}).Accepted()
	outside.Wait(schemas.RolloutPaused, rollout, "")
	send(schemas.CommandApprove, schemas.ApprovalCommand{Rollout: rollout, Node: failing}).Accepted()
	send(schemas.CommandResume, schemas.RolloutCommand{Rollout: rollout}).Accepted()
	ready := outside.Wait(schemas.NodeReady, rollout, failing).Data
	send(schemas.CommandComplete, schemas.CompleteCommand{
		NodeUpgrade: ready.NodeUpgrade, Action: "ticket", Attempt: ready.Attempt, Failed: true, Reason: "no window",
	}).Accepted()
	h.WaitSays(failing, v1alpha1.PhaseFailed, "no window")

	if timesSeen(h.NodeUpgrades()[good], "node.ready") > 0 {
		h.t.Errorf("%s started while it was held", good)
	}
	send(schemas.CommandUnhold, schemas.HoldCommand{Node: good}).Accepted()
	ready = outside.Wait(schemas.NodeReady, rollout, good).Data
	if ready.Reason != "Approved" || !strings.Contains(ready.Message, sender) || !strings.Contains(ready.Message, "CHG-1") {
		h.t.Errorf("%s started with %s: %s", good, ready.Reason, ready.Message)
	}
	answer := schemas.CompleteCommand{NodeUpgrade: ready.NodeUpgrade, Action: "ticket", Attempt: ready.Attempt + 1}
	send(schemas.CommandComplete, answer).Rejected("Refused", "attempt")
	answer.Attempt = ready.Attempt
	send(schemas.CommandComplete, answer).Accepted()
	outside.Wait(schemas.NodeCompleted, rollout, good)

	send(schemas.CommandAbort, schemas.RolloutCommand{Rollout: rollout}).Accepted()
	outside.Wait(schemas.RolloutAborted, rollout, "")
	h.WaitSays(left, v1alpha1.PhaseSkipped, "Aborted")
}

func TestBadCommandsChangeNothingAndAHoldOutlivesThePlanner(t *testing.T) {
	h := NewHarness(t, sim.Nodes("n", 2))
	services := h.StartServices()
	outside := h.Outside(services)
	h.Guarantees.IgnoreKeys(v1alpha1.AnnotationPrefixHold)
	h.permit("scanner", schemas.CommandHold)
	token := h.token("scanner", "noderoll")
	hold := structured(schemas.CommandHold, schemas.HoldCommand{Node: "n-0", Reason: "forensics"})
	before := h.Node("n-0")

	for _, c := range []struct{ old, replacement, reason, text string }{
		{`{"data"`, `not JSON`, "Malformed", "no CloudEvent"},
		{`"1.0"`, `"0.3"`, "Malformed", "specversion"},
		{`"reason"`, `"script"`, "Malformed", `unknown field "script"`},
		{`"n-0"`, `"n-0 >"`, "Malformed", "data.node"},
		{"forensics", strings.Repeat("x", 70<<10), "TooLarge", "64 KiB"},
		{"node.hold", "node.drained", "UnknownCommand", "node.drained"},
		{"node.hold", "node.approve", "Forbidden", "node.approve"},
		{`"n-0"`, `"n-9"`, "NotFound", "n-9"},
	} {
		hold.ID += "x"
		id := hold.ID
		if c.replacement == "not JSON" {
			id = ""
		}
		edited := func() *nats.Msg {
			message := outside.Message(hold)
			message.Data = []byte(strings.Replace(string(message.Data), c.old, c.replacement, 1))
			return message
		}
		outside.SendRaw(id, edited()).Rejected(c.reason, c.text)
		outside.PostRaw(token, edited()).Rejected(c.reason, c.text)
	}
	for _, bad := range []string{"", "made-up", h.token("scanner", "another-service")} {
		outside.Post(bad, hold).Rejected("Unauthenticated", "token")
	}
	for _, name := range slices.DeleteFunc(schemas.Commands(), func(name schemas.Command) bool { return name == hold.Name }) {
		message := outside.Message(hold)
		message.Data = []byte(strings.Replace(string(message.Data), hold.Name.Type(), name.Type(), 1))
		outside.PostRaw(token, message).Rejected("Forbidden", "may not send "+string(name))
	}
	after := h.Node("n-0")
	if diff := cmp.Diff(before.Annotations, after.Annotations) + cmp.Diff(before.Spec, after.Spec); diff != "" {
		t.Errorf("rejected commands changed the node:\n%s", diff)
	}

	// A rejection does not use up the id, and a repeat must not bring a lifted hold back.
	outside.Post(token, hold).Accepted()
	outside.Send(structured(schemas.CommandUnhold, schemas.HoldCommand{Node: "n-0"})).Accepted()
	services.Planner.Stop()

	// The hold is last in a backlog that takes the planner longer than starting a node would.
	h.Must(h.Client.Create(h.Context(), h.NewRollout(2, h.Upgrade(0))))
	for range 100 {
		outside.Store(outside.Message(structured(schemas.CommandUnhold, schemas.HoldCommand{Node: "n-0"})))
	}
	outside.Store(outside.Message(hold))
	outside.Store(outside.Message(structured(schemas.CommandHold, schemas.HoldCommand{Node: "n-1", Reason: "sent meanwhile"})))
	services.Planner.Start()
	h.WaitPhase("n-0", v1alpha1.PhaseCompleted)
	outside.Send(hold).Duplicate()

	stranger := structured(schemas.CommandUnhold, schemas.HoldCommand{Node: "n-1"})
	stranger.Source = "/another"
	if answer := outside.Send(stranger); !strings.Contains(answer.Data.Message, "no hold from this source") {
		t.Errorf("another source was told: %s", answer.Data.Message)
	}
	h.WaitBlocked("n-1", "Held", "sent meanwhile")
	h.ExpectCalled("upgrade", "n-0")
}

// permit makes a ServiceAccount that may post these commands.
func (h *Harness) permit(account string, commands ...schemas.Command) {
	h.t.Helper()
	rule := rbacv1.PolicyRule{APIGroups: []string{"noderoll.io"}, Resources: []string{"commands"}, Verbs: []string{"send"}}
	for _, command := range commands {
		rule.ResourceNames = append(rule.ResourceNames, string(command))
	}
	ctx, named := h.Context(), metav1.ObjectMeta{Name: account}
	h.Must(h.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: SystemNamespace, Name: account}}))
	h.Must(h.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{rule}}))
	h.Must(h.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: account},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: SystemNamespace, Name: account}},
	}))
	h.Until(account+" has its rights", func() bool {
		return h.allows(ctx, account, authorizationv1.ResourceAttributes{Group: "noderoll.io", Resource: "commands", Verb: "send", Name: rule.ResourceNames[0]})
	})
}

func (h *Harness) token(account string, audiences ...string) string {
	h.t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	request, err := h.Clientset.CoreV1().ServiceAccounts(SystemNamespace).CreateToken(h.Context(), account, request, metav1.CreateOptions{})
	h.Must(err)
	return request.Status.Token
}
