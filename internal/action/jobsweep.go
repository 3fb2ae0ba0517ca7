package action

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/wake"
)

// sweepLimit bounds how long a node waits for Jobs that cannot be deleted. `noderoll cleanup` removes those.
const sweepLimit = 30 * time.Second

// sweepJobs runs when a list of actions has ended. It deletes the record's Jobs, those that a crash
// left unrecorded too. The ones that are worth keeping get the record as their owner, and so go with it.
func (r *Runner) sweepJobs(ctx context.Context, record lifecycle.Record) {
	ctx, cancel := context.WithTimeout(ctx, sweepLimit)
	defer cancel()
	var jobs batchv1.JobList
	if err := r.Cache.List(ctx, &jobs, client.MatchingFields{ownerIndex: string(record.GetUID())}); err != nil {
		r.Log.Warn("could not list a record's Jobs", "record", record.GetName(), "error", err)
	}
	for _, job := range kube.Pointers(jobs.Items) {
		var streak wake.Failures
		for err := r.sweepJob(ctx, record, job); err != nil; err = r.sweepJob(ctx, record, job) {
			streak.Add()
			if wake.Sleep(ctx, nil, streak.Backoff(2*time.Second)) != nil {
				r.Log.Warn("a Job is left behind", "job", kube.Key(job), "error", err)
				break
			}
		}
	}
}

func (r *Runner) sweepJob(ctx context.Context, record lifecycle.Record, job *batchv1.Job) error {
	if !worthKeeping(record, job) {
		return r.deleteJob(ctx, job)
	}
	if len(job.OwnerReferences) > 0 {
		return nil
	}
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{OwnerReferences: ownedBy(record)}})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(r.API.Patch(ctx, job.DeepCopy(), client.RawPatch(types.MergePatchType, patch)))
}

// worthKeeping reports whether a Job has the full log of a failure, or follows a script that may still be running.
func worthKeeping(record lifecycle.Record, job *batchv1.Job) bool {
	if verdict := jobVerdict(job); verdict != nil && verdict.Type == batchv1.JobFailed {
		return true
	}
	return slices.ContainsFunc(record.GetProgress().Actions, func(status api.ActionStatus) bool {
		return status.MayBeRunning && status.Job != nil && status.Job.UID == job.UID
	})
}

func ownedBy(record lifecycle.Record) []metav1.OwnerReference {
	kind := "NodeRollout"
	if _, isNode := record.(*api.NodeUpgrade); isNode {
		kind = "NodeUpgrade"
	}
	return []metav1.OwnerReference{{APIVersion: api.GroupVersion.String(), Kind: kind, Name: record.GetName(), UID: record.GetUID()}}
}
