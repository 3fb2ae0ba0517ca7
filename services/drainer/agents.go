package drainer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	// agentOrder is where the second half of a drain begins.
	agentOrder = 1000
	// attachmentIndex finds VolumeAttachments by node.
	attachmentIndex = "spec.nodeName"
)

// agent reports whether a pod leaves only after the volumes have, and behind the fence.
func (p *pod) agent() bool {
	return p.verdict.Order >= agentOrder || p.query.Pod.OwnerKind == "DaemonSet" || p.query.Pod.CameBack
}

// awaitVolumeDetachment waits for the volumes of the pods that have left. Their storage agent
// must still be there to unmount them, and a reboot would leave them stuck on this node.
func (d *drain) awaitVolumeDetachment(ctx context.Context, node *survey) ([]api.Blocker, error) {
	if procedure.Mode(&d.task.Record().Spec.Procedure) != api.ModeDrain {
		return nil, nil
	}
	var attachments storagev1.VolumeAttachmentList
	if err := d.term.Cache.List(ctx, &attachments, client.MatchingFields{attachmentIndex: node.Name}); err != nil {
		return nil, err
	}
	var blockers []api.Blocker
	for _, attachment := range kube.Pointers(attachments.Items) {
		// A volume that is written into a pod has no name to match it by.
		volume := attachment.Spec.Source.PersistentVolumeName
		if volume == nil || slices.ContainsFunc(node.pods, func(pod *pod) bool { return !kube.PodFinished(pod.Pod) && slices.Contains(pod.volumes, *volume) }) {
			continue
		}
		message := fmt.Sprintf("Volume %s is still attached. The drain goes on when driver %s has detached it", *volume, attachment.Spec.Attacher)
		if failure := attachment.Status.DetachError; failure != nil {
			message += "; it says: " + failure.Message
		}
		blockers = append(blockers, api.Blocker{Reason: "VolumeAttached", Message: message})
	}
	slices.SortFunc(blockers, func(a, b api.Blocker) int { return strings.Compare(a.Message, b.Message) })
	return blockers, nil
}

// raiseFence comes last, so that a node whose drain is blocked keeps its agents, also through their own rollouts.
func (d *drain) raiseFence(ctx context.Context, node *survey) ([]api.Blocker, error) {
	upgrade := d.task.Record()
	mode := procedure.DaemonSets(&upgrade.Spec.Procedure, upgrade.Spec.FromVersion)
	needed := slices.ContainsFunc(node.pods, func(pod *pod) bool { return !pod.stays() }) || mode == api.DaemonSetsEvictAll && !node.lastNode
	if mode == api.DaemonSetsKeep || !needed && upgrade.Status.Changes.Fence == "" || d.fenced && fence.Tainted(node.Node) {
		return nil, nil
	}
	err := d.task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		// After a retry with another mode, the record keeps the greater of the two.
		if upgrade.Status.Changes.Fence != api.DaemonSetsEvictAll {
			upgrade.Status.Changes.Fence = mode
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = kube.EditNode(ctx, d.term.API, upgrade, func(live *corev1.Node) error {
		fence.SetTaint(live, true)
		return nil
	})
	if d.fenced = err == nil && mode == api.DaemonSetsEvict; err != nil || d.fenced {
		return nil, err
	}
	return d.closeAdmission(ctx)
}

// closeAdmission sees the admission policy refuse a binding before any DaemonSet pod is evicted.
func (d *drain) closeAdmission(ctx context.Context) ([]api.Blocker, error) {
	namespace, upgrade := d.term.Settings.Namespace, d.task.Record()
	err := fence.Close(ctx, d.term.API, namespace, upgrade)
	for tries := 0; err == nil && !d.fenced && tries < 4; tries++ {
		if err = wake.Sleep(ctx, nil, time.Duration(tries)*25*time.Millisecond); err == nil {
			d.fenced, err = fence.Live(ctx, d.term.API, namespace, upgrade.Spec.NodeName)
		}
	}
	if d.fenced {
		return nil, nil
	}
	// A blocker and no error, so that the drain's timeout applies.
	message := "The API server still binds pods to the node. The drain goes on when noderoll's ValidatingAdmissionPolicy for the fence is installed and in force"
	if err != nil {
		message = fmt.Sprintf("The fence cannot be confirmed: %v", err)
	}
	return []api.Blocker{{Reason: "FenceNotLive", Message: message}}, ctx.Err()
}

func (d *drain) evictAgents(ctx context.Context, node *survey) ([]api.Blocker, error) {
	return d.evictInWaves(ctx, node, (*pod).agent)
}
