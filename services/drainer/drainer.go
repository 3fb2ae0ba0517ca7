// Package drainer empties a node and gives it back.
package drainer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/fleet"
	"github.com/noderoll/noderoll/internal/kube"
	"github.com/noderoll/noderoll/internal/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/policy/live"
	"github.com/noderoll/noderoll/internal/service"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/internal/worker"
)

type drainer struct {
	term  *service.Term
	rules *live.Rules
	fleet *fleet.State
	// changed is keyed by a node's name, or by a budget's namespace/name.
	changed wake.Hub
}

// New defines the service. The sources are Rego beside that in the ConfigMaps.
func New(sources []policy.Source) service.Definition {
	return service.Definition{Service: lifecycle.Drainer, Setup: func(ctx context.Context, term *service.Term) error {
		// A drain asks again every few seconds, so it needs no signal.
		rules, err := live.Follow(ctx, term, sources, func() {})
		if err != nil {
			return err
		}
		d := &drainer{term: term, rules: rules, fleet: fleet.New()}
		if err := d.fleet.Follow(ctx, term.Cache, d.notice); err != nil {
			return err
		}
		return worker.Register(ctx, term, worker.Phases{Node: map[api.Phase]worker.Handler[*api.NodeUpgrade]{
			api.PhaseDraining:    d.drain,
			api.PhaseRestoring:   d.restore,
			api.PhaseUncordoning: d.uncordon,
			api.PhaseReverting:   d.revert,
			api.PhaseReleasing:   d.release,
		}})
	}}
}

func (d *drainer) notice(object client.Object, _, matters bool) {
	if !matters {
		return
	}
	switch object := object.(type) {
	case *corev1.Node:
		d.changed.Raise(object.Name)
	case *corev1.Pod:
		d.changed.Raise(object.Spec.NodeName)
	case *policyv1.PodDisruptionBudget:
		d.changed.Raise(kube.Key(object))
	}
}
