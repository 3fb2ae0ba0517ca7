package guarantee

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// returnTime is how long a worker gets to be Ready on its old kubelet.
const returnTime = 5 * time.Minute

// absence is a worker whose kubeadm step has failed, and that is not back yet.
type absence struct {
	upgrade *v1alpha1.NodeUpgrade
	since   moment
}

// SavesItself is guarantee 10: a kubeadm worker whose new kubelet does not come up returns on its old one, unaided.
// Once the host has reported that the step failed, the Node must be Ready at its from-version within returnTime.
// A test that keeps a machine off for that long calls Recorder.Healed when it is on again.
func SavesItself(h History) []Violation {
	var violations []Violation
	working, cluster, absent := h.workTime(), newState(), map[types.UID]absence{}
	end := func(node types.UID, at time.Time) {
		if a, is := absent[node]; is && working.exceeds(returnTime, a.since.seen, at) {
			violations = append(violations, Violation{10, a.since.revision, fmt.Sprintf("%s was not Ready at %s for %s after its kubeadm step had failed",
				a.upgrade.Spec.NodeName, a.upgrade.Spec.FromVersion, at.Sub(a.since.seen).Round(time.Second))})
		}
		delete(absent, node)
	}
	for _, change := range h.Changes {
		now := moment{change.Revision, change.Seen}
		switch object := change.Object.(type) {
		case *v1alpha1.NodeUpgrade:
			node, failed, hadFailed := cluster.nodes[object.Spec.NodeUID], failedOnHost(object), failedOnHost(cluster.upgrades[object.UID])
			switch {
			case failed && !hadFailed && node != nil && !controlPlane(node) && !isBack(node, object):
				absent[node.UID] = absence{object, now}
			case hadFailed && !failed:
				// Another try may rightly take the node to the target.
				end(object.Spec.NodeUID, change.Seen)
			}
		case *corev1.Node:
			switch a, is := absent[object.UID]; {
			case !is:
			case change.Deleted || isBack(object, a.upgrade):
				end(object.UID, change.Seen)
			case object.Status.NodeInfo.BootID != cluster.nodes[object.UID].Status.NodeInfo.BootID:
				// The machine was off, and could do nothing meanwhile.
				absent[object.UID] = absence{a.upgrade, now}
			}
		}
		cluster.apply(change)
	}
	for _, node := range slices.Sorted(maps.Keys(absent)) {
		end(node, h.End)
	}
	return violations
}

// failedOnHost reports whether kubeadm's step has run to an end in failure. Only then does its message give an exit status.
func failedOnHost(upgrade *v1alpha1.NodeUpgrade) bool {
	if upgrade == nil || upgrade.Spec.Procedure.Upgrade.Kubeadm == nil {
		return false
	}
	step := statusOf(upgrade, v1alpha1.PointSteps, "kubeadm")
	return step.State == v1alpha1.ActionFailed && !step.MayBeRunning && strings.HasPrefix(step.Message, "exit status ")
}

func isBack(node *corev1.Node, upgrade *v1alpha1.NodeUpgrade) bool {
	return nodeReady(node) && reaches(node.Status.NodeInfo.KubeletVersion, upgrade.Spec.FromVersion)
}

func controlPlane(node *corev1.Node) bool {
	_, labelled := node.Labels["node-role.kubernetes.io/control-plane"]
	return labelled
}
