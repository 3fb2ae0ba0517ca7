package e2e

import (
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/sim"
)

// The faults in this file strike nodes and their steps, and not noderoll's own processes.

// inFlight returns a random record that matches and whose Node is still there. Other faults
// may keep any from matching, so after a few seconds it returns nil.
func (c *chaos) inFlight(matches func(*v1alpha1.NodeUpgrade) bool) (found *v1alpha1.NodeUpgrade) {
	limit := time.Now().Add(5 * time.Second)
	c.keepGoing(func() bool {
		fitting := slices.DeleteFunc(c.upgrades(), func(u v1alpha1.NodeUpgrade) bool { return c.lost[u.Spec.NodeUID] || !matches(&u) })
		if len(fitting) > 0 {
			found = &fitting[c.random.IntN(len(fitting))]
			c.tell(fmt.Sprintf("  %s, which is %s", found.Name, found.Status.Phase))
		}
		return found != nil || time.Now().After(limit)
	})
	return found
}

func cordonedByNoderoll(u *v1alpha1.NodeUpgrade) bool { return u.Status.Changes.Cordoned }

// editSpec leaves alone a rollout that has been deleted since.
func (c *chaos) editSpec(rollout *v1alpha1.NodeRollout, change func(*v1alpha1.NodeRolloutSpec)) {
	c.Must(client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var now v1alpha1.NodeRollout
		if err := c.Client.Get(c.t.Context(), client.ObjectKeyFromObject(rollout), &now); err != nil {
			return err
		}
		edited := now.DeepCopy()
		change(&edited.Spec)
		return c.Client.Patch(c.t.Context(), edited, client.MergeFrom(&now))
	})))
}

func (c *chaos) editDrainAndSteps() {
	c.editSpec(c.working(), func(spec *v1alpha1.NodeRolloutSpec) {
		spec.Drain.DaemonSets, spec.Upgrade.Steps[1] = pick(c, daemonSetModes...), c.step()
		spec.Drain.Rules = pick(c, nil, []v1alpha1.DrainRule{Rule("web", v1alpha1.DrainKeep)})
	})
}

// breakStep has the nodes that start next run a step that fails. It mends the spec once one has failed.
func (c *chaos) breakStep(broken v1alpha1.Action, remedy v1alpha1.Request) {
	rollout, failures, limit := c.working(), len(c.noticed), time.Now().Add(10*time.Second)
	c.mayFail, c.remedy, broken.Name = true, remedy, fmt.Sprint("broken-", len(c.story))
	c.editSpec(rollout, func(spec *v1alpha1.NodeRolloutSpec) { spec.Upgrade.Steps[1] = broken })
	// Unless a node takes the step along now, the next fault may keep all from starting until it is mended.
	c.inFlight(func(u *v1alpha1.NodeUpgrade) bool {
		return u.Status.Attempt > 0 && !hasEnded(u.Status.Phase) && u.Spec.Procedure.Upgrade.Steps[1].Name == broken.Name
	})
	c.cures = append(c.cures, cure{func() bool { return len(c.noticed) > failures || time.Now().After(limit) }, func() {
		c.editSpec(rollout, func(spec *v1alpha1.NodeRolloutSpec) { spec.Upgrade.Steps[1] = c.step() })
	}})
}

func (c *chaos) failingStep() v1alpha1.Action {
	step := pick(c, c.jobStep(sim.ExitCode(1)), c.Host("step", sim.FailScript))
	step.Retries = c.random.Int32N(2)
	return step
}

// hangingStep runs into its timeout, either before its pod has started or after.
func (c *chaos) hangingStep() v1alpha1.Action {
	step := pick(c, c.Host("step", sim.HoldScript), c.jobStep(sim.StartAfter(4*time.Second)), c.jobStep(sim.Held()))
	step.Timeout = "2s"
	return step
}

func (c *chaos) abortAndForceRelease() {
	upgrade := c.inFlight(func(u *v1alpha1.NodeUpgrade) bool {
		return u.Status.Phase == v1alpha1.PhaseUpgrading && u.Status.HostChanged
	})
	if upgrade == nil {
		return
	}
	c.mayFail = true
	rollout := &v1alpha1.NodeRollout{}
	rollout.Name = upgrade.Spec.Rollout
	c.annotate(rollout, v1alpha1.AnnotationAborted, `"chaos"`)
	c.ask(upgrade, forcedRelease)
}

// uncordon is someone's `kubectl uncordon`, after which a pod comes to the node, past any fence's taint.
func (c *chaos) uncordon() {
	upgrade := c.inFlight(func(u *v1alpha1.NodeUpgrade) bool {
		return u.Status.Phase == v1alpha1.PhaseUpgrading && cordonedByNoderoll(u)
	})
	if upgrade == nil {
		return
	}
	// A step whose pod starts just as it is called off counts as interrupted.
	c.mayFail = true
	c.Uncordon(upgrade.Spec.NodeName)
	c.Must(c.Add(c.t.Context(), sim.Deployment("guest", 1, sim.Prefers(upgrade.Spec.NodeName), func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: v1alpha1.TaintFence, Operator: corev1.TolerationOpExists}}
	})))
}

// loseNode deletes the Node of a record that matches, and returns its name or "".
func (c *chaos) loseNode(matches func(*v1alpha1.NodeUpgrade) bool) string {
	upgrade := c.inFlight(matches)
	if upgrade == nil {
		return ""
	}
	c.mayFail, c.lost[upgrade.Spec.NodeUID] = true, true
	c.DeleteNode(upgrade.Spec.NodeName)
	return upgrade.Spec.NodeName
}

// deleteNode spares the database's nodes, since to lose one for good would close its budget for good.
func (c *chaos) deleteNode() {
	unfinished := func(u *v1alpha1.NodeUpgrade) bool {
		return u.Status.Phase != v1alpha1.PhaseCompleted && u.Status.Phase != v1alpha1.PhaseSkipped
	}
	name := c.loseNode(func(u *v1alpha1.NodeUpgrade) bool {
		return unfinished(u) && !slices.Contains(databaseNodes, u.Spec.NodeName)
	})
	if name == "" {
		return
	}
	// The pod garbage collector does the same, but only after a minute.
	c.cureWithin(4, func() {
		pods, err := c.PodsOn(c.t.Context(), name)
		c.Must(err)
		for _, pod := range pods {
			c.Must(client.IgnoreNotFound(c.Client.Delete(c.t.Context(), &pod, client.GracePeriodSeconds(0))))
		}
	})
}

// replaceNode brings a new Node of the same name, which is in service and inherits the pods.
func (c *chaos) replaceNode() {
	if name := c.loseNode(cordonedByNoderoll); name != "" {
		c.cureWithin(1, func() { c.Must(c.Add(c.t.Context(), sim.Node(name))) })
	}
}

func (c *chaos) refuseWrite() {
	const byAService = "request.userInfo.username.startsWith('system:serviceaccount:" + SystemNamespace + ":')"
	group := v1alpha1.GroupVersion.Group
	write := pick(c, PodsOfAction("step"),
		Write{admissionv1.Create, "batch", "jobs", byAService},
		Write{admissionv1.Update, "batch", "jobs", byAService},
		Write{admissionv1.Delete, "batch", "jobs", byAService},
		Write{admissionv1.Update, "", "nodes", byAService},
		Write{admissionv1.Create, "", "pods/eviction", byAService},
		Write{admissionv1.Update, "", "configmaps", byAService},
		Write{admissionv1.Update, group, "nodeupgrades", byAService},
		Write{admissionv1.Update, group, "nodeupgrades/status", byAService},
		Write{admissionv1.Update, group, "noderollouts/status", byAService})
	c.tell(fmt.Sprintf("  %s of %s", write.Operation, write.Resource))
	c.cureWithin(6, c.Refuse(write))
}
