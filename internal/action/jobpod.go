package action

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderoll/noderoll/internal/cluster/kube"
)

// podReport is what a Job's latest pod tells.
type podReport struct {
	pod *corev1.Pod
	// started is set if a container of any of the Job's pods may have run.
	started bool
	// waiting says why the pod does not run yet.
	waiting string
	// failure says how it failed.
	failure string
	// cutOff is set when the pod is gone, or was ended from outside.
	cutOff             bool
	terminationMessage string
}

func podsOfJob(job *batchv1.Job) labels.Set {
	return labels.Set{batchv1.ControllerUidLabel: string(job.UID)}
}

func (r *Runner) podsOf(ctx context.Context, job *batchv1.Job) (*corev1.PodList, error) {
	pods := &corev1.PodList{}
	return pods, r.API.List(ctx, pods, client.InNamespace(job.Namespace), client.MatchingLabels(podsOfJob(job)))
}

// started reports whether any of a pod's containers has run. The kubelet shows one that never did as terminated too, but with no start time.
func started(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodSucceeded ||
		slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(container corev1.ContainerStatus) bool {
			ended := container.State.Terminated
			return container.State.Running != nil || container.RestartCount > 0 || ended != nil && !ended.StartedAt.IsZero()
		})
}

func (r *Runner) inspect(ctx context.Context, job *batchv1.Job) (podReport, error) {
	list, err := r.podsOf(ctx, job)
	pods := list.Items
	// A pod that has ended may have been removed since, and the Job still counts it.
	ran := job.Status.Succeeded+job.Status.Failed > 0 || slices.ContainsFunc(kube.Pointers(pods), started)
	if err != nil || len(pods) == 0 {
		return podReport{started: ran, cutOff: true, waiting: fmt.Sprintf("It has no pod; `kubectl -n %s describe job %s` says why", job.Namespace, job.Name)}, err
	}
	// Times are whole seconds, so among a Job's pods the one that succeeded counts as the latest.
	if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Status.Phase == corev1.PodSucceeded }); i >= 0 {
		return reportOn(&pods[i], ran), nil
	}
	latest := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return reportOn(&latest, ran), nil
}

func reportOn(pod *corev1.Pod, ran bool) podReport {
	report := podReport{pod: pod, started: ran, cutOff: pod.DeletionTimestamp != nil, failure: strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message)}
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
