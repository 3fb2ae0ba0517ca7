package action

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/wake"
)

const (
	// inspectEvery is how often a Job that takes long is asked why.
	inspectEvery = 5 * time.Second
	// forbiddenLimit tells a quota or a missing right from the 403s of an API server that has just started.
	forbiddenLimit = time.Minute
	// removalLimit bounds the wait for a deleted Job's pod, which a dead node never confirms.
	removalLimit = 2 * time.Minute
)

// newJob returns a suspended Job for one pod. Only a Job whose UID is on record is
// resumed, so one that is missing later is known to have been deleted and never runs twice.
func newJob(t *try, namespace, id string, template corev1.PodTemplateSpec) *batchv1.Job {
	record, kind := t.task.Current(), "NodeRollout"
	if t.node() != nil {
		kind = "NodeUpgrade"
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace:       namespace,
		Name:            strings.TrimRight(t.action.Name[:min(len(t.action.Name), 32)], "-") + "-" + id,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: api.GroupVersion.String(), Kind: kind, Name: record.GetName(), UID: record.GetUID()}},
	}}
	for _, meta := range []*metav1.ObjectMeta{&job.ObjectMeta, &template.ObjectMeta} {
		metav1.SetMetaDataLabel(meta, api.LabelOwner, string(record.GetUID()))
		metav1.SetMetaDataLabel(meta, api.LabelRollout, t.rolloutName())
		metav1.SetMetaDataLabel(meta, api.LabelAction, t.action.Name)
	}
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "cluster-autoscaler.kubernetes.io/safe-to-evict", "false")
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "karpenter.sh/do-not-disrupt", "true")
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job.Spec = batchv1.JobSpec{Suspend: new(true), BackoffLimit: new(int32(0)), Template: template}
	return job
}

// startJob is the first of a Job's three steps, which job, host and reboot actions share: start, follow and cancel.
// It is safe to repeat.
func (r *Runner) startJob(ctx context.Context, job *batchv1.Job) (*api.JobReference, error) {
	err := r.API.Create(ctx, job)
	for since := time.Now(); apierrors.IsForbidden(err) && time.Since(since) < forbiddenLimit && wake.Sleep(ctx, nil, time.Second) == nil; {
		err = r.API.Create(ctx, job)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if apierrors.IsAlreadyExists(err) {
		err = r.API.Get(ctx, client.ObjectKeyFromObject(job), job)
	}
	if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil, refusal{err}
	}
	if err != nil {
		return nil, fmt.Errorf("create Job %s/%s: %w", job.Namespace, job.Name, err)
	}
	return &api.JobReference{Namespace: job.Namespace, Name: job.Name, UID: job.UID}, nil
}

// ReadJob returns the very Job that was recorded, or nil when it is gone.
func ReadJob(ctx context.Context, reader client.Reader, ref *api.JobReference) (*batchv1.Job, error) {
	job := &batchv1.Job{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, job)
	if err != nil || job.UID != ref.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return job, nil
}

// jobVerdict returns the condition that ended the Job, or nil while it runs.
func jobVerdict(job *batchv1.Job) *batchv1.JobCondition {
	for i, condition := range job.Status.Conditions {
		if condition.Status == corev1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// followJob resumes a Job and waits until it ends, the try runs out of time, or stop is closed.
// It returns the Job as it then stands, or nil if it has vanished.
func (r *Runner) followJob(ctx context.Context, t *try, ref *api.JobReference, stop <-chan struct{}) (*batchv1.Job, error) {
	if ref == nil {
		return nil, nil
	}
	changed := wake.NewSignal()
	defer r.jobChanged.Subscribe(string(ref.UID), changed)()
	for inspected := time.Now(); ; {
		// Only the API server itself may say that a Job is gone, not begun, or out of time.
		over := t.timeLeft() <= 0 || wake.Closed(stop)
		job, err := ReadJob(ctx, r.Cache, ref)
		if err != nil || job == nil || over || ptr.Deref(job.Spec.Suspend, false) {
			job, err = ReadJob(ctx, r.API, ref)
		}
		if err != nil || job == nil || jobVerdict(job) != nil || over {
			return job, err
		}
		if ptr.Deref(job.Spec.Suspend, false) {
			resume := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"suspend":false}}`, job.UID)
			if err := r.API.Patch(ctx, job, client.RawPatch(types.MergePatchType, resume)); err != nil {
				return nil, err
			}
		}
		if time.Since(inspected) >= inspectEvery {
			inspected = time.Now()
			// A host's Job is as good as gone with its Node: no pod of it will ever run again.
			if t.action.Host != nil || t.action.Reboot != nil {
				if _, err := kube.NodeOf(ctx, r.API, t.node()); errors.Is(err, kube.ErrNodeGone) {
					return nil, nil
				}
			}
			report, err := r.inspect(ctx, job)
			if err != nil {
				return nil, err
			}
			if err := t.waitsFor(ctx, report.waiting); err != nil {
				return nil, err
			}
		}
		if err := changed.Wait(ctx, stop, min(t.timeLeft(), inspectEvery)); err != nil {
			return nil, err
		}
	}
}

// cancelJob ends a running Job and waits for its pod to go, so that nothing overlaps with it.
func (r *Runner) cancelJob(ctx context.Context, t *try, job *batchv1.Job) error {
	if err := r.deleteJob(ctx, job, metav1.DeletePropagationForeground); err != nil {
		return err
	}
	for deadline := time.Now().Add(removalLimit); time.Now().Before(deadline); {
		pods, err := r.podsOf(ctx, job)
		if err != nil || len(pods) == 0 {
			return err
		}
		if err := wake.Sleep(ctx, nil, 500*time.Millisecond); err != nil {
			return err
		}
	}
	r.Log.Warn("the pod of a stopped action has not gone", "record", t.task.Current().GetName(), "job", job.Name)
	return nil
}

// discardJob removes a Job that has ended. If that fails, the Job goes with its record.
func (r *Runner) discardJob(ctx context.Context, job *batchv1.Job) {
	if err := r.deleteJob(ctx, job, metav1.DeletePropagationBackground); err != nil {
		r.Log.Warn("could not delete a finished Job", "job", job.Name, "error", err)
	}
}

func (r *Runner) deleteJob(ctx context.Context, job *batchv1.Job, propagation metav1.DeletionPropagation) error {
	return client.IgnoreNotFound(r.API.Delete(ctx, job, client.Preconditions{UID: &job.UID}, client.PropagationPolicy(propagation)))
}
