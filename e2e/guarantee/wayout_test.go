package guarantee

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

func TestWayOut(t *testing.T) {
	const long = silenceLimit + 2*time.Second
	lasts := func(records ...client.Object) func(*story) {
		return func(s *story) {
			s.write(records...)
			s.work(long)
		}
	}
	aborting := func(phase api.Phase) *api.NodeRollout {
		return rollout("roll", func(r *api.NodeRollout) { r.Annotations[api.AnnotationAborted], r.Status.Phase = "by me", phase })
	}
	asked := func(kind api.RequestType, force bool) func(*api.NodeUpgrade) {
		return func(u *api.NodeUpgrade) { u.Spec.Request = &api.Request{ID: "1", Type: kind, Force: force} }
	}
	answered := func(u *api.NodeUpgrade) { u.Status.HandledRequest = "1" }
	scriptRuns := func(u *api.NodeUpgrade) { u.Status.Blockers = []api.Blocker{{Message: "--force does not wait."}} }
	deleted := func(u *api.NodeUpgrade) { u.DeletionTimestamp, u.Finalizers = &metav1.Time{}, []string{api.Finalizer} }
	namesRelease := saying("Some", "`noderoll release a --force` ends it.")
	failed := func(edits ...func(*api.NodeUpgrade)) *api.NodeUpgrade {
		return edited(upgrade("a", api.PhaseFailed, hostChanged, namesRelease), edits)
	}
	inStep := func(edits ...func(*api.NodeUpgrade)) *api.NodeUpgrade {
		return edited(upgrade("a", api.PhaseUpgrading, hostChanged, ran(api.PointSteps, api.ActionRunning)), edits)
	}
	aborted, draining := aborting(api.PhaseRolling), upgrade("a", api.PhaseDraining)
	judgeTales(t, WayOut, []tale{
		{"no one has asked", lasts(draining), ""},
		{"an abort ends everything", lasts(draining, aborted, upgrade("a", api.PhaseSkipped), aborting(api.PhaseAborted)), ""},
		{"an untouched node goes on draining", lasts(draining, aborted), "roll-a was still Draining"},
		{"the abort has only just come", func(s *story) {
			lasts(draining)(s)
			s.write(aborted)
			s.work(silenceLimit / 2)
		}, ""},
		{"no service is at work", func(s *story) {
			s.write(draining, aborted)
			s.idle(long)
		}, ""},
		{"the faults have only just stopped", func(s *story) {
			lasts(draining, aborted)(s)
			s.Healed = s.now.Add(-time.Second)
		}, ""},
		{"the rollout outlasts its nodes", lasts(aborted, upgrade("a", api.PhaseSkipped)), "roll was still Rolling"},
		{"a step finishes within its timeout", lasts(inStep(), aborted), ""},
		{"a step with none names the command", lasts(inStep(noTimeout, namesRelease), aborted), ""},
		{"a step with none does not", lasts(inStep(noTimeout), aborted), "still Upgrading"},
		{"a deleted node that has failed names the command", lasts(failed(deleted)), ""},
		{"it does not", lasts(failed(deleted, saying("Some", "It broke."))), "still Failed"},
		{"a finalizer outlasts the slot", lasts(upgrade("a", api.PhaseSkipped, deleted)), "still Skipped"},
		{"a retry is answered", lasts(failed(asked(api.RequestRetry, false), answered)), ""},
		{"a retry is not", lasts(failed(asked(api.RequestRetry, false))), "the Retry of roll-a had no answer"},
		{"a release waits for a script", lasts(failed(asked(api.RequestRelease, false), scriptRuns)), ""},
		{"a forced one must not", lasts(failed(asked(api.RequestRelease, true), scriptRuns)), "had no answer"},
		{"nor for a step", lasts(inStep(asked(api.RequestRelease, true))), "had no answer"},
	})
}
