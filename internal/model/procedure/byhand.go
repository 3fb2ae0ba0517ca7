package procedure

import (
	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

// UndrainAction names the one step of `noderoll drain`: a wait for `noderoll undrain`.
const UndrainAction = "undrain"

// ByHand reports whether a procedure is that of `noderoll drain`.
func ByHand(p *api.Procedure) bool {
	steps := p.Upgrade.Steps
	return p.Target == nil && len(steps) == 1 && steps[0].Name == UndrainAction && steps[0].Await != nil
}

// AwaitsUndrain reports whether a node has been drained by hand, and so needs no service until someone undrains it.
func AwaitsUndrain(upgrade *api.NodeUpgrade) bool {
	return ByHand(&upgrade.Spec.Procedure) && upgrade.Status.Phase == api.PhaseUpgrading &&
		lifecycle.ActionStatus(upgrade, api.PointSteps, UndrainAction).State == api.ActionRunning
}
