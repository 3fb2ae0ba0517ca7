package drainer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/action"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/runtime/worker"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
	"github.com/noderoll/noderoll/schemas"
)

// restore lifts the fence, and waits until a node that was upgraded or rolled back is healthy: Ready, with the agents that it had.
func (d *drainer) restore(ctx context.Context, task worker.NodeTask) (lifecycle.Move, error) {
	changed := wake.NewSignal()
	defer d.changed.Subscribe(task.Record().Spec.NodeName, changed)()
	timeout := task.Record().Spec.Procedure.Upgrade.ConfirmTimeout.Or(procedure.DefaultConfirmTimeout)

	for started := time.Now(); ; {
		var blockers []api.Blocker
		err := d.liftFence(ctx, task)
		if err == nil {
			blockers, err = d.restoreBlockers(ctx, task.Record())
		}
		switch {
		case err != nil && action.EndsPhase(ctx, err):
			return lifecycle.Move{}, err
		case err != nil:
			blockers = []api.Blocker{errorBlocker(err)}
		case len(blockers) == 0:
			return lifecycle.Move{Event: schemas.NodeRestored}, nil
		}
		if wake.Closed(task.Stop()) {
			return lifecycle.Move{}, lifecycle.ErrStopped
		}
		if timeout > 0 && time.Since(started) >= timeout {
			reason, summary := lifecycle.Summarize(blockers)
			after := map[bool]string{false: "upgrade", true: "rollback"}[lifecycle.RollingBack(task.Record())]
			return lifecycle.Fail(task.Record(), reason, fmt.Sprintf("It had not recovered %s after its %s. %s", prose.Duration(timeout), after, summary)), nil
		}
		err = task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
			lifecycle.Block(upgrade, blockers)
			return nil
		})
		if err != nil {
			return lifecycle.Move{}, err
		}
		if err := changed.Wait(ctx, task.Stop(), 2*time.Second); err != nil {
			return lifecycle.Move{}, err
		}
	}
}

func (d *drainer) liftFence(ctx context.Context, task worker.NodeTask) error {
	if task.Record().Status.Changes.Fence == "" {
		return nil
	}
	if err := d.changes.Fence(ctx, task.Record()); err != nil {
		return err
	}
	return task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		upgrade.Status.Changes.Fence = ""
		return nil
	})
}

func (d *drainer) restoreBlockers(ctx context.Context, upgrade *api.NodeUpgrade) ([]api.Blocker, error) {
	node, err := kube.NodeOf(ctx, d.client, upgrade)
	if err != nil {
		return nil, err
	}
	if !kube.NodeReady(node) {
		return []api.Blocker{{Reason: lifecycle.ReasonNodeNotReady, Message: "The node is not Ready. It goes on when its kubelet reports Ready."}}, nil
	}
	if upgrade.Status.Drain == nil || len(upgrade.Status.Drain.ReadyDaemonSets) == 0 {
		return nil, nil
	}
	pods, err := kube.PodsOn(ctx, d.client, node.Name)
	if err != nil {
		return nil, err
	}
	var blockers []api.Blocker
	for _, daemonSet := range upgrade.Status.Drain.ReadyDaemonSets {
		if slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return kube.DaemonSetOf(pod) == daemonSet && kube.PodReady(pod) }) {
			continue
		}
		wanted, err := d.stillWants(ctx, daemonSet, node)
		if err != nil {
			return nil, err
		}
		if wanted {
			blockers = append(blockers, api.Blocker{
				Reason: "DaemonSetNotReady", Message: fmt.Sprintf("DaemonSet %s had a ready pod on the node, and has none now. It goes on when that pod is ready.", daemonSet),
			})
		}
	}
	return blockers, nil
}

// stillWants reports whether a DaemonSet exists and would still put a pod on the node.
func (d *drainer) stillWants(ctx context.Context, key string, node *corev1.Node) (bool, error) {
	namespace, name, _ := strings.Cut(key, "/")
	var daemonSet appsv1.DaemonSet
	err := d.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &daemonSet)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// A taint that was added after its old pod started keeps the new one off for good. The fence and Kubernetes' own taints go away by themselves.
	pod := &corev1.Pod{Spec: daemonSet.Spec.Template.Spec}
	if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return kube.Repels(&taint) && taint.Key != api.TaintFence && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") && !kube.Tolerates(pod, &taint)
	}) {
		return false, nil
	}
	return nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
}
