package lifecycle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/schemas"
)

// Waiting reports whether a node has yet to get its slot.
func Waiting(upgrade *api.NodeUpgrade) bool { return RowOf(upgrade).Standing == StandingWaiting }

// Ended reports whether nothing more happens to a record unless a person asks.
func Ended(record Record) bool { return RowOf(record).Standing == StandingEnded }

// InFlight reports whether a node has its slot and a service is at work on it.
func InFlight(upgrade *api.NodeUpgrade) bool { return RowOf(upgrade).Standing == StandingInFlight }

// HoldsSlot reports whether a node is in flight, or failed after its host changed.
func HoldsSlot(upgrade *api.NodeUpgrade) bool {
	rule := RowOf(upgrade).Slot
	return rule == SlotHeld || rule == SlotIfHostChanged && upgrade.Status.HostChanged && !Released(upgrade)
}

// Released reports whether an operator has taken a failed node off noderoll's hands.
func Released(upgrade *api.NodeUpgrade) bool {
	return Last(upgrade).Event == string(schemas.NodeReleased)
}

// OpenRequest returns the request that has no answer yet, if there is one.
func OpenRequest(upgrade *api.NodeUpgrade) *api.Request {
	if request := upgrade.Spec.Request; request != nil && request.ID != upgrade.Status.HandledRequest {
		return request
	}
	return nil
}

// CanBackOut reports whether the owner of the node's phase would grant a request to back out.
func CanBackOut(upgrade *api.NodeUpgrade) bool {
	return RowOf(upgrade).Interruptible && !upgrade.Status.HostChanged
}

// BackoutAsked returns the backout that a request or a deletion calls for now, or nil.
func BackoutAsked(upgrade *api.NodeUpgrade) *api.Backout {
	if !CanBackOut(upgrade) {
		return nil
	}
	if upgrade.DeletionTimestamp != nil {
		return &api.Backout{Reason: ReasonDeleted, Message: "Its NodeUpgrade or its rollout was deleted.", Then: api.PhaseSkipped}
	}
	request := OpenRequest(upgrade)
	if request == nil || request.Type != api.RequestBackOut {
		return nil
	}
	backout := &api.Backout{Reason: request.Reason, Message: request.Message, Then: api.PhasePending}
	switch request.Reason {
	case ReasonAborted, ReasonDeleted, ReasonNodeDeleted, ReasonRejected:
		backout.Then = api.PhaseSkipped
	case "":
		backout.Reason = ReasonStopped
	}
	return backout
}

// ErrStopped is what the owner of a phase returns once it has stopped its work because StopAsked held.
var ErrStopped = errors.New("stopped on request")

// StopAsked reports whether the owner of a record's phase should stop its work.
func StopAsked(record Record) bool {
	switch record := record.(type) {
	case *api.NodeUpgrade:
		return BackoutAsked(record) != nil
	case *api.NodeRollout:
		return Aborting(record)
	}
	return false
}

// GiveUp returns the move for a node that cannot go on. Before its host has changed
// it backs out and then goes to backout.Then; afterwards it fails and stays as it is.
func GiveUp(upgrade *api.NodeUpgrade, backout api.Backout) Move {
	move := Move{Reason: backout.Reason, Message: backout.Message}
	switch {
	case upgrade.Status.HostChanged:
		move.Event = schemas.NodeFailed
		move.Message += fmt.Sprintf(" The node stays as it is, and keeps its slot until `noderoll retry %[1]s` or `noderoll release %[1]s`.", upgrade.Spec.NodeName)
	case RowOf(upgrade).BacksOut:
		move.Event, move.Backout = schemas.NodeBackingOut, &backout
	case backout.Then == api.PhaseFailed:
		move.Event = schemas.NodeFailed
	case backout.Then == api.PhaseSkipped:
		move.Event = schemas.NodeSkipped
	default:
		move.Event = schemas.NodeRequeued
	}
	return move
}

// Fail is GiveUp for trouble that another attempt would not cure.
func Fail(upgrade *api.NodeUpgrade, reason, message string) Move {
	return GiveUp(upgrade, api.Backout{Reason: reason, Message: message, Then: api.PhaseFailed})
}

// NodeGone is GiveUp for a Node that was deleted, or replaced by another of the same name.
func NodeGone(upgrade *api.NodeUpgrade) Move {
	return GiveUp(upgrade, api.Backout{Reason: ReasonNodeDeleted, Message: "Its Node was deleted.", Then: api.PhaseSkipped})
}

// UpgradeName is the same for every planner, and differs for a namesake of the node or the rollout.
func UpgradeName(rollout *api.NodeRollout, node *corev1.Node) string {
	sum := sha256.Sum256([]byte(string(rollout.UID) + string(node.UID)))
	readable := rollout.Name + "-" + node.Name
	return fmt.Sprintf("%s-%x", strings.TrimRight(readable[:min(len(readable), 240)], ".-"), sum[:4])
}
