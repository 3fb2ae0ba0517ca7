package planner

import (
	"context"
	"crypto/rand"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/events/outbox"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/schemas"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// planCandidate acts on the decision for a waiting node. It reports whether that takes a write.
func (p *planner) planCandidate(work *agenda, rollout *rolloutView, candidate *schedule.Candidate) bool {
	node, upgrade, blockers := candidate.Node.Object, candidate.Upgrade, candidate.Blockers
	if upgrade == nil {
		rollout.counts.Total++
		rollout.counts.Waiting++
	}
	switch {
	case upgrade != nil && lifecycle.OpenRequest(upgrade) != nil && upgrade.Spec.Request.Type != api.RequestBackOut:
		return false
	case candidate.Start != nil && !procedure.StagesAlike(&upgrade.Spec.Procedure, &rollout.Spec.Procedure):
		rollout.moving++
		move := lifecycle.Move{Event: schemas.NodeRequeued, Reason: "SpecChanged", Message: "The rollout's staging has changed since this node was staged."}
		work.urgent = append(work.urgent, asChore(func(ctx context.Context) error { return advance(ctx, p, upgrade, move, nil) }))
	case candidate.Start != nil:
		rollout.moving++
		work.starts = append(work.starts, start{
			upgrade: upgrade, slot: *candidate.Start, rollout: rollout.NodeRollout, kubeletVersion: node.Status.NodeInfo.KubeletVersion,
		})
	case candidate.Stage:
		rollout.moving++
		work.urgent = append(work.urgent, asChore(func(ctx context.Context) error { return p.selectForStaging(ctx, rollout.NodeRollout, node, upgrade) }))
	case upgrade == nil:
		work.routine = append(work.routine, asChore(func(ctx context.Context) error {
			_, err := p.create(ctx, rollout.NodeRollout, node)
			return err
		}))
	case candidate.Phase() != api.PhaseStaging && len(blockers) > 0 && !slices.Equal(upgrade.Status.Blockers, lifecycle.Bound(blockers)):
		work.routine = append(work.routine, asChore(func(ctx context.Context) error {
			_, err := writeStatus(ctx, p, upgrade, func(next *api.NodeUpgrade) error {
				lifecycle.Block(next, blockers)
				return nil
			})
			return err
		}))
	default:
		return false
	}
	return true
}

// planSkipped gives a record to a selected node that needs no upgrade, so that the rollout accounts for it.
func (p *planner) planSkipped(work *agenda, rollout *rolloutView, node *index.Node) {
	if node.UpgradeIn(rollout.UID) != nil || !p.mine(rollout.NodeRollout) || !rollout.Selects(node) || !rollout.Includes(node) {
		return
	}
	reason, message := rollout.SkipReason(node)
	if reason == "" {
		return
	}
	rollout.counts.Total++
	rollout.counts.Waiting++
	object := node.Object
	work.routine = append(work.routine, asChore(func(ctx context.Context) error {
		upgrade, err := p.create(ctx, rollout.NodeRollout, object)
		if err != nil {
			return err
		}
		return advance(ctx, p, upgrade, lifecycle.Move{Event: schemas.NodeSkipped, Reason: reason, Message: message}, nil)
	}))
}

// planRecord finds the one write, if any, that a record needs apart from the schedule. rollout is nil when that is gone.
func (p *planner) planRecord(work *agenda, rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade, slots ledger.Slots) {
	urgently := func(write func(context.Context) error) { work.urgent = append(work.urgent, asChore(write)) }
	if p.sender.chase(upgrade, work.now) {
		work.recheckIn(ownersTurn)
	}
	if rollout == nil && upgrade.DeletionTimestamp == nil {
		urgently(func(ctx context.Context) error { return p.deleteOrphan(ctx, upgrade) })
		return
	}
	plannersOwn := lifecycle.Node.Owner(lifecycle.PhaseOf(upgrade)) == lifecycle.Planner
	if plannersOwn && p.planRequest(work, rollout, node, upgrade) {
		return
	}

	if !lifecycle.Ended(upgrade) {
		reason, message := p.dismissal(rollout, node, upgrade)
		switch {
		case reason == "":
		case lifecycle.CanBackOut(upgrade) && lifecycle.BackoutAsked(upgrade) == nil:
			urgently(func(ctx context.Context) error { return p.askToBackOut(ctx, upgrade, reason, message) })
			return
		case plannersOwn && reason != lifecycle.ReasonStopped:
			urgently(func(ctx context.Context) error {
				return advance(ctx, p, upgrade, lifecycle.Move{Event: schemas.NodeSkipped, Reason: reason, Message: message}, nil)
			})
			return
		}
	}
	if !plannersOwn {
		return
	}
	if tidy := p.tidying(upgrade, slots[node.Name].Upgrade == upgrade.UID); tidy != nil {
		work.routine = append(work.routine, asChore(tidy))
	}
}

// dismissal says why a node should leave its rollout, or at least hand its slot back.
func (p *planner) dismissal(rollout *rolloutView, node *index.Node, upgrade *api.NodeUpgrade) (reason, message string) {
	switch {
	case rollout == nil || rollout.DeletionTimestamp != nil || upgrade.DeletionTimestamp != nil:
		return lifecycle.ReasonDeleted, "Its NodeUpgrade or its rollout was deleted."
	case lifecycle.Aborting(rollout.NodeRollout):
		return lifecycle.ReasonAborted, "The rollout was aborted."
	case lifecycle.Ended(rollout.NodeRollout):
		return lifecycle.ReasonAborted, "The rollout ended before this node's turn."
	case !node.Is(upgrade):
		return lifecycle.ReasonNodeDeleted, "Its Node was deleted."
	case p.stopping(rollout.NodeRollout):
		return lifecycle.ReasonStopped, "`noderoll run` was stopped. The same command resumes it."
	case upgrade.Annotations[api.AnnotationRejected] != "":
		return lifecycle.ReasonRejected, "It was rejected. " + upgrade.Annotations[api.AnnotationRejected]
	case !lifecycle.Waiting(upgrade) || upgrade.Status.Phase == api.PhaseStaging:
		return "", ""
	case !rollout.Selects(node):
		return "NotSelected", "The Node no longer matches the rollout's nodeSelector."
	}
	return rollout.SkipReason(node)
}

// tidying returns the write that a resting record still needs: the mark that its events are out, then the end of its finalizer.
func (p *planner) tidying(upgrade *api.NodeUpgrade, inLedger bool) func(context.Context) error {
	needsFinalizer := inLedger || lifecycle.HoldsSlot(upgrade)
	dropsFinalizer := !needsFinalizer && controllerutil.ContainsFinalizer(upgrade, api.Finalizer)
	switch {
	case !outbox.Settled(upgrade):
		if (lifecycle.Ended(upgrade) || dropsFinalizer) && p.term.Outbox.Mark(upgrade).Published >= lifecycle.Sequence(upgrade) {
			return func(ctx context.Context) error { return stamp(ctx, p, upgrade) }
		}
	case dropsFinalizer:
		return func(ctx context.Context) error {
			_, err := writeObject(ctx, p, upgrade, func(next *api.NodeUpgrade) { controllerutil.RemoveFinalizer(next, api.Finalizer) })
			return err
		}
	}
	return nil
}

// stamp writes nothing but the outbox mark, which every write carries.
func stamp[T lifecycle.Record](ctx context.Context, p *planner, record T) error {
	_, err := writeStatus(ctx, p, record, func(T) error { return nil })
	return err
}

func (p *planner) create(ctx context.Context, rollout *api.NodeRollout, node *corev1.Node) (*api.NodeUpgrade, error) {
	upgrade := &api.NodeUpgrade{
		ObjectMeta: metav1.ObjectMeta{
			Name: lifecycle.UpgradeName(rollout, node), Labels: map[string]string{api.LabelRollout: rollout.Name},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: api.GroupVersion.String(), Kind: "NodeRollout", Name: rollout.Name, UID: rollout.UID, Controller: new(true),
			}},
		},
		Spec: api.NodeUpgradeSpec{
			Rollout: rollout.Name, RolloutUID: rollout.UID, NodeName: node.Name, NodeUID: node.UID,
			FromVersion: node.Status.NodeInfo.KubeletVersion, Procedure: *rollout.Spec.Procedure.DeepCopy(),
		},
	}
	err := p.term.API.Create(ctx, upgrade)
	if apierrors.IsAlreadyExists(err) {
		err = apierrors.NewConflict(api.GroupVersion.WithResource("nodeupgrades").GroupResource(), upgrade.Name, err)
	}
	return upgrade, p.wrote(ctx, upgrade, upgrade, err)
}

func (p *planner) selectForStaging(ctx context.Context, rollout *api.NodeRollout, node *corev1.Node, upgrade *api.NodeUpgrade) (err error) {
	if upgrade == nil {
		upgrade, err = p.create(ctx, rollout, node)
	} else {
		upgrade, err = p.copyProcedure(ctx, rollout, upgrade)
	}
	if err != nil {
		return err
	}
	return advance(ctx, p, upgrade, lifecycle.Move{Event: schemas.NodeSelected}, nil)
}

func (p *planner) copyProcedure(ctx context.Context, rollout *api.NodeRollout, upgrade *api.NodeUpgrade) (*api.NodeUpgrade, error) {
	if equality.Semantic.DeepEqual(&upgrade.Spec.Procedure, &rollout.Spec.Procedure) {
		return upgrade, nil
	}
	return writeObject(ctx, p, upgrade, func(next *api.NodeUpgrade) { next.Spec.Procedure = *rollout.Spec.Procedure.DeepCopy() })
}

func (p *planner) askToBackOut(ctx context.Context, upgrade *api.NodeUpgrade, reason, message string) error {
	_, err := writeObject(ctx, p, upgrade, func(next *api.NodeUpgrade) {
		next.Spec.Request = &api.Request{ID: rand.Text(), Type: api.RequestBackOut, Reason: reason, Message: message}
	})
	return err
}

// deleteOrphan does not wait for the garbage collector, which may not know these kinds yet.
func (p *planner) deleteOrphan(ctx context.Context, upgrade *api.NodeUpgrade) error {
	rollout := &api.NodeRollout{}
	if err := p.term.API.Get(ctx, client.ObjectKey{Name: upgrade.Spec.Rollout}, rollout); client.IgnoreNotFound(err) != nil {
		return err
	}
	if rollout.UID == upgrade.Spec.RolloutUID {
		p.take(rollout)
		return nil
	}
	if err := p.term.API.Delete(ctx, upgrade, client.Preconditions{UID: &upgrade.UID}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return err
	}
	return p.reread(ctx, upgrade)
}
