package bench

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/guarantee"
)

func TestEverySecondOfEverySlotIsAccountedFor(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	phases := []v1alpha1.Phase{v1alpha1.PhasePreparing, v1alpha1.PhaseDraining, v1alpha1.PhaseUpgrading, v1alpha1.PhaseRestoring, v1alpha1.PhaseCompleted}
	record := func(node string, seconds ...int64) guarantee.Change {
		upgrade := &v1alpha1.NodeUpgrade{ObjectMeta: metav1.ObjectMeta{UID: types.UID(node)}, Spec: v1alpha1.NodeUpgradeSpec{NodeName: node}}
		for i, second := range seconds {
			upgrade.Status.History = append(upgrade.Status.History, v1alpha1.Transition{Phase: phases[i], Time: metav1.NewMicroTime(at(second))})
		}
		return guarantee.Change{Object: upgrade}
	}
	evicted := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "pod", DeletionTimestamp: &metav1.Time{}}, Spec: corev1.PodSpec{NodeName: "a"}}
	history := guarantee.History{Changes: []guarantee.Change{
		{Object: evicted, Seen: at(8)}, {Object: evicted, Seen: at(9), Deleted: true}, record("a", 0, 2, 10, 30, 32), record("b", 12, 12, 14, 38, 40),
	}}

	got := accountForSlots(history, 2, 40, at(0))
	if want := (SlotTime{Hooks: 1, Queueing: 3, Stopping: 2, Step: 22, Restoring: 2, Idle: 6, Tail: 4, LongestQueue: 6}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
