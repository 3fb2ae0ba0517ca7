package progress

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

const (
	outputLines = 10
	heldNodes   = 10
)

// Summary says where the rollout stands, and what went wrong on each node that failed.
func (b *Board) Summary() []string {
	rollout := b.Rollout
	state := "is " + Phase(rollout)
	switch {
	case rollout.DeletionTimestamp != nil:
		state = "was deleted"
	case rollout.Status.Reason == lifecycle.ReasonRefused:
		state = "was refused"
	case rollout.Status.Phase == api.PhaseCompleted:
		state += " after " + Clock(Since(rollout).Sub(rollout.CreationTimestamp.Time))
	case !lifecycle.Ended(rollout) && rollout.Status.Phase != api.PhaseHalted:
		state = "is not finished"
	}
	lines := []string{fmt.Sprintf("Rollout %s %s: %s.", prose.Line(rollout.Name), state, Tally(b.Counts()))}
	if rollout.Status.Message != "" && !b.Succeeded() {
		lines = append(lines, Detail(rollout))
	}
	if rollout.Status.Phase == api.PhaseFailed {
		lines = append(lines, failedOutput(rollout)...)
	}
	lines = append(lines, b.warningLines()...)
	lines = append(lines, unrecoveredLines(rollout)...)
	for _, upgrade := range b.failed.sorted() {
		lines = append(lines, "", prose.Line(upgrade.Spec.NodeName+" failed: "+Detail(upgrade)))
		if upgrade.Status.Reason != lifecycle.ReasonCheckFailed {
			lines = append(lines, failedOutput(upgrade)...)
		}
	}

	held := slices.DeleteFunc(b.held.sorted(), func(upgrade *api.NodeUpgrade) bool {
		return upgrade.Status.Reason == rollout.Status.Reason && upgrade.Status.Reason != lifecycle.ReasonBlocked
	})
	if len(held) > 0 {
		lines = append(lines, "")
	}
	for i, upgrade := range held {
		if i == heldNodes {
			return append(lines, fmt.Sprintf("and %d more: see noderoll status", len(held)-i))
		}
		lines = append(lines, prose.Line(upgrade.Spec.NodeName+" is waiting: "+Detail(upgrade)))
	}
	return lines
}

func unrecoveredLines(rollout *api.NodeRollout) []string {
	if len(rollout.Status.Unrecovered) == 0 {
		return nil
	}
	lines := []string{"", "These workloads have fewer ready pods than before their eviction:"}
	if lifecycle.Ended(rollout) {
		lines[1] = "When the last node was done, these workloads had fewer ready pods than before their eviction:"
	}
	for _, short := range rollout.Status.Unrecovered {
		lines = append(lines, "  "+prose.Line(fmt.Sprintf("%s: %d of %d, since the drain of %s", short.WorkloadReference, short.Ready, short.Expected, short.Node)))
	}
	return lines
}

// failedOutput quotes the action that the record's message blames, or else the last that failed.
func failedOutput(record lifecycle.Record) []string {
	progress := record.GetProgress()
	var culprit *api.ActionStatus
	for i, action := range progress.Actions {
		if action.State != api.ActionFailed {
			continue
		}
		if culprit == nil || strings.Contains(progress.Message, action.Name) || !strings.Contains(progress.Message, culprit.Name) {
			culprit = &progress.Actions[i]
		}
	}
	if culprit == nil || strings.TrimSpace(culprit.Output) == "" {
		return nil
	}
	lines := []string{"  " + prose.Line(fmt.Sprintf("Last output of %s (%s):", culprit.Name, culprit.Point))}
	output := strings.Split(strings.TrimRight(prose.Printable(culprit.Output), "\n"), "\n")
	for _, text := range output[max(len(output)-outputLines, 0):] {
		lines = append(lines, "  | "+text)
	}
	return lines
}
