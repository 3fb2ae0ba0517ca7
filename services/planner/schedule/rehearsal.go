package schedule

import (
	"fmt"
	"slices"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

const (
	// leastRehearsedAtOnce keeps a rollout that takes one node at a time from also rehearsing them one at a time.
	leastRehearsedAtOnce = 10
)

// findUnrehearsed lists the nodes that the first control plane waits for, and those that cannot be rehearsed now.
// kubeadm cannot take a control plane back, so whatever would stop a worker must be known before that.
func (d *decider) findUnrehearsed(rollout *activeRollout) {
	if rollout.Rollout.Spec.Upgrade.Kubeadm == nil || rollout.nextControlPlane == nil || rollout.controlPlaneBegun {
		return
	}
	for _, candidate := range rollout.Waiting {
		switch node := candidate.Node; {
		case candidate.Phase() == api.PhasePending && !stagedUnrehearsed(candidate.Upgrade), rollout.isAhead(candidate):
		// Nothing is drained before the control plane, so a full node would stay full.
		case !node.Ready || d.busy[node] != nil || d.owners[node] != rollout || candidate.Upgrade != nil && candidate.Upgrade.Status.Reason == lifecycle.ReasonNodeFull:
			rollout.unrehearsable = append(rollout.unrehearsable, node.Name)
		default:
			candidate.Restage = candidate.Phase() == api.PhasePending
			rollout.unrehearsed = append(rollout.unrehearsed, candidate)
		}
	}
}

// stagedUnrehearsed reports whether a node was staged by the first release, which had no rehearsal.
func stagedUnrehearsed(upgrade *api.NodeUpgrade) bool {
	ran := func(name string) bool { return lifecycle.ActionStatus(upgrade, api.PointStage, name).Try > 0 }
	return ran(procedure.KubeadmAction) && !ran(procedure.RehearsalAction)
}

// rehearsalBlockers holds a control plane that is staged until every other node has been rehearsed too.
func (rollout *activeRollout) rehearsalBlockers(candidate *Candidate) []api.Blocker {
	if len(rollout.unrehearsed) == 0 || !candidate.Node.ControlPlane || candidate.Phase() != api.PhasePending {
		return nil
	}
	var names []string
	for _, other := range rollout.unrehearsed {
		names = append(names, other.Node.Name)
	}
	return blocked(lifecycle.ReasonRehearsing, "A control plane cannot be taken back, so it starts when every Ready node has been rehearsed. Left: %s.", prose.List(names))
}

// startNote names the nodes that a control plane does not wait for.
func (rollout *activeRollout) startNote(candidate *Candidate) string {
	if len(rollout.unrehearsable) == 0 || !candidate.Node.ControlPlane {
		return ""
	}
	return fmt.Sprintf("Not rehearsed, being not Ready, full or in another rollout: %s.", prose.List(rollout.unrehearsable))
}

// stageAll stages the candidates, a limited number at a time.
func (rollout *activeRollout) stageAll(candidates []*Candidate) {
	if len(rollout.Holds) > 0 {
		return
	}
	for _, candidate := range candidates {
		rollout.stage(candidate, max(2*rollout.Window, leastRehearsedAtOnce))
	}
}

// check decides for a checkOnly rollout. It shares no state with the other rollouts, and so holds none of them up.
func (d *decider) check(object *api.NodeRollout) *Outcome {
	rollout := &activeRollout{Outcome: Outcome{Rollout: object}, Scope: ScopeOf(object)}
	rollout.Holds = d.holdsOf(rollout)
	var free []*Candidate
	for _, node := range d.Fleet.Nodes() {
		upgrade := node.UpgradeIn(object.UID)
		if reason, _ := rollout.SkipReason(node); reason != "" || !rollout.Selects(node) || !rollout.waitsForSlot(node, upgrade) {
			continue
		}
		candidate := &Candidate{Node: node, Upgrade: upgrade, Pass: rollout.NextPass(node), Blockers: rollout.Holds}
		rollout.Waiting = append(rollout.Waiting, candidate)
		switch holder := node.SlotHolder(); {
		case candidate.Phase() == api.PhaseStaging:
			rollout.countStaging(upgrade)
		case holder != nil:
			candidate.Blockers = blocked("OtherRollout", "The node is in flight in rollout %s. It is checked after that.", holder.Spec.Rollout)
		default:
			free = append(free, candidate)
		}
	}
	rollout.Window = procedure.Window(&object.Spec.Strategy, len(rollout.Waiting))
	rollout.stageAll(free)
	for _, candidate := range slices.DeleteFunc(free, func(candidate *Candidate) bool { return candidate.Stage || len(candidate.Blockers) > 0 }) {
		candidate.Blockers = blocked(ReasonQueued, "It is checked when its turn comes.")
	}
	return &rollout.Outcome
}

// countStaging leaves out a node that only waits for room, or a few full nodes would keep all others from being staged.
func (rollout *activeRollout) countStaging(upgrade *api.NodeUpgrade) {
	if upgrade.Status.Reason != lifecycle.ReasonNodeFull {
		rollout.staging++
	}
}
