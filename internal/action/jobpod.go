package action

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// podReport is what a Job's latest pod tells.
type podReport struct {
	pod *corev1.Pod
	// mayHaveRun and underWay are about all the Job's pods, and mean what they do in a try.
	mayHaveRun, underWay bool
	// waiting says why the pod does not run yet.
	waiting string
	// failure says how it failed.
	failure string
	// cutOff is set when the pod is gone, or was ended from outside.
	cutOff bool
	// turnedAway is set when the kubelet did not admit the pod, as on a full node.
	turnedAway         bool
	terminationMessage string
}

func podsOfJob(job *batchv1.Job) labels.Set {
	return labels.Set{batchv1.ControllerUidLabel: string(job.UID)}
}

func (r *Runner) podsOf(ctx context.Context, job *batchv1.Job) (*corev1.PodList, error) {
	pods := &corev1.PodList{}
	return pods, r.API.List(ctx, pods, client.InNamespace(job.Namespace), client.MatchingLabels(podsOfJob(job)))
}

// anyRan reports whether any of the containers has run. The kubelet shows one that never did as terminated too, but with no start time.
func anyRan(containers []corev1.ContainerStatus) bool {
	return slices.ContainsFunc(containers, func(container corev1.ContainerStatus) bool {
		ended := container.State.Terminated
		return container.State.Running != nil || container.RestartCount > 0 || ended != nil && !ended.StartedAt.IsZero()
	})
}

// underWay reports whether a pod has got past its init containers and image pulls, to the action itself.
func underWay(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodSucceeded || anyRan(pod.Status.ContainerStatuses)
}

func started(pod *corev1.Pod) bool { return underWay(pod) || anyRan(pod.Status.InitContainerStatuses) }

func (r *Runner) inspect(ctx context.Context, job *batchv1.Job) (podReport, error) {
	list, err := r.podsOf(ctx, job)
	pods := kube.Pointers(list.Items)
	report := podReport{cutOff: true, waiting: fmt.Sprintf("It has no pod; `kubectl -n %s describe job %s` says why", job.Namespace, job.Name)}
	// Times are whole seconds, so among a Job's pods the one that succeeded counts as the latest.
	if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }); i >= 0 {
		report = reportOn(pods[i])
	} else if len(pods) > 0 {
		report = reportOn(slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }))
	}
	// The Job still counts a pod that has ended and was removed, of which nothing more is known.
	report.mayHaveRun = int(job.Status.Succeeded+job.Status.Failed) > len(slices.DeleteFunc(slices.Clone(pods), isUnfinished)) || slices.ContainsFunc(pods, started)
	report.underWay = slices.ContainsFunc(pods, underWay)
	return report, err
}

func isUnfinished(pod *corev1.Pod) bool { return !kube.PodFinished(pod) }

func reportOn(pod *corev1.Pod) podReport {
	report := podReport{pod: pod, cutOff: pod.DeletionTimestamp != nil, failure: strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message)}
	if pod.Status.Phase == corev1.PodFailed && !started(pod) && pod.Status.Reason != "" {
		report.turnedAway, report.waiting = true, "The kubelet did not admit its pod: "+report.failure
	}
	for _, condition := range pod.Status.Conditions {
		switch {
		case condition.Type == corev1.DisruptionTarget && condition.Status == corev1.ConditionTrue:
			report.cutOff = true
		case condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse:
			report.waiting = "Its pod is not scheduled: " + condition.Message
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
			report.waiting = fmt.Sprintf("Its pod waits with %s: %s", waiting.Reason, waiting.Message)
		}
		ended := container.State.Terminated
		if ended == nil {
			continue
		}
		report.terminationMessage += ended.Message
		// The kubelet's words for a container that was there before a reboot.
		report.cutOff = report.cutOff || ended.Reason == "Unknown" || ended.Reason == "ContainerStatusUnknown"
		if ended.ExitCode != 0 {
			report.failure = fmt.Sprintf("exit status %d", ended.ExitCode)
			if ended.Reason != "" && ended.Reason != "Error" {
				report.failure += " (" + ended.Reason + ")"
			}
		}
	}
	return report
}

// logs returns the end of a pod's log, or "" when the kubelet does not give it in good time.
func (r *Runner) logs(ctx context.Context, pod *corev1.Pod) string {
	if pod == nil || pod.Status.Phase == corev1.PodPending {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, TailLines: new(int64(100)), LimitBytes: new(int64(1 << 20))}
	text, err := r.API.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).MaxRetries(0).DoRaw(ctx)
	if err != nil {
		r.Log.Debug("no log from an action's pod", "pod", kube.Key(pod), "error", err)
		return ""
	}
	return string(text)
}
