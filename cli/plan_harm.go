package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/index"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/remedy"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/services/planner/forecast"
	"github.com/noderoll/noderoll/services/planner/schedule"
)

// harmedWorkload is one that a drain would hurt although nothing stops that drain.
type harmedWorkload struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Node      string          `json:"node"`
	Message   string          `json:"message"`
	Remedies  []remedy.Remedy `json:"remedies,omitempty"`
}

func harmLines(harmed []harmedWorkload) (lines []string) {
	for _, workload := range harmed {
		lines = append(lines, prose.Line(workload.Node+": "+workload.Message))
	}
	return lines
}

// podOwners reads the controllers of the few pods that the plan has to know more about, each once.
type podOwners struct {
	reader    client.Reader
	workloads map[types.UID]remedy.Workload
	// notes name what the user may not read. err is the first other failure.
	notes []string
	err   error
}

func (o *podOwners) failed(err error, note string) {
	switch {
	case err == nil || apierrors.IsNotFound(err):
	case !apierrors.IsForbidden(err):
		o.err = cmp.Or(o.err, fmt.Errorf("read the controller of a pod: %w", err))
	case !slices.Contains(o.notes, note):
		o.notes = append(o.notes, note)
	}
}

func (o *podOwners) workloadOf(ctx context.Context, pod *corev1.Pod) remedy.Workload {
	controller := kube.Controller(pod).UID
	found, known := o.workloads[controller]
	if known {
		return found
	}
	found, err := remedy.WorkloadOf(ctx, o.reader, pod)
	o.failed(err, "You may not get replicasets or list horizontalpodautoscalers, so each Surge rule is assumed to add a replica, and no remedy adds one.")
	if o.workloads == nil {
		o.workloads = map[types.UID]remedy.Workload{}
	}
	o.workloads[controller] = found
	return found
}

// describeHarm looks at each workload that has a pod leaving the node.
func (r *planReport) describeHarm(ctx context.Context, snapshot schedule.Snapshot, rollout *api.NodeRollout, node *index.Node, leaving []schedule.Departure, owners *podOwners) {
	actions := forecast.ActionsOn(snapshot.Fleet, rollout, node, snapshot.Now)
	seen := map[types.UID]bool{}
	for _, departure := range leaving {
		pod, owner := departure.Object, kube.Controller(departure.Object)
		id := cmp.Or(owner.UID, pod.UID)
		if seen[id] {
			continue
		}
		drained := remedy.Case{State: snapshot.Fleet, Pod: pod, Action: actions[departure.Pod], Now: snapshot.Now}
		harmed := harmedWorkload{Kind: cmp.Or(owner.Kind, "Pod"), Namespace: pod.Namespace, Name: cmp.Or(owner.Name, pod.Name), Node: node.Name}
		if owner.Kind == "Job" {
			var job batchv1.Job
			err := owners.reader.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: owner.Name}, &job)
			owners.failed(err, "You may not get jobs, so those that an eviction would fail are not named.")
			if why := evictionFails(&job, pod); err == nil && why != "" {
				seen[id], harmed.Remedies = true, drained.Wait()
				harmed.Message = prose.Line(fmt.Sprintf("Job %s would fail for good if pod %s is still running: %s. %s", kube.Key(&job), pod.Name, why, remedy.Advice(harmed.Remedies)))
				r.FailingJobs = append(r.FailingJobs, harmed)
			}
			continue
		}
		if !kube.PodReady(pod) || owner.Kind == "DaemonSet" {
			continue
		}
		seen[id] = true
		// Most workloads are settled here, with no request to the API server.
		if workload := departure.Workload; workload != nil && slices.ContainsFunc(workload.Pods, func(other *index.Pod) bool {
			return other.Object.Spec.NodeName != node.Name && kube.PodReady(other.Object)
		}) {
			continue
		}
		drained.Workload = owners.workloadOf(ctx, pod)
		var down bool
		down, harmed.Remedies = drained.Down(procedure.LastReplicaWait(&rollout.Spec.Procedure) > 0)
		if !down {
			continue
		}
		if scalable := drained.Workload.Scalable; scalable != nil {
			harmed.Kind, harmed.Name = scalable.Kind, scalable.Name
		}
		harmed.Message = prose.Line(fmt.Sprintf("%s %s/%s has no ready pod on any other node. %s", harmed.Kind, harmed.Namespace, harmed.Name, remedy.Advice(harmed.Remedies)))
		r.Down = append(r.Down, harmed)
	}
}

// evictionFails says why the loss of a pod would fail its Job, or returns "".
func evictionFails(job *batchv1.Job, pod *corev1.Pod) string {
	if policy := job.Spec.PodFailurePolicy; policy != nil {
		// A rule on exit codes cannot be judged before the pod has stopped.
		first := slices.IndexFunc(policy.Rules, func(rule batchv1.PodFailurePolicyRule) bool {
			return slices.ContainsFunc(rule.OnPodConditions, func(pattern batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
				return pattern.Type == corev1.DisruptionTarget && pattern.Status == corev1.ConditionTrue
			})
		})
		switch {
		case first < 0 || policy.Rules[first].Action == batchv1.PodFailurePolicyActionCount:
		case policy.Rules[first].Action == batchv1.PodFailurePolicyActionIgnore:
			return ""
		default:
			return fmt.Sprintf("its podFailurePolicy answers a disruption with %s", policy.Rules[first].Action)
		}
	}
	failures, _ := strconv.Atoi(pod.Annotations[batchv1.JobIndexFailureCountAnnotation])
	if limit := job.Spec.BackoffLimitPerIndex; limit != nil && failures >= int(*limit) {
		return fmt.Sprintf("its backoffLimitPerIndex is %d, and the index has no try left", *limit)
	}
	if limit := ptr.Deref(job.Spec.BackoffLimit, 6); job.Status.Failed >= limit {
		return fmt.Sprintf("its backoffLimit is %d, and it has no try left", limit)
	}
	return ""
}
