package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

func (a *app) statusCommand() *cobra.Command {
	var output format
	command := &cobra.Command{
		Use:   "status [ROLLOUT]",
		Short: "Show rollouts, and why each node waits",
		Long:  "Show rollouts and their nodes. It reads only the API server, so it works with every service and NATS down.",
		Example: `  noderoll status
  noderoll status to-1-34 -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			c, err := a.connect(command.Context())
			if err != nil {
				return err
			}
			report, err := a.readStatus(command.Context(), c, args)
			if err != nil {
				return err
			}
			return a.show(output, report, func() []string { return report.lines(c.context, time.Now()) })
		},
	}
	output.addFlag(command)
	return command
}

type statusReport struct {
	Rollouts []*rolloutStatus `json:"rollouts"`
}

type rolloutStatus struct {
	Name   string   `json:"name"`
	Target string   `json:"target,omitempty"`
	Via    []string `json:"via,omitempty"`
	phaseStatus
	attendance
	Paused bool           `json:"paused,omitempty"`
	Counts api.NodeCounts `json:"counts"`
	Nodes  []nodeStatus   `json:"nodes"`
	// Warnings tell of sinks and silences that do not work.
	Warnings []string `json:"warnings,omitempty"`
}

type nodeStatus struct {
	Name        string `json:"name"`
	FromVersion string `json:"fromVersion,omitempty"`
	// ToVersion is set only for a pass that stops short of the target.
	ToVersion string `json:"toVersion,omitempty"`
	phaseStatus
	Attempt  int32         `json:"attempt,omitempty"`
	Blockers []api.Blocker `json:"blockers,omitempty"`
}

type phaseStatus struct {
	Phase   string    `json:"phase"`
	Since   time.Time `json:"since,omitzero"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
}

// attendance is set when the service that has to act next is not running.
type attendance struct {
	Unattended bool `json:"unattended,omitempty"`
	// Advice says what resumes the work.
	Advice string `json:"advice,omitempty"`
}

func phaseStatusOf(record lifecycle.Record, absence progress.Absence) phaseStatus {
	return phaseStatus{Phase: progress.Phase(record), Since: progress.Since(record).UTC(), Reason: record.GetProgress().Reason, Message: absence.Detail(record)}
}

func (a *app) readStatus(ctx context.Context, c *cluster, names []string) (statusReport, error) {
	// This may take seconds, so it comes before the records are read.
	absence := c.absence(ctx, a.namespace)
	if len(names) == 1 {
		rollout, err := c.rollout(ctx, names[0])
		if err != nil {
			return statusReport{}, err
		}
		upgrades, err := c.upgradesOf(ctx, rollout)
		return newStatusReport([]*api.NodeRollout{rollout}, upgrades, absence), err
	}
	// NodeUpgrades are read first. Otherwise those of a rollout made between the two reads would seem to have lost it.
	upgrades, err := c.upgrades(ctx)
	if err != nil {
		return statusReport{}, err
	}
	rollouts, err := c.rollouts(ctx)
	return newStatusReport(rollouts, upgrades, absence), err
}

func newStatusReport(rollouts []*api.NodeRollout, upgrades []*api.NodeUpgrade, absence progress.Absence) statusReport {
	report := statusReport{Rollouts: []*rolloutStatus{}}
	byUID := map[types.UID]*rolloutStatus{}
	add := func(uid types.UID, status rolloutStatus) {
		status.Nodes = []nodeStatus{}
		byUID[uid], report.Rollouts = &status, append(report.Rollouts, &status)
	}
	noteStranded := func(status *rolloutStatus, record lifecycle.Record) {
		if absence.Strands(record) {
			status.attendance = attendance{Unattended: true, Advice: absence.Advice()}
		}
	}
	for _, r := range rollouts {
		add(r.UID, rolloutStatus{Name: r.Name, Target: r.Spec.TargetVersion(), Via: r.Spec.ViaVersions(), phaseStatus: phaseStatusOf(r, absence), Paused: lifecycle.Paused(r)})
		noteStranded(byUID[r.UID], r)
		byUID[r.UID].Warnings = progress.DeliveryWarnings(r)
	}
	for _, u := range lifecycle.LatestPasses(upgrades) {
		// A node that holds a slot outlives its rollout.
		if byUID[u.Spec.RolloutUID] == nil {
			add(u.Spec.RolloutUID, rolloutStatus{Name: u.Spec.Rollout, phaseStatus: phaseStatus{Phase: "Deleted"}})
		}
		status := byUID[u.Spec.RolloutUID]
		noteStranded(status, u)
		lifecycle.Tally(&status.Counts, u)
		status.Nodes = append(status.Nodes, nodeStatus{
			Name: u.Spec.NodeName, FromVersion: u.Spec.FromVersion, ToVersion: progress.Stop(u),
			phaseStatus: phaseStatusOf(u, absence), Attempt: u.Status.Attempt, Blockers: u.Status.Blockers,
		})
	}
	return report
}

func (r statusReport) lines(contextName string, now time.Time) []string {
	if len(r.Rollouts) == 0 {
		return []string{fmt.Sprintf("No rollouts in context %s. Start one with `noderoll run -f FILE`.", contextName)}
	}
	var lines []string
	for _, rollout := range r.Rollouts {
		title, phase := rollout.Name, rollout.Phase
		if rollout.Target != "" {
			title += " to " + rollout.Target
		}
		if len(rollout.Via) > 0 {
			title += " via " + strings.Join(rollout.Via, ", ")
		}
		if rollout.Paused {
			phase += " (paused)"
		}
		lines = append(lines, "", prose.Line(fmt.Sprintf("Rollout %s is %s: %s.", title, phase, progress.Tally(rollout.Counts))))
		// A completed rollout's message only repeats the counts.
		if rollout.Message != "" && rollout.Phase != string(api.PhaseCompleted) {
			lines = append(lines, rollout.Message)
		}
		lines = append(lines, rollout.Warnings...)
		if rollout.Unattended {
			lines = append(lines, rollout.Advice)
		}
		rows := [][]string{{"NODE", "PHASE", "FOR", "FROM", "WHY"}}
		for _, node := range rollout.Nodes {
			versions := node.FromVersion
			if node.ToVersion != "" {
				versions += " (to " + node.ToVersion + ")"
			}
			rows = append(rows, []string{node.Name, node.Phase, progress.Clock(now.Sub(node.Since)), versions, node.Message})
		}
		if len(rows) > 1 {
			lines = append(append(lines, ""), table(rows)...)
		}
	}
	return lines[1:]
}
