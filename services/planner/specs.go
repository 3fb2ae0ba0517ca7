package planner

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
)

// readServerVersion keeps the version of a control plane that is no Node, and so sends no signal when it is upgraded.
func (p *planner) readServerVersion(ctx context.Context) (err error) {
	if time.Since(p.serverRead) < 15*time.Second {
		return nil
	}
	var version kubeversion.Version
	if version, err = kube.ServerVersion(ctx, p.term.API); err == nil {
		p.server, p.serverRead = version, time.Now()
	}
	return err
}

type specVersion struct {
	uid        types.UID
	generation int64
}

// checkSpecs validates each version of a spec once.
func (p *planner) checkSpecs(rollouts []*api.NodeRollout) {
	flaws := make(map[specVersion]*api.Blocker, len(rollouts))
	for _, rollout := range rollouts {
		version := specVersion{rollout.UID, rollout.Generation}
		flaw, known := p.flaws[version]
		if !known {
			flaw = p.findFlaw(rollout)
		}
		flaws[version] = flaw
	}
	p.flaws = flaws
}

func (p *planner) flawOf(rollout *api.NodeRollout) *api.Blocker {
	return p.flaws[specVersion{rollout.UID, rollout.Generation}]
}

func (p *planner) findFlaw(rollout *api.NodeRollout) *api.Blocker {
	if problems := procedure.Validate(&rollout.Spec, p.term.Settings.JobNamespaces()); len(problems) > 0 {
		return &api.Blocker{Reason: lifecycle.ReasonRefused, Message: problems.ToAggregate().Error()}
	}
	if local := procedure.FirstLocal(&rollout.Spec.Procedure); local != nil && p.Only == "" {
		return &api.Blocker{
			Reason:  lifecycle.ReasonNeedsLocalRun,
			Message: fmt.Sprintf("%s is a local action, which runs only under `noderoll run`. Use a job, host or http action instead.", local),
		}
	}
	return nil
}
