package guarantee

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/noderoll/noderoll/api/v1alpha1"
)

// silenceLimit is a Lease running out, then the safety net's wait, and some slack.
const silenceLimit = time.Minute

// Explained is guarantee 8: once faults stop, a rollout finishes or says exactly what it waits for.
// After the last fault, no unfinished record may stand still for long without a reason and a message.
func Explained(h History) []Violation {
	var violations []Violation
	latest, cluster := map[types.UID]Change{}, newState()
	judge := func(last Change, until time.Time) {
		now, ok := last.Object.(record)
		if !ok || last.Deleted {
			return
		}
		progress, since := now.GetProgress(), slices.MaxFunc([]time.Time{last.Seen, h.Healed}, time.Time.Compare)
		if ended(progress) || progress.Reason != "" && progress.Message != "" || until.Sub(since) <= silenceLimit {
			return
		}
		// A rollout's nodes speak for it while they are at work.
		for _, upgrade := range cluster.upgrades {
			if upgrade.Spec.RolloutUID == now.GetUID() && (holdsSlot(upgrade) || upgrade.Status.Phase == v1alpha1.PhaseStaging) {
				return
			}
		}
		violations = append(violations, Violation{8, last.Revision, fmt.Sprintf("%s was %q for %s, and did not say why", now.GetName(), progress.Phase, until.Sub(since).Round(time.Second))})
	}
	for _, change := range h.Changes {
		cluster.apply(change)
		latest[change.Object.GetUID()] = change
	}
	for _, uid := range slices.Sorted(maps.Keys(latest)) {
		judge(latest[uid], h.End)
	}
	return violations
}
