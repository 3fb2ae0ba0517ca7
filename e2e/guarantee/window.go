package guarantee

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// noticeTime is how long noderoll gets to learn that someone else took a node
// down. No write can be made conditional on every other node, so some is needed.
const noticeTime = time.Second

// Window is guarantee 1: noderoll never starts a node that would take the
// unavailable count past maxUnavailable.
func Window(h History) []Violation {
	downSince := map[types.UID]time.Time{}
	return h.replay(1, func(before *state, change Change) []string {
		switch object := change.Object.(type) {
		case *corev1.Node:
			old := before.nodes[object.UID]
			if old != nil && !down(old) && down(object) && !markedCordon(object) {
				downSince[object.UID] = change.Seen
			}
			if old != nil && !markedCordon(old) && markedCordon(object) && before.slotHolder(object.Name) == nil {
				return []string{object.Name + " was cordoned without a slot"}
			}
		case *v1alpha1.NodeUpgrade:
			if !change.Deleted && holdsSlot(object) && !holdsSlot(before.upgrades[object.UID]) {
				return overfilled(before, object, func(node *corev1.Node) bool { return change.Seen.Sub(downSince[node.UID]) >= noticeTime })
			}
		}
		return nil
	})
}

// overfilled names the rollouts that have no room for the node that starts.
func overfilled(cluster *state, starting *v1alpha1.NodeUpgrade, noticed func(*corev1.Node) bool) []string {
	node := cluster.nodes[starting.Spec.NodeUID]
	if node == nil || down(node) {
		return nil // It needs no more room than it already takes.
	}
	var problems []string
	for _, rollout := range cluster.rollouts {
		// A check takes no node down, so it has no window.
		active := !rollout.Spec.CheckOnly && (rollout.Status.Phase == v1alpha1.PhaseRolling || rollout.Status.Phase == v1alpha1.PhaseHalted)
		if rollout.UID != starting.Spec.RolloutUID && (!active || !selectorOf(&rollout.Spec.NodeSelector).Matches(labels.Set(node.Labels))) {
			continue
		}
		unavailable, selected := countUnavailable(cluster, rollout, noticed)
		if limit := maxUnavailable(rollout, selected); len(unavailable) >= limit && !slices.Contains(unavailable, node.Name) {
			problems = append(problems, fmt.Sprintf("%s started while %v were unavailable, and rollout %s allows %d", node.Name, unavailable, rollout.Name, limit))
		}
	}
	return problems
}

func countUnavailable(cluster *state, rollout *v1alpha1.NodeRollout, noticed func(*corev1.Node) bool) (names []string, selected int) {
	inFlight, unavailable := map[string]bool{}, map[string]bool{}
	for _, upgrade := range cluster.upgrades {
		if holdsSlot(upgrade) {
			inFlight[upgrade.Spec.NodeName] = true
			// A deleted Node keeps its slot.
			if upgrade.Spec.RolloutUID == rollout.UID && cluster.nodes[upgrade.Spec.NodeUID] == nil {
				unavailable[upgrade.Spec.NodeName] = true
			}
		}
	}
	selected = len(unavailable)
	selector := selectorOf(&rollout.Spec.NodeSelector)
	for _, node := range cluster.nodes {
		if !selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		selected++
		if skip, set := node.Annotations[v1alpha1.AnnotationSkip]; set && skip != "false" {
			continue
		}
		if inFlight[node.Name] || down(node) && noticed(node) {
			unavailable[node.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(unavailable)), selected
}

func maxUnavailable(rollout *v1alpha1.NodeRollout, selected int) int {
	limit, err := intstr.GetScaledValueFromIntOrPercent(rollout.Spec.Strategy.MaxUnavailable, selected, false)
	if err != nil {
		return 1 // Unset.
	}
	return max(limit, 1)
}

func down(node *corev1.Node) bool { return node.Spec.Unschedulable || !nodeReady(node) }
