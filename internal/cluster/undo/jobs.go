package undo

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// Jobs returns noderoll's Jobs that have not failed, whether or not a record names them. A failed one cannot start
// again, and has the log of its failure. For a user who may not list every namespace, it looks in the likely ones.
func Jobs(ctx context.Context, reader client.Reader, likelyNamespaces []string) ([]*batchv1.Job, error) {
	jobs, err := jobsIn(ctx, reader, corev1.NamespaceAll)
	if !apierrors.IsForbidden(err) {
		return jobs, err
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(likelyNamespaces))) {
		found, err := jobsIn(ctx, reader, namespace)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, found...)
	}
	return jobs, nil
}

func jobsIn(ctx context.Context, reader client.Reader, namespace string) ([]*batchv1.Job, error) {
	var list batchv1.JobList
	if err := reader.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{api.LabelOwner}); err != nil {
		return nil, fmt.Errorf("list Jobs: %w", err)
	}
	return slices.DeleteFunc(kube.Pointers(list.Items), func(job *batchv1.Job) bool { return hasCondition(job, batchv1.JobFailed) }), nil
}

// CouldRun reports whether a Job runs, or could still start. A suspended one could: anyone may resume it.
func CouldRun(job *batchv1.Job) bool {
	return !hasCondition(job, batchv1.JobComplete) && !hasCondition(job, batchv1.JobFailed)
}

func hasCondition(job *batchv1.Job, kind batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == kind && c.Status == corev1.ConditionTrue })
}

// Job deletes a Job and then its pods. Left to the garbage collector, a waiting pod could still start after the uncordon.
func (c Changes) Job(ctx context.Context, job *batchv1.Job) error {
	if err := kube.DeleteJob(ctx, c.Client, api.JobReference{Namespace: job.Namespace, Name: job.Name, UID: job.UID}); err != nil {
		return err
	}
	err := c.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
	// A user who may delete only Jobs has to rely on the garbage collector.
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("delete the pods of Job %s: %w", kube.Key(job), err)
	}
	return nil
}
