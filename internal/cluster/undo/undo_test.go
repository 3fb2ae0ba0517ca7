package undo

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/testing/tasktest"
)

func TestRestoreNodeUndoesOnlyItsOwnChanges(t *testing.T) {
	const by, scaler = api.AnnotationCordonedBy, "karpenter.sh/do-not-disrupt"
	type annotations = map[string]string
	for name, c := range map[string]struct {
		has, want    annotations
		before       *string
		keepCordon   bool
		wantCordoned bool
	}{
		"its own cordon":                 {has: annotations{by: "roll-n", scaler: "true"}, want: annotations{}},
		"someone else's cordon":          {has: annotations{scaler: "true"}, want: annotations{}, wantCordoned: true},
		"another rollout's cordon":       {has: annotations{by: "other-n"}, want: annotations{by: "other-n"}, wantCordoned: true},
		"a cordon that is handed over":   {has: annotations{by: "roll-n"}, keepCordon: true, want: annotations{}, wantCordoned: true},
		"an earlier value":               {has: annotations{by: "roll-n", scaler: "true"}, before: new("false"), want: annotations{scaler: "false"}},
		"a value that was changed since": {has: annotations{by: "roll-n", scaler: "1h"}, before: new("false"), want: annotations{scaler: "1h"}},
	} {
		node, upgrade := &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}}, tasktest.New("n", api.PhaseReverting).Upgrade
		node.Annotations, upgrade.Status.Changes.Annotations = c.has, []api.ChangedAnnotation{{Key: scaler, Before: c.before}}
		restoreNode(node, upgrade, !c.keepCordon)
		if diff := cmp.Diff(c.want, node.Annotations); diff != "" || node.Spec.Unschedulable != c.wantCordoned {
			t.Errorf("%s: cordoned: %t; annotations (-want +got):\n%s", name, node.Spec.Unschedulable, diff)
		}
	}
}

func TestCleanupEndsEveryPhaseByMovesThatTheTableAllows(t *testing.T) {
	for _, row := range lifecycle.Node {
		for _, changed := range []bool{false, true} {
			undoing := row.Phase == api.PhaseReverting || row.Phase == api.PhaseCompensating
			untouchedPhase := row.Standing == lifecycle.StandingWaiting || undoing
			if row.Standing == lifecycle.StandingEnded && !changed || changed && (untouchedPhase || row.Phase == api.PhasePreparing) || !changed && !untouchedPhase && !row.BacksOut {
				continue // No record is ever like this, or it has ended.
			}
			upgrade := tasktest.New("n", row.Phase).Upgrade
			upgrade.Status.HostChanged = changed
			for !lifecycle.Ended(upgrade) || lifecycle.HoldsSlot(upgrade) {
				err := lifecycle.Apply(upgrade, lifecycle.RowOf(upgrade).Owner, moveTowardsEnd(upgrade, "cleanup"), time.Now())
				if err != nil || lifecycle.Sequence(upgrade) > 3 {
					t.Fatalf("from %s: %v after %v", row.Phase, err, upgrade.Status.History)
				}
			}
			if moved := lifecycle.Sequence(upgrade) > 0; moved && (lifecycle.Released(upgrade) != changed || !changed && upgrade.Status.Phase != api.PhaseSkipped) {
				t.Errorf("from %s, with its host changed: %t, it ends as %v", row.Phase, changed, lifecycle.Last(upgrade))
			}
		}
	}
}
