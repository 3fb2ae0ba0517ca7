package kube

import (
	"context"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
)

// DeleteJob deletes this very Job, if it still exists. The garbage collector then deletes its pods.
func DeleteJob(ctx context.Context, writer client.Writer, ref api.JobReference) error {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}}
	err := writer.Delete(ctx, job, client.Preconditions{UID: &ref.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if client.IgnoreNotFound(err) == nil || apierrors.IsConflict(err) {
		return nil
	}
	return fmt.Errorf("delete Job %s/%s: %w", ref.Namespace, ref.Name, err)
}

// JobVerdict returns the condition that ended the Job, or nil while it runs.
func JobVerdict(job *batchv1.Job) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// JobFailed reports whether a Job has ended in failure.
func JobFailed(job *batchv1.Job) bool {
	verdict := JobVerdict(job)
	return verdict != nil && verdict.Type == batchv1.JobFailed
}
