package action

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// Applies judges a condition for the task's node. It returns why the condition does not hold, or
// "" when it does. If it cannot be judged, it returns a sentence that says so as failure.
func (r *Runner) Applies(ctx context.Context, task Task, when *api.When) (whyNot, failure string, err error) {
	whyNot, err = r.judge(ctx, task, when)
	failure, err = asFailure("spec.when could not be judged: ", err)
	return whyNot, failure, err
}

// CheckHost returns a sentence that says why the task's node cannot run host actions, or "" if it can.
// It waits for as long as the node is full.
func (r *Runner) CheckHost(ctx context.Context, task Task) (failure string, err error) {
	if err := r.awaitRoom(ctx, task); err != nil {
		return "", err
	}
	_, err = r.probe(ctx, task, "")
	return asFailure(cannotRunHostActions, err)
}

const cannotRunHostActions = "The node cannot run host actions: "

// CheckNode is the part of CheckHost that the Node object alone can answer. It is "" for a procedure with no host action.
func CheckNode(node *corev1.Node, p *api.Procedure) (failure string) {
	if procedure.TouchesHost(p) {
		failure, _ = asFailure(cannotRunHostActions, checkSystem(node))
	}
	return failure
}

func checkSystem(node *corev1.Node) error {
	if system := node.Status.NodeInfo.OperatingSystem; system != "" && system != "linux" {
		return refusal{fmt.Errorf("it runs %s, and they need Linux with systemd; leave it out with the nodeSelector", system)}
	}
	return nil
}

func asFailure(lead string, err error) (string, error) {
	if refused := (refusal{}); errors.As(err, &refused) {
		return lead + strings.TrimSuffix(refused.Error(), ".") + ".", nil
	}
	return "", err
}

// judge looks at the cheapest facts first.
func (r *Runner) judge(ctx context.Context, task Task, when *api.When) (whyNot string, err error) {
	upgrade, isNode := task.Current().(*api.NodeUpgrade)
	if when == nil || !isNode {
		return "", nil
	}
	whyNot, err = procedure.OutsideRanges(when, upgrade.Spec.FromVersion, procedure.PathOf(&upgrade.Spec.Procedure))
	if err != nil {
		return "", refusal{err}
	}
	if whyNot != "" {
		return whyNot, nil
	}
	if when.NodeSelector != nil {
		selector, err := metav1.LabelSelectorAsSelector(when.NodeSelector)
		if err != nil {
			return "", refusal{err}
		}
		node, err := kube.NodeOf(ctx, r.API, upgrade)
		if err != nil {
			return "", err
		}
		if !selector.Matches(labels.Set(node.Labels)) {
			return fmt.Sprintf("The Node does not match %s.", selector), nil
		}
	}
	if when.HostPathExists != "" {
		if exists, err := r.probe(ctx, task, when.HostPathExists); err != nil || !exists {
			return fmt.Sprintf("The host has no %s.", when.HostPathExists), err
		}
	}
	return "", nil
}

// probe makes sure that the host can run actions, and looks for a path on it. It changes nothing, so it needs no record.
func (r *Runner) probe(ctx context.Context, task Task, path string) (exists bool, err error) {
	t := &try{
		task: task, action: &api.Action{Name: "probe", Job: &api.JobAction{OnNode: true}}, label: "A look at the host",
		status: api.ActionStatus{State: api.ActionRunning, StartedAt: new(metav1.NowMicro())},
	}
	err = r.throughErrors(ctx, t, func() (err error) {
		t.status.Job = nil
		exists, err = r.probeOnce(ctx, t, path)
		return err
	})
	return exists, err
}

func (r *Runner) probeOnce(ctx context.Context, t *try, path string) (exists bool, err error) {
	node, err := kube.NodeOf(ctx, r.API, t.node())
	if err != nil {
		return false, err
	}
	if err := checkSystem(node); err != nil {
		return false, err
	}
	// The host judges its clock as it will for a step, so that one that is far ahead is found before the cordon.
	expiry := time.Now().Add(startLimit)
	job := r.hostJob(t, node, strings.ToLower(rand.Text()[:12]), "probe.sh", expiry, map[string]string{"NODEROLL_PATH": path})
	// Here a pod that fails is the answer, and a Job that cannot be deleted removes itself.
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	job.Spec.Suspend, job.Spec.BackoffLimit, job.Spec.TTLSecondsAfterFinished = nil, new(int32(1)), new(int32(10*time.Minute/time.Second))
	if err := r.startJob(ctx, t, job); err != nil {
		return false, err
	}
	defer func() {
		if err := r.deleteJob(ctx, job); err != nil {
			r.Log.Warn("could not delete a finished Job", "job", job.Name, "error", err)
		}
	}()
	ended, err := r.followJob(ctx, t)
	switch {
	case err != nil:
		return false, err
	case ended == nil || suspendedByOthers(ended):
		return false, errors.New("the Job that looks at the host was deleted or suspended")
	}
	pod, err := r.inspect(ctx, ended)
	if err != nil {
		return false, err
	}
	switch report, output := readHostReport(pod.terminationMessage); {
	case report.State == statePresent || report.State == stateAbsent:
		return report.State == statePresent, nil
	case report.State == stateNoSystemd:
		return false, refusal{errors.New(noSystemd)}
	case report.State == stateExpired && time.Now().Before(expiry):
		return false, refusal{errors.New(clockAhead(output))}
	case report.State == stateExpired:
		return false, fmt.Errorf("its pod took more than %s to start", prose.Duration(startLimit))
	case report.State == stateWrongHost:
		return false, refusal{errors.New(withLastLine(wrongHost, output))}
	case kube.JobVerdict(ended) == nil:
		return false, refusal{fmt.Errorf("no pod ran on it within %s. %s", prose.Duration(t.timeout()), r.whyWaiting(ctx, t, ended, pod))}
	case pod.turnedAway:
		return false, errors.New(pod.waiting)
	default:
		return false, refusal{errors.New(withLastLine(fmt.Sprintf("a pod of image %s, which needs sh and chroot, could not run the host's /bin/sh (%s)",
			r.HostPod.Image, cmp.Or(pod.failure, "no result")), output))}
	}
}
