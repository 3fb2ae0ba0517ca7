package lifecycle

import (
	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// Aborting reports whether a rollout was aborted or deleted.
func Aborting(rollout *api.NodeRollout) bool {
	_, aborted := rollout.Annotations[api.AnnotationAborted]
	return aborted || rollout.DeletionTimestamp != nil
}

// Paused reports whether a rollout's spec or a command has paused it.
func Paused(rollout *api.NodeRollout) bool {
	_, paused := rollout.Annotations[api.AnnotationPaused]
	return paused || rollout.Spec.Paused
}

// Tally adds a node to the counts.
func Tally(counts *api.NodeCounts, upgrade *api.NodeUpgrade) {
	counts.Total++
	switch {
	case Waiting(upgrade), StoppedOnTheWay(upgrade):
		counts.Waiting++
	case InFlight(upgrade):
		counts.InFlight++
	case upgrade.Status.Phase == api.PhaseCompleted:
		counts.Completed++
	case upgrade.Status.Phase == api.PhaseFailed, Last(upgrade).Reason == ReasonAlreadyFailed:
		counts.Failed++
	default:
		counts.Skipped++
	}
}
