package schedule

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/input"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

// A database operator guards its primary with a budget that allows nothing, and switches over when it sees
// a cordon. That takes a ready standby, and some operators try only once for each cordon. So such a node
// waits for standbys that are starting, and is cordoned anew if one was late all the same.

// standbyWait is how long a standby counts as starting. The built-in rule "standby" quotes it.
const standbyWait = 5 * time.Minute

// describeStandbys completes the facts about a budget that allows nothing even when healthy.
func (d *decider) describeStandbys(candidate *Candidate, budget *index.Budget, facts *input.Budget) {
	if budget.Capacity() > 0 {
		return
	}
	cordoned, timedOut := timedOutOn(candidate, budget)
	for pod := range d.Fleet.PodsIn(budget.Object.Namespace) {
		object := pod.Object
		if kind := kube.Controller(object).Kind; kind == "DaemonSet" || kind == "Job" || kube.PodFinished(object) || slices.Contains(pod.Budgets, budget) {
			continue
		}
		standby, ready := sameApplication(budget, object), kube.PodReady(object)
		starting := standby && d.starting(object)
		if starting {
			facts.StartingStandbys = append(facts.StartingStandbys, object.Name)
		}
		// Kubernetes keeps these times in whole seconds.
		wasLate := standby && ready && !kube.ReadinessChangedAt(object).Before(cordoned.Truncate(time.Second))
		// A standby may have no label or owner in common with its primary. So any pod that was starting at the cordon earns one more attempt.
		mayHaveBeenLate := ready && candidate.failedDrains == 1 && object.CreationTimestamp.Time.Before(cordoned) && kube.ReadinessChangedAt(object).After(cordoned)
		if timedOut && (starting || wasLate || mayHaveBeenLate) {
			facts.ClosedBy = ""
		}
	}
	slices.Sort(facts.StartingStandbys)
}

// timedOutOn reports whether a node's last drain timed out on a budget, and when that drain began.
func timedOutOn(candidate *Candidate, budget *index.Budget) (began time.Time, timedOut bool) {
	if candidate.Upgrade == nil || candidate.Upgrade.Status.Backout == nil {
		return time.Time{}, false
	}
	backout := candidate.Upgrade.Status.Backout
	for _, blocker := range backout.Blockers {
		if backout.Reason == lifecycle.ReasonDrainTimedOut && blocker.Budget == budget.Key {
			return timeOfLatest(candidate.Upgrade, schemas.NodePrepared), true
		}
	}
	return time.Time{}, false
}

// sameApplication reports whether a pod outside a budget belongs with those in it: it has their
// controller, or differs from the budget's selector in one label of several, which is then its role.
func sameApplication(budget *index.Budget, pod *corev1.Pod) bool {
	if selector := budget.Object.Spec.Selector; selector != nil && len(selector.MatchLabels) > 1 {
		matching := 0
		for key, value := range selector.MatchLabels {
			if pod.Labels[key] == value {
				matching++
			}
		}
		if matching == len(selector.MatchLabels)-1 {
			return true
		}
	}
	controller := kube.Controller(pod).UID
	for guarded := range budget.Pods {
		if controller != "" && kube.Controller(guarded.Object).UID == controller {
			return true
		}
	}
	return false
}

// starting reports whether a pod is down, or about to be evicted, and can be expected to be ready soon.
func (d *decider) starting(pod *corev1.Pod) bool {
	node := d.Fleet.Node(pod.Spec.NodeName)
	switch {
	case kube.PodReady(pod):
		return d.busy[node] != nil && stillToDrain(node)
	case pod.DeletionTimestamp != nil:
		return d.Now.Sub(pod.DeletionTimestamp.Time) < standbyWait
	case pod.Spec.NodeName == "" && d.nodesInFlight > 0:
		// It may be waiting for one of them.
		return true
	}
	return d.Now.Sub(kube.ReadinessChangedAt(pod)) < standbyWait && !kube.CrashLooping(pod)
}
