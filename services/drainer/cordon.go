package drainer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/kube"
)

// intendCordon notes what cordon is about to change.
func intendCordon(changes *api.Changes, node *corev1.Node) {
	changes.Cordoned = changes.Cordoned || !node.Spec.Unschedulable
}

// cordon marks the cordon as ours in the same write. One that is already there is someone else's, and stays theirs.
func (d *drain) cordon(ctx context.Context, node *survey) ([]api.Blocker, error) {
	if node.Spec.Unschedulable {
		return nil, nil
	}
	return nil, kube.EditNode(ctx, d.term.API, d.task.Record(), func(live *corev1.Node) error {
		if live.Spec.Unschedulable {
			return nil
		}
		live.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&live.ObjectMeta, api.AnnotationCordonedBy, d.task.Record().Name)
		return d.task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
			upgrade.Status.Changes.Cordoned = true
			return nil
		})
	})
}
