package guarantee

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// WayOut is guarantee 11: every state can be left. After an abort, a request or a deletion, and while
// the services are at work, a record reaches an end or an answer, or its status names the command that ends it.
func WayOut(h History) []Violation {
	working := h.workTime()
	return slices.Concat(unanswered(h, working), unended(h, working))
}

// openRequest returns the retry, rollback or release that is due an answer, or nil. A node in flight hears only a forced release.
func openRequest(r record) *v1alpha1.Request {
	upgrade, isNode := r.(*v1alpha1.NodeUpgrade)
	if !isNode {
		return nil
	}
	request := upgrade.Spec.Request
	if request == nil || request.Type == v1alpha1.RequestBackOut || request.ID == upgrade.Status.HandledRequest {
		return nil
	}
	inFlight := atWork(upgrade) && upgrade.Status.Phase != v1alpha1.PhaseFailed
	if inFlight && (request.Type != v1alpha1.RequestRelease || !request.Force || meetsErrors(upgrade) && undoing(upgrade)) {
		return nil
	}
	return request
}

// undoing reports whether a node is in a phase that nothing may cut short, since that would leave a cordon behind.
func undoing(upgrade *v1alpha1.NodeUpgrade) bool {
	return upgrade.Status.Phase == v1alpha1.PhaseReverting || upgrade.Status.Phase == v1alpha1.PhaseReleasing
}

func unanswered(h History, working workTime) []Violation {
	var violations []Violation
	for _, stood := range h.standstills(func(r record) string {
		request := openRequest(r)
		if request == nil {
			return ""
		}
		// The message of a failed node names retry and release anyway, so only a blocker can excuse the wait.
		namesForce := func(blocker v1alpha1.Blocker) bool { return strings.Contains(blocker.Message, "--force") }
		if !request.Force && slices.ContainsFunc(r.(*v1alpha1.NodeUpgrade).Status.Blockers, namesForce) {
			return ""
		}
		return fmt.Sprint(request.ID, len(r.GetProgress().History))
	}) {
		if working.exceeds(stopLimit(stood.record), stood.from, stood.to) {
			violations = append(violations, Violation{11, stood.revision, fmt.Sprintf("the %s of %s had no answer for %s",
				openRequest(stood.record).Type, stood.record.GetName(), stood.length().Round(time.Second))})
		}
	}
	return violations
}

func unended(h History, working workTime) []Violation {
	askedAt, nodesEndedAt := map[types.UID]time.Time{}, map[types.UID]time.Time{}
	for _, change := range h.Changes {
		if r, ok := change.Object.(record); ok && askedToEnd(r, change.Deleted) {
			if _, earlier := askedAt[r.GetUID()]; !earlier {
				askedAt[r.GetUID()] = change.Seen
			}
		}
	}
	for _, stood := range h.standstills(func(r record) string {
		if _, isNode := r.(*v1alpha1.NodeUpgrade); isNode && !ended(r.GetProgress()) {
			return "unfinished"
		}
		return ""
	}) {
		rollout := stood.record.(*v1alpha1.NodeUpgrade).Spec.RolloutUID
		nodesEndedAt[rollout] = later(nodesEndedAt[rollout], stood.to)
	}

	var violations []Violation
	for _, stood := range h.standstills(func(r record) string {
		if hasWayOut(r) {
			return ""
		}
		return fmt.Sprint(r.GetProgress().Phase, len(r.GetProgress().History), waitOf(r).what)
	}) {
		r := stood.record
		since, asked := askedAt[r.GetUID()]
		if upgrade, isNode := r.(*v1alpha1.NodeUpgrade); isNode && !asked {
			since, asked = askedAt[upgrade.Spec.RolloutUID]
		}
		// A rollout ends after its nodes, which are judged themselves.
		since = later(later(since, stood.from), nodesEndedAt[r.GetUID()])
		if asked && working.exceeds(stopLimit(r), since, stood.to) {
			violations = append(violations, Violation{11, stood.revision, fmt.Sprintf("%s was still %s %s after an abort or a deletion, and said %q",
				r.GetName(), r.GetProgress().Phase, stood.to.Sub(since).Round(time.Second), r.GetProgress().Message)})
		}
	}
	return violations
}

func askedToEnd(r record, deleted bool) bool {
	_, aborted := r.GetAnnotations()[v1alpha1.AnnotationAborted]
	return aborted || deleted || r.GetDeletionTimestamp() != nil
}

var endingCommand = regexp.MustCompile("`noderoll (release|retry|rollback|cleanup)\\b")

// hasWayOut reports whether a record may stand as it does, should it have been asked to end.
func hasWayOut(r record) bool {
	progress := r.GetProgress()
	upgrade, isNode := r.(*v1alpha1.NodeUpgrade)
	if !isNode {
		return ended(progress)
	}
	namesCommand := endingCommand.MatchString(progress.Message)
	action, _ := runningAction(r)
	// A script on a host is never cut short.
	scriptRuns := action != nil && (action.Host != nil || action.Reboot != nil)
	switch {
	case ended(progress) && holdsSlot(upgrade):
		return namesCommand
	case ended(progress):
		return upgrade.DeletionTimestamp == nil || !slices.Contains(upgrade.Finalizers, v1alpha1.Finalizer)
	case upgrade.Status.HostChanged || undoing(upgrade) || progress.Phase == v1alpha1.PhaseCompensating || scriptRuns:
		// It goes on to its end. Guarantee 8 holds it to its timeout, and an error is a fault that has yet to stop.
		return namesCommand || waitOf(r).timeout > 0 || meetsErrors(r)
	}
	// Nothing keeps an untouched node from backing out.
	return false
}
