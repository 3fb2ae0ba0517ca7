package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

const lookAtKubelet = "On the host, run `systemctl status kubelet` and `journalctl -u kubelet -n 50`"

// whyWaiting says what keeps a Job from starting or from reporting, or returns "". What cannot be read is left out.
func (r *Runner) whyWaiting(ctx context.Context, t *try, job *batchv1.Job, report podReport) string {
	if t.needsNode() {
		if node, err := kube.NodeOf(ctx, r.API, t.node()); err == nil && !kube.NodeReady(node) {
			return t.nodeTrouble(node)
		}
	}
	switch pod := report.pod; {
	case pod == nil:
		return cmp.Or(r.lastWarning(ctx, job, "Its pod cannot be created: "), report.waiting)
	// After a reboot the pod's status is from before it, until the kubelet has started the pod again.
	case report.waiting != "" || pod.Status.Phase != corev1.PodPending && t.action.Reboot == nil:
		return report.waiting
	case pod.Spec.NodeName != "" && pod.Status.StartTime == nil && time.Since(t.status.StartedAt.Time) > usualStartTime:
		return "The kubelet has not taken up its pod. " + lookAtKubelet
	}
	return r.lastWarning(ctx, report.pod, "Its pod does not start: ")
}

// nodeTrouble explains a node that is not Ready while a try waits for it.
func (t *try) nodeTrouble(node *corev1.Node) string {
	trouble := "The node is not Ready"
	for _, condition := range node.Status.Conditions {
		switch {
		case condition.Type != corev1.NodeReady:
		case condition.Status == corev1.ConditionUnknown:
			trouble = "The node has gone silent: its kubelet no longer reports"
		default:
			trouble += ": " + prose.Head(prose.Line(condition.Message), 160)
		}
	}
	switch {
	case t.action.Reboot != nil:
		return trouble + ". If the reboot is taking too long, look at the console. " + lookAtKubelet
	case t.action.Host != nil && t.mayHaveRun:
		return fmt.Sprintf("%s. %s; the script writes to /var/lib/noderoll/runs/%s/output", trouble, lookAtKubelet, t.id())
	}
	return trouble + ". " + lookAtKubelet
}

// lastWarning quotes an object's latest warning Event. Nothing else tells of a quota, a webhook or a volume that cannot be mounted.
func (r *Runner) lastWarning(ctx context.Context, object metav1.Object, lead string) string {
	about := fields.Set{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning}
	events, err := r.API.Clientset.CoreV1().Events(object.GetNamespace()).List(ctx, metav1.ListOptions{FieldSelector: about.String()})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	latest := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return lead + prose.Head(prose.Line(latest.Message), 400)
}

// NodeFull reports whether the task's node has as many pods as it takes, and so would turn a host pod away.
func (r *Runner) NodeFull(ctx context.Context, task Task) (bool, error) {
	// For a pod of these classes the kubelet makes room.
	if class := r.HostPod.PriorityClass; class == "system-node-critical" || class == "system-cluster-critical" {
		return false, nil
	}
	node, pods, err := kube.NodeWithPods(ctx, r.API, task.Current().(*api.NodeUpgrade))
	if err != nil {
		return false, err
	}
	most := node.Status.Allocatable.Pods().Value()
	return most > 0 && int64(len(slices.DeleteFunc(pods, kube.PodFinished))) >= most, nil
}

// awaitRoom has no timeout. The node holds no slot yet, and being full is no fault of its.
func (r *Runner) awaitRoom(ctx context.Context, task Task) error {
	for {
		if full, err := r.NodeFull(ctx, task); !full {
			return err
		}
		err := task.Say(ctx, lifecycle.ReasonNodeFull, "The node has as many pods as its kubelet takes, so no host action can start. "+
			"Staging goes on when one of them has left. With --host-priority-class=system-node-critical the kubelet would evict one.")
		if err == nil {
			err = wake.Sleep(ctx, task.Stop(), inspectEvery)
		}
		if err != nil {
			return err
		}
		if wake.Closed(task.Stop()) {
			return lifecycle.ErrStopped
		}
	}
}
