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
	err := kube.EditNode(ctx, c, upgrade, func(node *corev1.Node) error {
		// The marker, not the record, says whose cordon it is: both came in one write.
		if node.Annotations[api.AnnotationCordonedBy] == upgrade.Name {
			delete(node.Annotations, api.AnnotationCordonedBy)
			node.Spec.Unschedulable = false
		}
		return nil
	})
	if errors.Is(err, kube.ErrNodeGone) {
		return nil
	}
	return err
}
