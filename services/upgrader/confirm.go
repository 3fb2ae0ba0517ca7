package upgrader

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/kubeversion"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// confirm waits for the Node itself to show the upgrade, or the rollback. A step's exit status alone proves nothing.
func (u *upgrader) confirm(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	changed := wake.NewSignal()
	defer u.nodeChanged.Subscribe(task.Record().Spec.NodeName, changed)()
	timeout := task.Record().Spec.Procedure.Upgrade.ConfirmTimeout.Or(procedure.DefaultConfirmTimeout)
	done, change, succeeded := schemas.NodeUpgraded, "upgrade", "Every step succeeded"
	if lifecycle.RollingBack(task.Record()) {
		done, change, succeeded = schemas.NodeRolledBack, "rollback", "Every rollback action succeeded"
	}

	// The clock runs through errors, but starts anew with the next Lease, so that time without an API server does not count.
	for started := time.Now(); ; {
		missing, err := u.missingFromNode(ctx, task.Record())
		if err != nil && action.EndsPhase(ctx, err) {
			return lifecycle.Move{}, err
		}
		if err != nil {
			missing = fmt.Sprintf("the Node cannot be read (%v)", err)
		}
		if missing == "" {
			return lifecycle.Move{Event: done}, nil
		}
		if timeout > 0 && time.Since(started) >= timeout {
			return lifecycle.Fail(task.Record(), lifecycle.ReasonNotConfirmed, fmt.Sprintf("%s, but after %s %s.", succeeded, prose.Duration(timeout), missing)), nil
		}
		message := fmt.Sprintf("%s, but %s. It goes on when the Node shows the %s.", succeeded, missing, change)
		if timeout == 0 {
			message += " " + lifecycle.WayOut(task.Record()) + "."
		}
		if err := task.Say(ctx, "Confirming", message); err != nil {
			return lifecycle.Move{}, err
		}
		if err := changed.Wait(ctx, task.Stop(), 2*time.Second); err != nil {
			return lifecycle.Move{}, err
		}
		if wake.Closed(task.Stop()) {
			return lifecycle.Move{}, lifecycle.ErrStopped
		}
	}
}

func (u *upgrader) missingFromNode(ctx context.Context, upgrade *api.NodeUpgrade) (string, error) {
	node, err := kube.NodeOf(ctx, u.cluster, upgrade)
	if err != nil {
		return "", err
	}
	var pods []*corev1.Pod
	if kube.ControlPlane(node) {
		pods, err = kube.PodsOn(ctx, u.cluster, node.Name)
	}
	return unconfirmed(upgrade, node, pods), err
}

// unconfirmed says what the node does not show yet, or returns "".
func unconfirmed(upgrade *api.NodeUpgrade, node *corev1.Node, pods []*corev1.Pod) string {
	for _, status := range upgrade.Status.Actions {
		if status.State == api.ActionSucceeded && status.BootID != "" && status.BootID == node.Status.NodeInfo.BootID {
			return "the Node still has the boot ID from before its reboot"
		}
	}
	target, err := kubeversion.Parse(upgrade.Spec.Procedure.TargetVersion())
	if err != nil {
		return ""
	}
	if lifecycle.RollingBack(upgrade) {
		if target, err = kubeversion.Parse(upgrade.Spec.FromVersion); err != nil {
			return "the version that the kubelet had is not on record"
		}
	}
	if reported := node.Status.NodeInfo.KubeletVersion; !kubeversion.Meets(reported, target.String()) {
		return fmt.Sprintf("the kubelet still reports %s, not %s", reported, target)
	}
	for _, pod := range pods {
		if running, isAPIServer := kube.APIServerVersion(pod); isAPIServer && running.Compare(target) < 0 {
			return fmt.Sprintf("its API server still runs %s, not %s", running, target)
		}
	}
	return ""
}
