package drainer

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// deleteIfDue deletes a pod past its budget, if its rule asks for that and its eviction has been refused for long enough.
func (d *drain) deleteIfDue(ctx context.Context, queued *queuedPod) error {
	// Only the API server's own "no" counts, never a failure to reach it.
	var answer apierrors.APIStatus
	if queued.rule.Action != api.DrainDeleteIgnoringBudget || len(queued.held) > 0 || !errors.As(queued.last.refusal, &answer) {
		delete(d.refusedSince, queued.UID)
		return nil
	}
	if d.refusedSince[queued.UID].IsZero() {
		d.refusedSince[queued.UID] = time.Now()
	}
	if time.Since(d.refusedSince[queued.UID]) < queued.rule.After.Or(procedure.DefaultDeleteAfter) {
		return nil
	}
	err := d.task.Update(ctx, func(upgrade *api.NodeUpgrade) error {
		deleted := &upgrade.Status.DeletedPods
		if !slices.ContainsFunc(*deleted, func(known api.DeletedPod) bool { return known.UID == queued.UID }) {
			*deleted = append(*deleted, api.DeletedPod{Pod: kube.Key(queued), UID: queued.UID, Time: metav1.Now(), Refusal: prose.Head(queued.last.refusal.Error(), 256)})
		}
		return nil
	})
	if err != nil {
		return err
	}
	d.task.Log.Warn("deleting a pod past its budget, as a rule asks", "pod", kube.Key(queued))
	err = d.term.API.Clientset.CoreV1().Pods(queued.Namespace).Delete(ctx, queued.Name, *d.deleteOptions(queued.Pod))
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		queued.last.refusal = err
		return ctx.Err()
	}
	queued.last = eviction{at: time.Now()}
	evictionsTried.WithLabelValues("deleted").Inc()
	return nil
}
