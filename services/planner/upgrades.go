package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// planCandidate plans the write that the schedule's decision about a waiting node calls for. It reports whether there is one.
func planCandidate(plan *writePlan, rollout *rolloutView, candidate *schedule.Candidate) bool {
	node, upgrade, blockers := candidate.Node.Object, candidate.Upgrade, candidate.Blockers
	assigned := assignment{rollout.NodeRollout, candidate.Pass}
	if upgrade == nil {
		rollout.counts.Total++
		rollout.counts.Waiting++
	}
	switch {
	case upgrade != nil && operatorRequest(upgrade) != nil:
		// The record's one write goes to answering the operator.
		return false
	case candidate.Restage || candidate.Start != nil && !stagedFor(upgrade, assigned):
		rollout.moving++
		plan.urgent = append(plan.urgent, moveUpgrade{upgrade, lifecycle.Move{
			Event: schemas.NodeRequeued, Reason: "SpecChanged", Message: "The rollout's staging has changed since this node was staged.",
		}})
	case candidate.Start != nil:
		rollout.moving++
		plan.starts = append(plan.starts, start{
			upgrade: upgrade, slot: *candidate.Start, rollout: assigned, kubeletVersion: node.Status.NodeInfo.KubeletVersion, note: candidate.Note,
		})
	case candidate.Stage:
		rollout.moving++
		plan.urgent = append(plan.urgent, stageNode{assigned, node, upgrade})
	case upgrade == nil:
		plan.routine = append(plan.routine, createUpgrade{assigned, node})
	case candidate.Phase() != api.PhaseStaging && len(blockers) > 0 && !slices.Equal(upgrade.Status.Blockers, lifecycle.Bound(blockers)):
		plan.routine = append(plan.routine, setBlockers{upgrade, blockers})
	default:
		return false
	}
	return true
}

func stagedFor(upgrade *api.NodeUpgrade, assigned assignment) bool {
	var wanted api.NodeUpgradeSpec
	assigned.copyTo(&wanted)
	return procedure.StagesAlike(&upgrade.Spec.Procedure, &wanted.Procedure)
}

// planSkipped gives a record to a selected node that needs no upgrade, so that the rollout's counts include it.
func (s *snapshot) planSkipped(plan *writePlan, rollout *rolloutView, node *index.Node) {
	if node.UpgradeIn(rollout.UID) != nil || !s.manages(rollout.NodeRollout) {
		return
	}
	if !rollout.Selects(node) || !rollout.Includes(node) {
		return
	}
	reason, message := rollout.SkipReason(node)
	if reason == "" {
		return
	}
	// It counts as waiting until the record exists, so that the rollout does not finish without it.
	rollout.counts.Total++
	rollout.counts.Waiting++
	plan.routine = append(plan.routine, createSkipped{assignment{rollout.NodeRollout, rollout.NextPass(node)}, node.Object, reason, message})
}

// planUnreachedPass gives a Skipped record to a node that has stopped on the way and will go no further, so that it does not pass for upgraded.
func (s *snapshot) planUnreachedPass(plan *writePlan, rollout *rolloutView, node *index.Node, last *api.NodeUpgrade) {
	followed := func(other *api.NodeUpgrade) bool {
		return other.Spec.RolloutUID == rollout.UID && other.Spec.NodeUID == last.Spec.NodeUID && other.Spec.Pass > last.Spec.Pass
	}
	if !lifecycle.StoppedOnTheWay(last) || rollout.DeletionTimestamp != nil || slices.ContainsFunc(node.Upgrades, followed) {
		return
	}
	reached := last.Spec.Procedure.TargetVersion()
	var reason, why string
	switch {
	case rollout.outcome == nil:
		reason, why = lifecycle.ReasonAborted, "The rollout was aborted."
	case !node.Is(last):
		reason, why = lifecycle.ReasonNodeDeleted, "Its Node was deleted."
	case !rollout.Selects(node):
		reason, why = "NotSelected", "The Node no longer matches the rollout's nodeSelector."
	default:
		return
	}
	rollout.counts.Total++
	rollout.counts.Waiting++
	was := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, UID: last.Spec.NodeUID}}
	from, _ := kubeversion.Parse(reached) // the planner wrote it
	next := procedure.Pass{Number: last.Spec.Pass + 1, From: from, Path: procedure.PathOf(&rollout.Spec.Procedure).After(from)}
	plan.routine = append(plan.routine, createSkipped{assignment{rollout.NodeRollout, next}, was, reason, why + " It got as far as " + reached + "."})
}

// planUpgrade plans the one write, if any, for a NodeUpgrade that got none from the schedule. rollout is nil when that is gone.
func (s *snapshot) planUpgrade(plan *writePlan, rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) {
	s.noteUnpublished(plan, upgrade)
	if rollout == nil && upgrade.DeletionTimestamp == nil {
		plan.urgent = append(plan.urgent, deleteOrphan{upgrade})
		return
	}
	retired := procedure.ByHand(&upgrade.Spec.Procedure) && upgrade.Status.HostChanged && !node.Is(upgrade)
	if retired && lifecycle.HoldsSlot(upgrade) && lifecycle.OpenRequest(upgrade) == nil && upgrade.Status.Phase != api.PhaseReleasing {
		plan.urgent = append(plan.urgent, releaseDeleted{upgrade})
		return
	}
	ownsPhase := lifecycle.Node.Owner(lifecycle.PhaseOf(upgrade)) == lifecycle.Planner
	if ownsPhase && s.planRequest(plan, rollout, node, upgrade) {
		return
	}

	if rollout != nil && schedule.Active(rollout.NodeRollout) && node.LostAfterFailing(upgrade) {
		// The rollout must not finish as Failed in this same decision.
		rollout.moving++
		plan.urgent = append(plan.urgent, skipLostNode{upgrade})
		return
	}
	if !lifecycle.Ended(upgrade) {
		reason, message := s.dismissalReason(rollout, node, upgrade)
		switch {
		case reason == "":
		case lifecycle.CanBackOut(upgrade) && lifecycle.BackoutAsked(upgrade) == nil:
			plan.urgent = append(plan.urgent, requestBackOut{upgrade, reason, message})
			return
		// A stopped run can be resumed, so its waiting nodes stay as they are.
		case ownsPhase && reason != lifecycle.ReasonStopped:
			plan.urgent = append(plan.urgent, moveUpgrade{upgrade, lifecycle.Move{Event: schemas.NodeSkipped, Reason: reason, Message: message}})
			return
		}
	}
	switch recovered := rollout.recovered(upgrade); {
	case ownsPhase && len(recovered) > 0:
		plan.routine = append(plan.routine, forgetRecovered{upgrade, recovered})
	case ownsPhase:
		s.planCleanup(plan, node, upgrade)
	}
}

// dismissalReason says why a node should leave its rollout, or at least hand its slot back. The reason is "" if it should stay.
func (s *snapshot) dismissalReason(rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) (reason, message string) {
	switch {
	case rollout == nil || rollout.DeletionTimestamp != nil || upgrade.DeletionTimestamp != nil:
		return lifecycle.ReasonDeleted, "Its NodeUpgrade or its rollout was deleted."
	case lifecycle.Aborting(rollout.NodeRollout):
		return lifecycle.ReasonAborted, "The rollout was aborted."
	case lifecycle.Ended(rollout.NodeRollout):
		return lifecycle.ReasonAborted, "The rollout ended before this node's turn."
	case !node.Is(upgrade):
		return lifecycle.ReasonNodeDeleted, "Its Node was deleted."
	case s.stopping(rollout.NodeRollout):
		return lifecycle.ReasonStopped, stoppedMessage
	case upgrade.Annotations[api.AnnotationRejected] != "":
		return lifecycle.ReasonRejected, "It was rejected. " + upgrade.Annotations[api.AnnotationRejected]
	case !lifecycle.Waiting(upgrade) || upgrade.Status.Phase == api.PhaseStaging:
		// The causes below apply only while no service is at work on the node.
		return "", ""
	case !rollout.Selects(node):
		return "NotSelected", "The Node no longer matches the rollout's nodeSelector."
	}
	return rollout.SkipReason(node)
}

// planCleanup removes the finalizer of a record that no longer holds a slot. The record must first
// say that all its events are published, because deleting it would lose any that are not.
func (s *snapshot) planCleanup(plan *writePlan, node *index.Node, upgrade *api.NodeUpgrade) {
	needsFinalizer := s.slots[node.Name].Upgrade == upgrade.UID || lifecycle.HoldsSlot(upgrade)
	dropsFinalizer := !needsFinalizer && controllerutil.ContainsFinalizer(upgrade, api.Finalizer)
	switch {
	case !outbox.Settled(upgrade):
		// Any other record gets the mark with its next write, at no extra cost.
		if (lifecycle.Ended(upgrade) || dropsFinalizer) && s.allPublished(upgrade) {
			plan.routine = append(plan.routine, markPublished{upgrade})
		}
	case dropsFinalizer:
		plan.routine = append(plan.routine, removeFinalizer{upgrade})
	}
}
