// Package timeline shows one rollout as a web page, live or as a single file.
package timeline

import (
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

// Snapshot is what the API server said at one time.
type Snapshot struct {
	Context  string
	Taken    time.Time
	Rollout  *api.NodeRollout
	Upgrades []*api.NodeUpgrade
	Budgets  []policyv1.PodDisruptionBudget
	Slots    ledger.Slots
	// Gaps says what could not be read about the budgets.
	Gaps []string
	// Absence names the services that no process runs.
	Absence progress.Absence
	// Lost says why there is no newer snapshot.
	Lost string
}

// view is what page.js draws. Times and durations are in milliseconds.
type view struct {
	Context string   `json:"context"`
	Target  string   `json:"target"`
	Paused  bool     `json:"paused"`
	Taken   int64    `json:"taken"`
	Start   int64    `json:"start"`
	End     int64    `json:"end"`
	Left    int64    `json:"left"`
	Rollout record   `json:"rollout"`
	Nodes   []record `json:"nodes"`
	Budgets []budget `json:"budgets"`
	Gaps    []string `json:"gaps,omitempty"`
	Lost    string   `json:"lost,omitempty"`
	// Unattended says what resumes the work, if no one is at it.
	Unattended string `json:"unattended,omitempty"`
}

// record is a node or the rollout.
type record struct {
	ID      types.UID `json:"id"`
	Name    string    `json:"name"`
	Phase   string    `json:"phase"`
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Group   string    `json:"group,omitempty"`
	Bars    []bar     `json:"bars,omitempty"`
	Details *details  `json:"details,omitempty"`
}

// bar is one stay in a phase. To is 0 while it lasts.
type bar struct {
	Phase api.Phase `json:"phase"`
	From  int64     `json:"from"`
	To    int64     `json:"to,omitempty"`
}

type details struct {
	FromVersion string             `json:"fromVersion,omitempty"`
	Attempt     int32              `json:"attempt,omitempty"`
	Blockers    []api.Blocker      `json:"blockers,omitempty"`
	Actions     []api.ActionStatus `json:"actions,omitempty"`
	History     []api.Transition   `json:"history,omitempty"`
}

// view leaves out the details of every record that is not opened, since they are most of its size.
func (s Snapshot) view(opened func(types.UID) bool) view {
	rollout := s.Rollout
	v := view{
		Context: s.Context, Target: rollout.Spec.TargetVersion(), Paused: lifecycle.Paused(rollout),
		Taken: s.Taken.UnixMilli(), Start: rollout.CreationTimestamp.UnixMilli(), End: progress.Since(rollout).UnixMilli(),
		Left:    progress.NewBoard(rollout, s.Upgrades...).TimeLeft(s.Taken).Milliseconds(),
		Rollout: s.recordOf(rollout, rollout.Name, opened), Nodes: []record{}, Budgets: s.budgets(), Gaps: s.Gaps, Lost: s.Lost,
	}
	if rollout.DeletionTimestamp != nil {
		v.Rollout.Phase, v.Rollout.Message = "Deleted", ""
	}
	for _, upgrade := range s.Upgrades {
		node := s.recordOf(upgrade, progress.Name(upgrade), opened)
		node.Group, node.Bars = groupOf(upgrade), barsOf(upgrade)
		if node.Details != nil {
			node.Details.FromVersion, node.Details.Blockers = upgrade.Spec.FromVersion, upgrade.Status.Blockers
		}
		v.Nodes, v.End = append(v.Nodes, node), max(v.End, progress.Since(upgrade).UnixMilli())
	}
	if !lifecycle.Ended(rollout) || slices.ContainsFunc(s.Upgrades, lifecycle.HoldsSlot) {
		v.End = max(v.End, v.Taken)
	}
	if s.Absence.Strands(rollout) || slices.ContainsFunc(s.Upgrades, func(u *api.NodeUpgrade) bool { return s.Absence.Strands(u) }) {
		v.Unattended, v.Left = s.Absence.Advice(), 0
	}
	return v
}

func (s Snapshot) recordOf(source lifecycle.Record, name string, opened func(types.UID) bool) record {
	status := source.GetProgress()
	r := record{ID: source.GetUID(), Name: name, Phase: progress.Phase(source), Reason: status.Reason, Message: s.Absence.Detail(source)}
	if opened(r.ID) {
		r.Details = &details{Attempt: status.Attempt, Actions: status.Actions, History: status.History}
	}
	return r
}

func groupOf(upgrade *api.NodeUpgrade) string {
	switch phase := upgrade.Status.Phase; {
	case lifecycle.InFlight(upgrade):
		return "flight"
	case phase == api.PhaseFailed:
		return "failed"
	case phase == api.PhaseCompleted:
		return "completed"
	case lifecycle.Ended(upgrade):
		return "skipped"
	case progress.Held(upgrade):
		return "held"
	}
	return "waiting"
}

func barsOf(upgrade *api.NodeUpgrade) []bar {
	bars := []bar{{Phase: api.PhaseQueued, From: upgrade.CreationTimestamp.UnixMilli()}}
	for _, entry := range upgrade.Status.History {
		// Each service stamps its entries with its own clock, so a later entry may carry an earlier time.
		last := &bars[len(bars)-1]
		last.To = max(entry.Time.UnixMilli(), last.From)
		bars = append(bars, bar{Phase: entry.Phase, From: last.To})
	}
	if last := &bars[len(bars)-1]; lifecycle.Ended(upgrade) && !lifecycle.HoldsSlot(upgrade) {
		last.To = last.From
	}
	return bars
}
