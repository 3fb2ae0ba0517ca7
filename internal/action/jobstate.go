package action

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// ReadJob returns the very Job that was recorded, or nil when it is gone.
func ReadJob(ctx context.Context, reader client.Reader, ref *api.JobReference) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, job)
	if err != nil || job.UID != ref.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return job, nil
}

// watchesHost reports whether a Job is a host or reboot action's. No other has a pod that may start many times.
func watchesHost(job *batchv1.Job) bool {
	return job.Spec.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
}

func suspended(job *batchv1.Job) bool { return ptr.Deref(job.Spec.Suspend, false) }

// suspendedByOthers reports whether a Job was suspended after it had been let run, as a queueing tool does.
// That deletes its pod, and to resume it would run the action a second time.
func suspendedByOthers(job *batchv1.Job) bool {
	// The first release set no annotation, but a Job that has had a pod shows it.
	hadPod := job.Status.Active > 0 || ptr.Deref(job.Status.Terminating, 0) > 0
	return suspended(job) && (job.Annotations[annotationResumed] != "" || hadPod)
}

// StillRunning reports whether a try that was given up may still be at work, going by its Job, which is nil if that is gone.
func StillRunning(status api.ActionStatus, job *batchv1.Job) bool {
	if !status.MayBeRunning || job == nil {
		return status.MayBeRunning
	}
	verdict := kube.JobVerdict(job)
	if verdict == nil {
		neverResumed := suspended(job) && !suspendedByOthers(job)
		return !neverResumed
	}
	// A host action's Job that has failed has only lost sight of the script.
	return verdict.Type != batchv1.JobComplete && watchesHost(job)
}

// Unwatched reports whether a Job can tell no more of its try, because it is gone or has ended.
func Unwatched(job *batchv1.Job) bool { return job == nil || kube.JobVerdict(job) != nil }
