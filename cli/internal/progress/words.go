package progress

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Since returns when a record entered its phase.
func Since(record lifecycle.Record) time.Time {
	if entered := lifecycle.Last(record).Time; !entered.IsZero() {
		return entered.Time
	}
	return record.GetCreationTimestamp().Time
}

// Phase names a record's phase, also before it has one.
func Phase(record lifecycle.Record) string {
	return cmp.Or(prose.Line(string(lifecycle.PhaseOf(record))), "New")
}

// Detail says in one line what a record waits for, runs, or ended with.
func Detail(record lifecycle.Record) string {
	progress := record.GetProgress()
	if progress.Message == "" && !lifecycle.Ended(record) {
		for _, action := range progress.Actions {
			if action.State == api.ActionRunning {
				return prose.Line(fmt.Sprintf("running %s (%s)", action.Name, action.Point))
			}
		}
	}
	return prose.Line(cmp.Or(progress.Message, progress.Reason))
}

// Clock writes a length of time in at most two units.
func Clock(d time.Duration) string {
	switch s := int(max(d, 0).Round(time.Second).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 3600:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 48*3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd", s/(24*3600))
	}
}

// Tally returns text such as "3 completed, 1 failed, 8 waiting".
func Tally(counts api.NodeCounts) string {
	var parts []string
	add := func(n int32, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, what))
		}
	}
	add(counts.Completed, "completed")
	add(counts.Skipped, "skipped")
	add(counts.Failed, "failed")
	add(counts.InFlight, "in flight")
	add(counts.Waiting, "waiting")
	return cmp.Or(strings.Join(parts, ", "), "no nodes")
}

// Stop returns the version at which a node's pass stops short of the target, or "" if it does not.
func Stop(upgrade *api.NodeUpgrade) string {
	if upgrade.Spec.FinalVersion == "" {
		return ""
	}
	return upgrade.Spec.Procedure.TargetVersion()
}

// Name returns a node's name, with the version of this pass if the node has several.
func Name(upgrade *api.NodeUpgrade) string {
	if upgrade.Spec.FinalVersion == "" && upgrade.Spec.Pass < 2 {
		return upgrade.Spec.NodeName
	}
	return upgrade.Spec.NodeName + " to " + upgrade.Spec.Procedure.TargetVersion()
}

// DeliveryWarnings tells of the rollout's sinks and silences that do not work.
func DeliveryWarnings(rollout *api.NodeRollout) (warnings []string) {
	for _, sink := range rollout.Status.FailingSinks {
		warnings = append(warnings, prose.Line("Sink "+sink.Name+" fails, and is tried again: "+sink.Message))
	}
	if failure := rollout.Status.Silence.Error; failure != "" {
		warnings = append(warnings, prose.Line("Silences cannot be made or lifted, and that is tried again: "+failure))
	}
	return warnings
}
