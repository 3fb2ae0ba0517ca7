package planner

import (
	"context"
	"errors"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/schemas"
)

// start is a node that is about to get its slot.
type start struct {
	upgrade *api.NodeUpgrade
	slot    ledger.Slot
	rollout *api.NodeRollout
	// kubeletVersion is the node's at this moment.
	kubeletVersion string
}

// repairLedger makes the ledger agree with the records, whatever the last planner left half done.
func (p *planner) repairLedger(ctx context.Context) error {
	p.ledgerStale = true
	slots, err := p.settledSlots(ctx)
	if err != nil {
		return err
	}
	return p.admit(ctx, slots, nil)
}

// settledSlots returns the ledger's slots without those that were given back, and with any that it has lost.
func (p *planner) settledSlots(ctx context.Context) (ledger.Slots, error) {
	if p.ledgerStale {
		read, err := ledger.Read(ctx, p.term.API, p.term.Settings.Namespace)
		if err != nil {
			return nil, err
		}
		p.ledger, p.ledgerStale = read, false
	}
	slots := maps.Clone(p.ledger.Slots)
	for name, slot := range p.ledger.Slots {
		free, err := p.slotIsFree(ctx, name, slot)
		if err != nil {
			return nil, err
		}
		if free {
			delete(slots, name)
		}
	}
	p.index.View(func() {
		for _, node := range p.index.Nodes() {
			if holder := node.SlotHolder(); holder != nil && slots[node.Name].Upgrade != holder.UID {
				slots[node.Name] = ledger.Slot{Upgrade: holder.UID}
			}
		}
	})
	return slots, nil
}

func (p *planner) slotIsFree(ctx context.Context, nodeName string, slot ledger.Slot) (bool, error) {
	holder := p.holderOf(nodeName, slot)
	if holder == nil || lifecycle.Sequence(holder) < slot.After {
		// Only the API server can tell a record that is gone from a cache that is behind.
		var live api.NodeUpgradeList
		if err := p.term.API.List(ctx, &live, client.MatchingFields{"spec.nodeName": nodeName}); err != nil {
			return false, err
		}
		i := slices.IndexFunc(live.Items, func(upgrade api.NodeUpgrade) bool { return upgrade.UID == slot.Upgrade })
		if i < 0 {
			return true, nil
		}
		holder = &live.Items[i]
		p.take(holder)
	}
	if lifecycle.Sequence(holder) > slot.After {
		return !lifecycle.HoldsSlot(holder), nil
	}
	// The slot was written and node.ready was not. Whoever wrote it may still be about to,
	// so the record must change first: that write of theirs then fails its resourceVersion check.
	_, err := writeStatus(ctx, p, holder, func(next *api.NodeUpgrade) error {
		lifecycle.Say(next, "NoSlot", "A start was cut short at version "+holder.ResourceVersion+" of this record. It waits for its turn again.")
		return nil
	})
	return err == nil, ignoreOvertaken(err)
}

func (p *planner) holderOf(nodeName string, slot ledger.Slot) (holder *api.NodeUpgrade) {
	p.index.View(func() {
		for _, upgrade := range p.index.Node(nodeName).Upgrades {
			if upgrade.UID == slot.Upgrade {
				holder = upgrade
			}
		}
	})
	return holder
}

// admit starts nodes in three steps: each record takes its copy of the spec and its finalizer,
// one ledger write gives them all their slots, and only then is each node.ready.
func (p *planner) admit(ctx context.Context, slots ledger.Slots, starts []start) error {
	prepared := make([]*api.NodeUpgrade, len(starts))
	var chores []chore
	for i, start := range starts {
		chores = append(chores, asChore(func(ctx context.Context) error {
			upgrade, err := writeObject(ctx, p, start.upgrade, func(next *api.NodeUpgrade) {
				controllerutil.AddFinalizer(next, api.Finalizer)
				next.Spec.Procedure = *start.rollout.Spec.Procedure.DeepCopy()
				// One empty entry switches field tracking off, which makes the record and each write to come smaller.
				next.ManagedFields = []metav1.ManagedFieldsEntry{{}}
				next.Spec.Soak = start.rollout.Spec.Strategy.Soak
				if next.Status.Attempt == 0 {
					next.Spec.FromVersion = start.kubeletVersion
				}
			})
			if err == nil {
				prepared[i] = upgrade
			}
			return err
		}))
	}
	preparing := together(ctx, chores)

	slots, chores = maps.Clone(slots), nil
	for i, upgrade := range prepared {
		if upgrade == nil {
			continue
		}
		slots[upgrade.Spec.NodeName] = starts[i].slot
		chores = append(chores, asChore(func(ctx context.Context) error {
			move := lifecycle.Move{Event: schemas.NodeReady}
			if note, approved := upgrade.Annotations[api.AnnotationApproved]; approved {
				move.Reason, move.Message = "Approved", note
			}
			return advance(ctx, p, upgrade, move, nil)
		}))
	}
	if len(chores) > 0 || !slots.Equal(p.ledger.Slots) {
		written, err := p.ledger.Write(ctx, p.term.API, slots)
		if err != nil {
			p.ledgerStale = true
			return err
		}
		p.ledger = written
	}
	return errors.Join(preparing, together(ctx, chores))
}
