package lifecycle

import (
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// ActionStatus returns what is recorded of an action, which is empty before its first try.
func ActionStatus(record Record, point api.Point, name string) api.ActionStatus {
	if i := indexOfAction(record, point, name); i >= 0 {
		return record.GetProgress().Actions[i]
	}
	return api.ActionStatus{Point: point, Name: name}
}

// SetActionStatus records an action's latest try.
func SetActionStatus(record Record, status api.ActionStatus) {
	progress := record.GetProgress()
	if i := indexOfAction(record, status.Point, status.Name); i >= 0 {
		progress.Actions[i] = status
		return
	}
	progress.Actions = append(progress.Actions, status)
}

func indexOfAction(record Record, point api.Point, name string) int {
	return slices.IndexFunc(record.GetProgress().Actions, func(status api.ActionStatus) bool { return status.Point == point && status.Name == name })
}

// NeedsDrainedNode reports whether the actions of a point are steps, which change the host and so start only on a drained node.
func NeedsDrainedNode(point api.Point) bool {
	return point == api.PointSteps || point == api.PointRollback
}

// ActionEnded reports whether an action has had its last try.
func ActionEnded(status api.ActionStatus) bool {
	return status.State == api.ActionSucceeded || status.State == api.ActionSkipped || status.State == api.ActionFailed
}

// Rearm has an action run again, with all its retries. It keeps counting tries, so that no Job's name is used twice.
func Rearm(status *api.ActionStatus) {
	status.State, status.Failures, status.Interruptions, status.MayBeRunning = api.ActionPending, 0, 0, false
}
