package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

var (
	plainRetry    = v1alpha1.Request{Type: v1alpha1.RequestRetry}
	plainRelease  = v1alpha1.Request{Type: v1alpha1.RequestRelease}
	plainRollback = v1alpha1.Request{Type: v1alpha1.RequestRollBack}
	forcedRelease = v1alpha1.Request{Type: v1alpha1.RequestRelease, Force: true}
)

// ask writes what `noderoll retry`, `rollback` and `release` do. They would also wait for the answer, which a fault may hold up.
func (c *chaos) ask(upgrade *v1alpha1.NodeUpgrade, request v1alpha1.Request) {
	c.tell(fmt.Sprintf("  %s (force: %t) of %s, which is %s: %s", request.Type, request.Force, upgrade.Name, upgrade.Status.Phase, upgrade.Status.Message))
	request.ID = rand.Text()
	asked := upgrade.DeepCopy()
	asked.Spec.Request = &request
	c.Must(client.IgnoreNotFound(c.Client.Patch(c.t.Context(), asked, client.MergeFrom(upgrade))))
}

func needsOperator(upgrade *v1alpha1.NodeUpgrade) bool {
	return upgrade.Status.Phase == v1alpha1.PhaseFailed && timesSeen(upgrade, "node.released") == 0
}

// operate does what an operator would about failed nodes. Each gets the remedy that the last fault chose. One that
// fails again, or whose retry is refused, is released, and so is one that was rolled back on request.
// Force comes only when the status says that a script may still run.
func (c *chaos) operate(upgrades []v1alpha1.NodeUpgrade) {
	for i := range upgrades {
		upgrade := &upgrades[i]
		if !needsOperator(upgrade) {
			continue
		}
		if !c.mayFail {
			c.t.Fatalf("%s failed: %s", upgrade.Name, upgrade.Status.Message)
		}
		request := upgrade.Spec.Request
		asked := request != nil && request.Type != v1alpha1.RequestBackOut
		stillRunning := slices.ContainsFunc(upgrade.Status.Blockers, func(b v1alpha1.Blocker) bool { return b.Reason == "ActionStillRunning" })
		switch {
		case !c.noticed[upgrade.UID]:
			// The remedy waits a round, so that the spec is mended first.
			c.noticed[upgrade.UID] = true
		case !asked:
			c.ask(upgrade, c.remedy)
		case request.ID == upgrade.Status.HandledRequest:
			c.ask(upgrade, plainRelease)
		case stillRunning && !request.Force:
			c.ask(upgrade, forcedRelease)
		}
	}
}

// expectCompletion sees every rollout to its end.
func (c *chaos) expectCompletion() {
	c.poll("every rollout has ended", func() error {
		rollouts, upgrades := c.allRollouts(), c.upgrades()
		c.operate(upgrades)
		for _, upgrade := range upgrades {
			phase := upgrade.Status.Phase
			if len(upgrade.Finalizers) > 0 || needsOperator(&upgrade) || !hasEnded(phase) {
				return fmt.Errorf("%s is %s: %s", upgrade.Name, phase, upgrade.Status.Message)
			}
			completed := func(r v1alpha1.NodeRollout) bool {
				return r.UID == upgrade.Spec.RolloutUID && r.Status.Phase == v1alpha1.PhaseCompleted
			}
			if phase == v1alpha1.PhaseSkipped && !c.lost[upgrade.Spec.NodeUID] && slices.ContainsFunc(rollouts, completed) {
				c.t.Fatalf("%s was skipped: %s", upgrade.Name, upgrade.Status.Message)
			}
		}
		for _, rollout := range rollouts {
			if !hasEnded(rollout.Status.Phase) || rollout.Status.Phase == v1alpha1.PhaseFailed && !c.mayFail {
				return fmt.Errorf("%s is %s: %s", rollout.Name, rollout.Status.Phase, rollout.Status.Message)
			}
		}
		return nil
	})
	c.tell("complete")
	c.ExpectUpgradedOnce("upgrade")
}

func hasEnded(phase v1alpha1.Phase) bool {
	return slices.Contains([]v1alpha1.Phase{v1alpha1.PhaseCompleted, v1alpha1.PhaseFailed, v1alpha1.PhaseSkipped, v1alpha1.PhaseAborted}, phase)
}

// expectNothingLeft allows only the Job of a failure, which keeps its log and goes with its record.
func (c *chaos) expectNothingLeft() {
	var nodes corev1.NodeList
	c.Must(c.Client.List(c.t.Context(), &nodes))
	for _, node := range nodes.Items {
		if node.Spec.Unschedulable || fenced(&node) {
			c.t.Errorf("%s is left cordoned or fenced: %+v", node.Name, node.Spec)
		}
	}
	var jobs batchv1.JobList
	c.Must(c.Client.List(c.t.Context(), &jobs))
	for _, job := range jobs.Items {
		failed := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == batchv1.JobFailed })
		if job.DeletionTimestamp == nil && (!failed || len(job.OwnerReferences) == 0) && c.recordExists(job.Labels[v1alpha1.LabelOwner]) {
			c.t.Errorf("Job %s is left: %+v", job.Name, job.Status)
		}
	}
}

// recordExists is false for a deleted record, whose Jobs the garbage collector takes if guarantee 5 holds.
func (c *chaos) recordExists(uid string) bool {
	return slices.ContainsFunc(c.upgrades(), func(u v1alpha1.NodeUpgrade) bool { return string(u.UID) == uid })
}
