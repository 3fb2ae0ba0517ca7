package forecast

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/placement"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// drain is a node that still has pods to lose.
type drain struct {
	*Passage
	node *index.Node
	// left holds the pods that have yet to be evicted, and stopping counts those on their way out.
	left     []schedule.Departure
	stopping int
}

// adopt gives a selected node a record that is ready to start, and lets one that is in flight finish.
func (w *world) adopt(node *index.Node, scope schedule.Scope) {
	own := node.UpgradeIn(w.rollout.UID)
	if holder := node.SlotHolder(); holder != nil && lifecycle.InFlight(holder) && node.Is(holder) {
		w.inFlight++
		w.upgrade(node, &Passage{Node: node.Name})
	} else if holder == nil {
		delete(w.Slots, node.Name)
	}
	reason, _ := scope.SkipReason(node)
	switch {
	case own != nil && lifecycle.Waiting(own):
		w.move(own, api.PhasePending, api.Transition{})
	case own == nil && reason == "" && scope.Selects(node) && scope.Includes(node):
		w.move(&api.NodeUpgrade{
			ObjectMeta: metav1.ObjectMeta{UID: w.newUID()},
			Spec:       api.NodeUpgradeSpec{Rollout: w.rollout.Name, RolloutUID: w.rollout.UID, NodeName: node.Name, NodeUID: node.Object.UID},
		}, api.PhasePending, api.Transition{})
	}
}

func (w *world) edit(upgrade *api.NodeUpgrade, change func(*api.NodeUpgradeStatus)) {
	next := upgrade.DeepCopy()
	next.ResourceVersion = ""
	change(&next.Status)
	w.Fleet.Put(next, false)
}

func (w *world) move(upgrade *api.NodeUpgrade, to api.Phase, entry api.Transition) {
	w.edit(upgrade, func(status *api.NodeUpgradeStatus) {
		if status.Phase, entry.Time = to, metav1.NewMicroTime(w.Now); entry.Event != "" {
			status.History = append(status.History, entry)
		}
	})
}

func (w *world) editNode(node *index.Node, change func(*corev1.Node)) {
	next := node.Object.DeepCopy()
	change(next)
	w.Fleet.Put(next, false)
}

func (w *world) start(candidate *schedule.Candidate) {
	node := candidate.Node
	d := &drain{Passage: &Passage{Node: node.Name, Start: w.elapsed(), Reserves: candidate.Start.Reserves}, node: node}
	// As in the drainer, a pod that will hold its budget for good leaves last.
	for _, tied := range []bool{false, true} {
		for _, departure := range candidate.Leaving {
			if tied == (placement.Tie(w.Fleet, departure.Object) != "") {
				d.left = append(d.left, departure)
			}
		}
	}
	w.Slots[node.Name] = *candidate.Start
	w.move(candidate.Upgrade, api.PhaseDraining, api.Transition{Event: string(schemas.NodeReady)})
	w.editNode(node, func(next *corev1.Node) {
		if !next.Spec.Unschedulable && procedure.Mode(&w.rollout.Spec.Procedure) != api.ModeNone {
			next.Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationCordonedBy, w.rollout.Name)
		}
	})
	w.inFlight++
	w.drains, w.result.Passages, w.result.Peak = append(w.drains, d), append(w.result.Passages, d.Passage), max(w.result.Peak, w.inFlight)
	if timeout := w.rollout.Spec.Drain.Timeout.Or(procedure.DefaultTimeout); timeout > 0 {
		w.after(timeout, func() { w.timeOut(d) })
	}
}

// evict takes every drain as far as the budgets let it, oldest first.
func (w *world) evict() {
	w.drains = slices.DeleteFunc(w.drains, func(d *drain) bool {
		d.left = slices.DeleteFunc(d.left, func(departure schedule.Departure) bool {
			if budget := departure.Charged(); budget != nil && budget.Object.Status.DisruptionsAllowed == 0 && !departure.Overrules {
				return false
			}
			d.Evictions++
			d.stopping++
			w.replace(departure.Pod, func() { d.stopping-- })
			return true
		})
		if len(d.left)+d.stopping == 0 {
			w.upgrade(d.node, d.Passage)
			return true
		}
		if blockers := d.blockers(); !slices.Equal(blockers, d.node.SlotHolder().Status.Blockers) {
			w.edit(d.node.SlotHolder(), func(status *api.NodeUpgradeStatus) { status.Blockers = blockers })
		}
		return false
	})
}

func (d *drain) blockers() (blockers []api.Blocker) {
	for _, departure := range d.left {
		if budget := departure.Charged(); budget != nil {
			blockers = append(blockers, api.Blocker{
				Reason: lifecycle.ReasonBudget, Pod: kube.Key(departure.Object), Budget: budget.Key, BudgetRevision: budget.Revision(),
				Message: fmt.Sprintf("Budget %s would not let pod %s go, unless it opens once the node is cordoned. %s",
					budget.Key, departure.Object.Name, wayPast(budget)),
			})
		}
	}
	return blockers
}

func wayPast(budget *index.Budget) string {
	if budget.Capacity() == 0 {
		return "Add a replica, relax the budget, or give the pod a drain rule with the action Surge."
	}
	return "Its other pods would have nowhere to run. Make room for them, or relax the budget."
}

func (w *world) upgrade(node *index.Node, passage *Passage) {
	passage.Drained = w.elapsed()
	w.move(node.SlotHolder(), api.PhaseUpgrading, api.Transition{})
	w.after(w.times.Node(node.Name), func() {
		if target := w.rollout.Spec.TargetVersion(); target != "" && node.SlotHolder().Spec.RolloutUID == w.rollout.UID {
			w.editNode(node, func(next *corev1.Node) { next.Status.NodeInfo.KubeletVersion = target })
			// Without its pod, an API server counts as being at its kubelet's version.
			for _, pod := range slices.Clone(node.Pods) {
				if _, isAPIServer := kube.APIServerVersion(pod.Object); isAPIServer {
					w.Fleet.Put(pod.Object, true)
				}
			}
		}
		w.uncordon(node)
		w.after(w.rollout.Spec.Strategy.Soak.Or(0), func() {
			passage.End, w.result.Duration = w.elapsed(), w.elapsed()
			w.giveBack(node, api.PhaseCompleted, api.Transition{})
		})
	})
}

func (w *world) uncordon(node *index.Node) {
	w.editNode(node, func(next *corev1.Node) {
		if next.Annotations[api.AnnotationCordonedBy] != "" {
			next.Spec.Unschedulable = false
		}
	})
}

func (w *world) giveBack(node *index.Node, to api.Phase, entry api.Transition) {
	w.move(node.SlotHolder(), to, entry)
	delete(w.Slots, node.Name)
	w.inFlight--
	w.undecided = true
}

func (w *world) backOut(d *drain, backout api.Backout) {
	w.drains = slices.DeleteFunc(w.drains, func(other *drain) bool { return other == d })
	w.uncordon(d.node)
	w.edit(d.node.SlotHolder(), func(status *api.NodeUpgradeStatus) { status.Backout = &backout })
	w.giveBack(d.node, api.PhasePending, api.Transition{Event: string(schemas.NodeBackedOut), Reason: backout.Reason, Message: backout.Message})
}

func (w *world) retreat(retreat *schedule.Retreat) {
	w.result.Retreats++
	i := slices.IndexFunc(w.drains, func(d *drain) bool { return d.Node == retreat.Upgrade.Spec.NodeName })
	w.backOut(w.drains[i], api.Backout{Reason: lifecycle.ReasonWaitCycle, Message: retreat.Message})
}

// timeOut gives a node up for good, since a forecast has nothing that could change before a second attempt.
func (w *world) timeOut(d *drain) {
	if !slices.Contains(w.drains, d) || len(d.left) == 0 {
		return
	}
	w.result.Stuck[d.Node] = d.blockers()
	w.backOut(d, api.Backout{Reason: lifecycle.ReasonDrainTimedOut, Blockers: d.blockers()})
	w.editNode(d.node, func(next *corev1.Node) {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationPrefixHold+"forecast", "")
	})
}
