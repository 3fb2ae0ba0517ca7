package cli

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// passage is one node's record in one rollout. rollout is nil when that was deleted.
type passage struct {
	upgrade      *api.NodeUpgrade
	rollout      *api.NodeRollout
	controlPlane bool
}

// passagesOf returns a node's records, oldest first, or only that in the named rollout.
func (c *cluster) passagesOf(ctx context.Context, node, rolloutName string) ([]passage, error) {
	upgrades, err := c.upgradesOfNode(ctx, node, rolloutName)
	if err != nil {
		return nil, err
	}
	rollouts, err := c.rollouts(ctx)
	if err != nil {
		return nil, err
	}
	// If the Node cannot be read, the planner is left to judge what depends on it.
	var object corev1.Node
	controlPlane := c.Get(ctx, client.ObjectKey{Name: node}, &object) == nil && kube.ControlPlane(&object)
	passages := make([]passage, len(upgrades))
	for i, upgrade := range upgrades {
		passages[i] = passage{upgrade: upgrade, controlPlane: controlPlane}
		if at := slices.IndexFunc(rollouts, func(r *api.NodeRollout) bool { return r.UID == upgrade.Spec.RolloutUID }); at >= 0 {
			passages[i].rollout = rollouts[at]
		}
	}
	return passages, nil
}

func (p passage) givenUp() bool { return p.rollout == nil || lifecycle.Aborting(p.rollout) }

// unfit says why the request cannot be made of this record, or returns "".
func (p passage) unfit(request api.Request) string {
	unfit := lifecycle.Unfit(p.upgrade, request.Type)
	switch node := p.upgrade.Spec.NodeName; {
	case request.Type == api.RequestRollBack && unfit == "":
		spec := &p.upgrade.Spec.Procedure
		if p.rollout != nil {
			spec = &p.rollout.Spec.Procedure
		}
		return procedure.WhyNoRollback(spec, p.controlPlane)
	case request.Type != api.RequestRelease || !lifecycle.CanGiveUp(p.upgrade):
		return unfit
	case !p.givenUp():
		return fmt.Sprintf("%s; to cut its work short, first `noderoll abort %s`, and then `noderoll release %s --force`", unfit, p.rollout.Name, node)
	case !request.Force:
		return unfit + "; to cut its work short, add --force"
	}
	return ""
}

// chooseForRequest returns the one record of a node that a request is meant for.
func chooseForRequest(passages []passage, request api.Request) (*api.NodeUpgrade, error) {
	node := passages[0].upgrade.Spec.NodeName
	fit := keep(passages, func(p passage) bool { return p.unfit(request) == "" })
	if len(fit) == 0 {
		var upgrades []*api.NodeUpgrade
		for _, p := range passages {
			upgrades = append(upgrades, p.upgrade)
		}
		return nil, invalidf("%s: %s", node, passages[slices.Index(upgrades, mostRelevant(upgrades))].unfit(request))
	}
	for _, preferred := range []func(passage) bool{
		func(p passage) bool { return lifecycle.HoldsSlot(p.upgrade) },
		func(p passage) bool { return !p.givenUp() && !lifecycle.Ended(p.rollout) },
	} {
		if narrowed := keep(fit, preferred); len(narrowed) > 0 {
			fit = narrowed
		}
	}
	if len(fit) == 1 {
		return fit[0].upgrade, nil
	}
	var names []string
	for _, p := range fit {
		names = append(names, fmt.Sprintf("%s (%s)", p.upgrade.Spec.Rollout, p.upgrade.Status.Phase))
	}
	return nil, invalidf("%s could be meant in rollouts %s; choose one with --rollout", node, prose.List(names))
}

func keep(passages []passage, wanted func(passage) bool) []passage {
	return slices.DeleteFunc(slices.Clone(passages), func(p passage) bool { return !wanted(p) })
}
