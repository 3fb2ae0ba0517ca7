package schedule

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

// Active reports whether a rollout has started and still has nodes to see to.
func Active(rollout *api.NodeRollout) bool { return underWay(rollout) && !lifecycle.Aborting(rollout) }

func underWay(rollout *api.NodeRollout) bool {
	phase := rollout.Status.Phase
	return phase == api.PhaseStarting || phase == api.PhaseRolling || phase == api.PhaseHalted
}

// Scope tells which nodes a rollout is about.
type Scope struct {
	rollout   types.UID
	selector  labels.Selector
	target    kubeversion.Version
	hasTarget bool
	// path ends with the target. It is nil if there is none.
	path      kubeversion.Path
	checkOnly bool
	// started is zero until the rollout has.
	started time.Time
	// names is empty when every selected node is meant.
	names sets.Set[string]
}

// ScopeOf reads a rollout's scope. A selector that is invalid selects nothing.
func ScopeOf(rollout *api.NodeRollout) Scope {
	s := Scope{rollout: rollout.UID, selector: kube.Selector(&rollout.Spec.NodeSelector), names: sets.New(rollout.Spec.NodeNames...), checkOnly: rollout.Spec.CheckOnly}
	var err error
	s.target, err = kubeversion.Parse(rollout.Spec.TargetVersion())
	s.hasTarget, s.path = err == nil, procedure.PathOf(&rollout.Spec.Procedure)
	if history := rollout.Status.History; len(history) > 0 {
		// The history has the planner's clock, and creation times have the API server's. Take the later,
		// or a planner whose clock is behind would leave out nodes that joined just before the rollout.
		s.started = history[0].Time.Time
		if s.started.Before(rollout.CreationTimestamp.Time) {
			s.started = rollout.CreationTimestamp.Time
		}
	}
	return s
}

// Selects reports whether the node exists and matches.
func (s Scope) Selects(node *index.Node) bool {
	return node.Object != nil && s.selector.Matches(labels.Set(node.Object.Labels))
}

// Includes reports whether a selected node belongs in the rollout. Without a target, nothing
// tells that a node that joined later needs it, and an autoscaler would keep it going for ever.
func (s Scope) Includes(node *index.Node) bool {
	if len(s.names) > 0 && !s.names.Has(node.Name) {
		return false
	}
	return s.hasTarget || s.started.IsZero() || !node.Object.CreationTimestamp.After(s.started)
}
