package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

// startsAtBoot is how often a script with resumeAtBoot may start in all. One that reboots must not loop.
const startsAtBoot = 1 + maxInterruptions

// hostKind runs a script in a unit on the host. Its Job only starts and follows that unit.
type hostKind struct{ *Runner }

func (k hostKind) prepare(ctx context.Context, t *try) error {
	env, err := k.environment(ctx, t, t.action.Host.Env)
	if err != nil {
		return err
	}
	starts := 1
	if t.action.Host.ResumeAtBoot {
		starts = startsAtBoot
	}
	t.status.Job, err = k.startJob(ctx, k.hostJob(t, t.id(), "launch.sh", map[string]string{
		"NODEROLL_SCRIPT":  strings.ReplaceAll(t.action.Host.Script, "\r\n", "\n"),
		"NODEROLL_EXPORTS": exports(env),
		"NODEROLL_UNIT":    script("unit.sh"),
		"NODEROLL_STARTS":  strconv.Itoa(starts),
	}))
	return err
}

func (k hostKind) run(ctx context.Context, t *try) (result, error) { return k.followHost(ctx, t) }

// followHost waits for a host pod's report. It never stops the action, on request or at
// the timeout: a package manager that is killed halfway leaves a worse node than a slow one.
func (r *Runner) followHost(ctx context.Context, t *try) (result, error) {
	job, err := r.followJob(ctx, t, t.status.Job, nil)
	if err != nil {
		return result{}, err
	}
	if job == nil {
		return r.unitUnseen(ctx, t, vanished(t.status.Job))
	}
	pod, err := r.inspect(ctx, job)
	if err != nil {
		return result{}, err
	}
	verdict := jobVerdict(job)
	if verdict == nil {
		ended := t.timedOut()
		ended.message, ended.output = strings.TrimSuffix(ended.message+". "+pod.waiting, ". "), r.logs(ctx, pod.pod)
		return r.unitUnseen(ctx, t, ended)
	}

	report, output := readHostReport(pod.terminationMessage)
	ended := result{outcome: failed, output: output, tidy: func(ctx context.Context) { r.discardJob(ctx, job) }}
	switch {
	case report.State == stateExited && report.ExitCode == 0:
		ended.outcome = succeeded
	case report.State == stateExited:
		ended.message = withLastLine(fmt.Sprintf("exit status %d", report.ExitCode), output)
	case report.State == stateInterrupted:
		ended.outcome, ended.message = interrupted, "the machine went down, or its unit was killed, before it ended"
	case report.State == stateRefused:
		ended.message = withLastLine("systemd refused", output)
	case report.State == stateNoSystemd:
		ended.message = noSystemd
	default:
		message := withLastLine("its pod brought no result from the host: "+cmp.Or(pod.failure, verdict.Message), output)
		return result{outcome: interrupted, message: message, output: output, mayBeRunning: verdict.Type != batchv1.JobComplete}, nil
	}
	return ended, nil
}

// unitUnseen ends a try whose unit may run on, unless the node itself is gone.
func (r *Runner) unitUnseen(ctx context.Context, t *try, ended result) (result, error) {
	_, err := kube.NodeOf(ctx, r.API, t.node())
	if errors.Is(err, kube.ErrNodeGone) {
		return result{outcome: failed, message: "its Node was deleted", output: ended.output}, nil
	}
	ended.mayBeRunning = true
	return ended, err
}

// rebootKind asks the host to reboot, and believes only a new boot ID.
type rebootKind struct{ *Runner }

func (k rebootKind) prepare(ctx context.Context, t *try) error {
	node, err := kube.NodeOf(ctx, k.API, t.node())
	if err != nil {
		return err
	}
	t.status.BootID = node.Status.NodeInfo.BootID
	t.status.Job, err = k.startJob(ctx, k.hostJob(t, t.id(), "reboot.sh", nil))
	return err
}

func (k rebootKind) run(ctx context.Context, t *try) (result, error) {
	ended, err := k.followHost(ctx, t)
	if err != nil || ended.outcome != succeeded {
		if ended.mayBeRunning && ended.outcome == failed {
			ended.message = "the node did not come back: " + ended.message
		}
		return ended, err
	}
	for {
		node, err := kube.NodeOf(ctx, k.API, t.node())
		if err != nil {
			return result{}, err
		}
		if bootID := node.Status.NodeInfo.BootID; bootID != t.status.BootID && kube.NodeReady(node) {
			ended.output = fmt.Sprintf("The boot ID changed from %s to %s.\n", t.status.BootID, bootID)
			return ended, nil
		}
		if t.timeLeft() <= 0 {
			ended.outcome, ended.message = failed, fmt.Sprintf("the Node was not Ready with a new boot ID within %s", prose.Duration(t.timeout()))
			return ended, nil
		}
		if err := t.waitsFor(ctx, "The host is back, and its Node has yet to be Ready"); err != nil {
			return result{}, err
		}
		if err := wake.Sleep(ctx, nil, time.Second); err != nil {
			return result{}, err
		}
	}
}
