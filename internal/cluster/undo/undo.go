// Package undo takes back what noderoll changed for a node, and nothing else.
// It needs only the API server, never consults policy, and is safe to repeat.
package undo

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/surge"
)

// OwnExclusion is the value that noderoll gives the label which keeps a node out of external load balancers.
// Any value will do for those, and this one tells the label from someone else's, even when the record is lost.
const OwnExclusion = "noderoll"

// Changes undoes the changes of NodeUpgrades.
type Changes struct {
	Client client.Client
	// Namespace is noderoll's own.
	Namespace string
}

// All undoes everything.
func (c Changes) All(ctx context.Context, upgrade *api.NodeUpgrade) error {
	return c.all(ctx, upgrade, func(*corev1.Node) bool { return true })
}

// Abandon is All for a node whose upgrade was never confirmed. If that is not Ready,
// its cordon stays and loses only the marker, so that no pod lands there when it returns.
func (c Changes) Abandon(ctx context.Context, upgrade *api.NodeUpgrade) error {
	return c.all(ctx, upgrade, kube.NodeReady)
}

// Fence lifts the fence alone.
func (c Changes) Fence(ctx context.Context, upgrade *api.NodeUpgrade) error {
	return c.liftFence(ctx, upgrade, func(*corev1.Node) {})
}

func (c Changes) all(ctx context.Context, upgrade *api.NodeUpgrade, mayUncordon func(*corev1.Node) bool) error {
	changes := &upgrade.Status.Changes
	// A workload that cannot be scaled back must not keep the node cordoned.
	failures := []error{c.liftFence(ctx, upgrade, func(node *corev1.Node) { restoreNode(node, upgrade, mayUncordon(node)) })}
	for i := range changes.Surges {
		failures = append(failures, surge.End(ctx, c.Client, &changes.Surges[i]))
	}
	return errors.Join(failures...)
}

// liftFence makes any other change to the Node in the same write.
func (c Changes) liftFence(ctx context.Context, upgrade *api.NodeUpgrade, also func(*corev1.Node)) error {
	raised := upgrade.Status.Changes.Fence
	if raised == api.DaemonSetsEvictAll {
		if err := fence.Open(ctx, c.Client, c.Namespace, upgrade.Spec.NodeName); err != nil {
			return err
		}
	}
	err := kube.EditNode(ctx, c.Client, upgrade, func(node *corev1.Node) error {
		if raised != "" {
			fence.SetTaint(node, false)
		}
		also(node)
		return nil
	})
	if errors.Is(err, kube.ErrNodeGone) {
		return nil
	}
	return err
}

// restoreNode takes back the cordon, the label and the annotations, in memory. What someone else has changed since stays.
func restoreNode(node *corev1.Node, upgrade *api.NodeUpgrade, uncordon bool) {
	// The annotation says whose cordon it is, because it was set in the same write. The record shows only an intent.
	if node.Annotations[api.AnnotationCordonedBy] == upgrade.Name {
		delete(node.Annotations, api.AnnotationCordonedBy)
		node.Spec.Unschedulable = node.Spec.Unschedulable && !uncordon
	}
	if upgrade.Status.Changes.LeftLoadBalancers != nil && ownExclusion(node) {
		delete(node.Labels, corev1.LabelNodeExcludeBalancers)
	}
	for _, changed := range upgrade.Status.Changes.Annotations {
		switch {
		case node.Annotations[changed.Key] != "true":
		case changed.Before == nil:
			delete(node.Annotations, changed.Key)
		default:
			node.Annotations[changed.Key] = *changed.Before
		}
	}
}

func ownExclusion(node *corev1.Node) bool {
	return node.Labels[corev1.LabelNodeExcludeBalancers] == OwnExclusion
}
