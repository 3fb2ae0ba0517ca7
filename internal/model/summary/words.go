package summary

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

// Target returns text such as "v1.34.3 via v1.33.4", or "" if there is no target.
func Target(p *api.Procedure) string {
	if via := p.ViaVersions(); len(via) > 0 {
		return p.TargetVersion() + " via " + strings.Join(via, ", ")
	}
	return p.TargetVersion()
}

// Phase names the rollout's phase, or says that it is gone.
func (b *Board) Phase() string {
	if b.Rollout.DeletionTimestamp != nil {
		return "Deleted"
	}
	return Phase(b.Rollout)
}

// Title returns the rollout's name, with its target.
func (b *Board) Title() string {
	return prose.Line(strings.TrimSuffix(b.Rollout.Name+" to "+Target(&b.Rollout.Spec.Procedure), " to "))
}

// Headline says in one sentence where the rollout stands.
func (b *Board) Headline() string {
	phase := b.Phase()
	if lifecycle.Paused(b.Rollout) && !b.Over() {
		phase += " (paused)"
	}
	return fmt.Sprintf("Rollout %s is %s: %s.", b.Title(), phase, Tally(b.Counts()))
}

// FailedAction returns the action that the record's message blames, or else the last that failed, or nil.
func FailedAction(record lifecycle.Record) (culprit *api.ActionStatus) {
	progress := record.GetProgress()
	for i, action := range progress.Actions {
		if action.State != api.ActionFailed {
			continue
		}
		if culprit == nil || strings.Contains(progress.Message, action.Name) || !strings.Contains(progress.Message, culprit.Name) {
			culprit = &progress.Actions[i]
		}
	}
	return culprit
}
