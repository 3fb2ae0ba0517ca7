package lifecycle

import (
	"errors"
	"fmt"
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/schemas"
)

var (
	// ErrStopped is what the owner of a phase returns once it has stopped its work because StopAsked held.
	ErrStopped = errors.New("stopped on request")
	// ErrSuperseded says that the record is gone, has left the phase, or was claimed by a successor.
	ErrSuperseded = errors.New("the phase is no longer this process's to work on")
)

// CanBackOut reports whether the owner of the node's phase would grant a request to back out.
func CanBackOut(upgrade *api.NodeUpgrade) bool {
	return RowOf(upgrade).Interruptible && !upgrade.Status.HostChanged
}

// CanGiveUp reports whether the phase has a way out other than finishing its work. Only undoing has none:
// to give that up would leave a cordon that nobody knows of.
func CanGiveUp(upgrade *api.NodeUpgrade) bool {
	row, move := RowOf(upgrade), Fail(upgrade, "", "")
	return row.Owner != Planner && slices.ContainsFunc(row.Exits, func(exit Exit) bool { return exit.Event == move.Event })
}

// ForcedOut reports whether an operator has released, with force, a node that a service is still at work on.
// The owner fails it at once, and the planner then answers the request as for any failed node.
func ForcedOut(upgrade *api.NodeUpgrade) bool {
	request := OpenRequest(upgrade)
	return request != nil && request.Type == api.RequestRelease && request.Force && CanGiveUp(upgrade)
}

// BackoutAsked returns the backout that a request or a deletion calls for now, or nil.
func BackoutAsked(upgrade *api.NodeUpgrade) *api.Backout {
	request := OpenRequest(upgrade)
	switch {
	case ForcedOut(upgrade):
		return &api.Backout{Reason: ReasonStopped, Message: "Its work was cut short by `noderoll release --force`.", Then: api.PhaseFailed}
	case !CanBackOut(upgrade):
		return nil
	case upgrade.DeletionTimestamp != nil:
		return &api.Backout{Reason: ReasonDeleted, Message: "Its NodeUpgrade or its rollout was deleted.", Then: api.PhaseSkipped}
	case request == nil || request.Type != api.RequestBackOut:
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

// The advice that follows the cause of a failure begins with one of these.
const (
	staysAsItIs   = " The node stays as it is, and keeps its slot"
	rollsBackNext = " The node is rolled back next, unless it is a control plane with a target."
)

// GiveUp returns the move for a node that cannot go on. Before its host has changed
// it backs out and then goes to backout.Then; afterwards it fails and stays as it is.
func GiveUp(upgrade *api.NodeUpgrade, backout api.Backout) Move {
	move := Move{Reason: backout.Reason, Message: backout.Message}
	switch {
	case upgrade.Status.HostChanged && backout.Reason == ReasonNodeDeleted:
		move.Event = schemas.NodeFailed
		move.Message = withAdvice(move.Message, " It was in mid-upgrade, so it keeps its slot until `noderoll release %s`.", upgrade)
	case RollingBack(upgrade):
		return rollbackFailed(upgrade, backout.Message)
	case upgrade.Status.HostChanged && upgrade.Spec.Procedure.Upgrade.OnFailure == api.OnFailureRollBack:
		move.Event = schemas.NodeFailed
		move.Message = withAdvice(move.Message, rollsBackNext+" Otherwise it keeps its slot until `noderoll retry %[1]s` or `noderoll release %[1]s`.", upgrade)
	case upgrade.Status.HostChanged:
		move.Event = schemas.NodeFailed
		move.Message = withAdvice(move.Message, staysAsItIs+" until `noderoll retry %[1]s` or `noderoll release %[1]s`.", upgrade)
	case upgrade.Status.Phase == api.PhaseCompensating:
		move.Event, move.To = schemas.NodeBackedOut, backout.Then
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

// withAdvice shortens the cause, so that the way out is never what a long message loses.
func withAdvice(cause, format string, upgrade *api.NodeUpgrade) string {
	advice := fmt.Sprintf(format, upgrade.Spec.NodeName)
	return prose.Head(cause, maxMessage-len(advice)) + advice
}

// Fail is GiveUp for trouble that another attempt would not cure.
func Fail(upgrade *api.NodeUpgrade, reason, message string) Move {
	return GiveUp(upgrade, api.Backout{Reason: reason, Message: message, Then: api.PhaseFailed})
}

// NodeGone is the one rule for a Node that was deleted, or replaced by another of the same name:
// an untouched node is skipped and costs nothing, and one whose host has changed fails and keeps its slot.
func NodeGone(upgrade *api.NodeUpgrade) Move {
	return GiveUp(upgrade, api.Backout{Reason: ReasonNodeDeleted, Message: "Its Node was deleted.", Then: api.PhaseSkipped})
}

// Blames reports whether a move would count against the node, as a failure or as a failed attempt.
// The loss of its Node often shows first as such trouble, so the owner looks for that before it records one.
func (m Move) Blames() bool {
	switch m.Event {
	case schemas.NodeFailed:
		return m.Reason != ReasonNodeDeleted
	case schemas.NodeBackingOut:
		return m.Backout.Then != api.PhaseSkipped
	case schemas.NodeBackedOut:
		return m.To != api.PhaseSkipped
	}
	return false
}

// WayOut names the commands that end a wait which has no timeout. It is a sentence without its full stop.
func WayOut(record Record) string {
	upgrade, isNode := record.(*api.NodeUpgrade)
	if !isNode {
		return fmt.Sprintf("`noderoll abort %s` ends it", record.GetName())
	}
	return fmt.Sprintf("`noderoll abort %s`, and then if need be `noderoll release %s --force`, ends it", upgrade.Spec.Rollout, upgrade.Spec.NodeName)
}
