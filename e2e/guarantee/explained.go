package guarantee

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// Explained is guarantee 8: once faults stop, a rollout finishes or says exactly what it waits for.
// A record that stands still must have a reason and a message. That must name what it waits for and say
// what would free it, and the wait must be real: not for a pod that has gone, nor past its own timeout.
func Explained(h History) []Violation {
	working := h.workTime()
	return slices.Concat(silent(h), vague(h, working), awaitingGonePods(h, working), overdue(h, working))
}

func silent(h History) []Violation {
	var violations []Violation
	latest, cluster := map[types.UID]Change{}, newState()
	for _, change := range h.Changes {
		cluster.apply(change)
		latest[change.Object.GetUID()] = change
	}
	for _, uid := range slices.Sorted(maps.Keys(latest)) {
		last := latest[uid]
		now, ok := last.Object.(record)
		if !ok || last.Deleted {
			continue
		}
		progress, stood := now.GetProgress(), h.End.Sub(later(last.Seen, h.Healed))
		if ended(progress) || progress.Reason != "" && progress.Message != "" || stood <= silenceLimit || cluster.hasNodeAtWork(uid) {
			continue
		}
		violations = append(violations, Violation{8, last.Revision, fmt.Sprintf("%s was %q for %s, and did not say why", now.GetName(), progress.Phase, stood.Round(time.Second))})
	}
	return violations
}

// hasNodeAtWork reports whether a rollout has a node that speaks for it.
func (s *state) hasNodeAtWork(rollout types.UID) bool {
	for _, upgrade := range s.upgrades {
		if upgrade.Spec.RolloutUID == rollout && atWork(upgrade) {
			return true
		}
	}
	return false
}

var (
	// wayOn matches the ways in which a message says what would free a record: a condition, a time, a command or an instruction.
	wayOn = regexp.MustCompile(`\b(when|once|after|until|for at most|again|is shutting down)\b|` + "`(noderoll|kubectl) " +
		`|(^|[.;] )(?i:add|change|correct|delete|give|remove|repair|run|set|stop|use) `)

	// quotingReasons go with a message that noderoll passes on from Rego, from validation or from a rollout's nodes.
	quotingReasons = []string{"PolicyDenied", "PodBlocks", "PodFinishing", "Refused", "NodesWaiting", "Aborting", "Stopping"}
)

func vague(h History, working workTime) []Violation {
	var violations []Violation
	for _, stood := range h.standstills(func(r record) string {
		progress := r.GetProgress()
		if ended(progress) || progress.Reason == "" || progress.Message == "" {
			return ""
		}
		return fmt.Sprint(len(progress.History), progress.Reason, progress.Message)
	}) {
		if lacks := lacking(stood.record); lacks != "" && working.exceeds(silenceLimit, stood.from, stood.to) {
			violations = append(violations, Violation{8, stood.revision, fmt.Sprintf("%s stood still for %s, and did not %s: %q",
				stood.record.GetName(), stood.length().Round(time.Second), lacks, stood.record.GetProgress().Message)})
		}
	}
	return violations
}

// lacking says what a record's message fails to do, or returns "".
func lacking(r record) string {
	progress := r.GetProgress()
	action, _ := runningAction(r)
	// Before a node has its slot, what is said of a budget comes from Rego.
	aboutBudget := strings.HasPrefix(progress.Reason, "Budget") && progress.Phase != v1alpha1.PhaseDraining
	switch {
	case action != nil && !meetsErrors(r) && !strings.Contains(progress.Message, action.Name):
		return "name its running action, " + action.Name
	case aboutBudget || slices.Contains(quotingReasons, progress.Reason):
		return ""
	case !wayOn.MatchString(progress.Message):
		return "say what would free it"
	}
	if pod := awaitedPod(r); pod != "" && !strings.Contains(progress.Message, pod[strings.Index(pod, "/")+1:]) {
		return "name the pod that holds it up, " + pod
	}
	return ""
}

// awaitedPod returns the first thing that a drain says it waits for, as namespace/name, if that is a pod.
func awaitedPod(r record) string {
	upgrade, isNode := r.(*v1alpha1.NodeUpgrade)
	if !isNode || upgrade.Status.Phase != v1alpha1.PhaseDraining || len(upgrade.Status.Blockers) == 0 {
		return ""
	}
	return upgrade.Status.Blockers[0].Pod
}

func awaitingGonePods(h History, working workTime) []Violation {
	goneAt := map[string]time.Time{}
	for _, change := range h.Changes {
		if pod, ok := change.Object.(*corev1.Pod); ok && change.Deleted {
			goneAt[pod.Namespace+"/"+pod.Name] = change.Seen
		} else if ok {
			delete(goneAt, pod.Namespace+"/"+pod.Name)
		}
	}
	var violations []Violation
	for _, stood := range h.standstills(awaitedPod) {
		pod := awaitedPod(stood.record)
		if at, gone := goneAt[pod]; gone && working.exceeds(silenceLimit, later(stood.from, at), stood.to) {
			violations = append(violations, Violation{8, stood.revision, fmt.Sprintf("%s said that it waited for pod %s, which had long gone", stood.record.GetName(), pod)})
		}
	}
	return violations
}

func overdue(h History, working workTime) []Violation {
	var violations []Violation
	for _, stood := range h.standstills(func(r record) string {
		// No service can end an action that only `noderoll run` could have started.
		if awaited := waitOf(r); awaited.timeout > 0 && r.GetProgress().Reason != "NeedsLocalRun" {
			return fmt.Sprint(len(r.GetProgress().History), awaited)
		}
		return ""
	}) {
		if awaited := waitOf(stood.record); working.exceeds(awaited.timeout+stopLimit(stood.record), stood.from, stood.to) {
			violations = append(violations, Violation{8, stood.revision, fmt.Sprintf("%s waited %s for %s, past its timeout of %s",
				stood.record.GetName(), stood.length().Round(time.Second), awaited.what, awaited.timeout)})
		}
	}
	return violations
}
