package summary

import (
	"fmt"
	"slices"
	"strings"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Warnings returns what is worth knowing though it stops nothing: the checks' warnings, workloads that are not back, and sinks that fail.
func (b *Board) Warnings() (warnings []string) {
	for _, finding := range b.findings(func(upgrade *api.NodeUpgrade) []api.Finding { return upgrade.Status.Findings }) {
		if finding.Warning {
			warnings = append(warnings, prose.Line(fmt.Sprintf("Check %s warns on %s: %s %s", finding.Check, prose.List(finding.Nodes), finding.Message, finding.Fix)))
		}
	}
	state := "is not back"
	if lifecycle.Ended(b.Rollout) {
		state = "was not back when the last node was done"
	}
	for _, short := range b.Rollout.Status.Unrecovered {
		warnings = append(warnings, prose.Line(fmt.Sprintf("%s %s: %d of %d pods ready, since the drain of %s.", short.WorkloadReference, state, short.Ready, short.Expected, short.Node)))
	}
	return append(warnings, DeliveryWarnings(b.Rollout)...)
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

// Gate is one of the rollout's gates. Holds says why it keeps nodes from starting, and is "" if it keeps none.
type Gate struct {
	Name  string `json:"name"`
	Holds string `json:"holds,omitempty"`
}

// Gates goes by the waiting nodes' blockers, which are the only record of a gate's answer.
func (b *Board) Gates() (gates []Gate) {
	blockers := []api.Blocker{{Message: b.Rollout.Status.Message}}
	// A gate holds every waiting node, so a few of them tell it.
	waiting := slices.DeleteFunc(b.Held(), func(upgrade *api.NodeUpgrade) bool {
		return len(upgrade.Status.Blockers) == 0 || lifecycle.InFlight(upgrade)
	})
	for _, upgrade := range waiting[:min(len(waiting), 3)] {
		blockers = slices.Concat(upgrade.Status.Blockers, blockers)
	}
	for _, spec := range b.Rollout.Spec.Strategy.Gates {
		gate := Gate{Name: spec.Name}
		if i := slices.IndexFunc(blockers, func(blocker api.Blocker) bool { return strings.HasPrefix(blocker.Message, "Gate "+spec.Name+" ") }); i >= 0 {
			gate.Holds = prose.Line(blockers[i].Message)
		}
		gates = append(gates, gate)
	}
	return gates
}

// Stage is one version of a path, with the number of nodes that are at it or past it.
type Stage struct {
	Version string `json:"version"`
	Reached int    `json:"reached"`
}

// Path returns nil unless the target has via.
func (b *Board) Path() (stages []Stage) {
	path := procedure.PathOf(&b.Rollout.Spec.Procedure)
	if len(path) < 2 {
		return nil
	}
	for _, version := range path {
		stage := Stage{Version: version.String()}
		for _, upgrade := range b.all {
			at := upgrade.Spec.FromVersion
			if upgrade.Status.Phase == api.PhaseCompleted {
				at = upgrade.Spec.Procedure.TargetVersion()
			}
			if reached, err := kubeversion.Parse(at); err == nil && reached.Compare(version) >= 0 {
				stage.Reached++
			}
		}
		stages = append(stages, stage)
	}
	return stages
}
