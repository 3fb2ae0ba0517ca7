// Package undo takes back what noderoll changed for a node, and nothing else.
// It needs only the API server, and never consults policy.
package undo

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/kube"
)

// All undoes every change of a NodeUpgrade. It is safe to repeat.
func All(ctx context.Context, c client.Client, upgrade *api.NodeUpgrade) error {
	return undo(ctx, c, upgrade, func(*corev1.Node) bool { return true })
}

// Abandon is All for a node whose upgrade was never confirmed. If that is not Ready,
// its cordon stays and loses only the marker, so that no pod lands there when it returns.
func Abandon(ctx context.Context, c client.Client, upgrade *api.NodeUpgrade) error {
	return undo(ctx, c, upgrade, kube.NodeReady)
}

func undo(ctx context.Context, c client.Client, upgrade *api.NodeUpgrade, mayUncordon func(*corev1.Node) bool) error {
	err := kube.EditNode(ctx, c, upgrade, func(node *corev1.Node) error {
		// The marker, not the record, says whose cordon it is: both came in one write.
		if node.Annotations[api.AnnotationCordonedBy] == upgrade.Name {
			delete(node.Annotations, api.AnnotationCordonedBy)
			node.Spec.Unschedulable = node.Spec.Unschedulable && !mayUncordon(node)
		}
		return nil
	})
	if errors.Is(err, kube.ErrNodeGone) {
		return nil
	}
	return err
}
