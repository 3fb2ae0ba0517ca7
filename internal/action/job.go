package action

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/procedure"
	"github.com/noderoll/noderoll/internal/wake"
)

// jobKind runs the user's pod once.
type jobKind struct{ *Runner }

func (k jobKind) prepare(ctx context.Context, t *try) error {
	spec := t.action.Job
	namespace := cmp.Or(spec.Namespace, k.JobsNamespace)
	if !slices.Contains(k.JobNamespaces, namespace) {
		return refusal{fmt.Errorf("actions may not run in namespace %s; allow it with --allow-job-namespace", namespace)}
	}
	env, err := k.environment(ctx, t, spec.Env)
	if err != nil {
		return err
	}
	template, err := podTemplate(spec, env)
	if err != nil {
		return refusal{err}
	}
	if upgrade := t.node(); spec.OnNode && upgrade != nil {
		pinTo(&template.Spec, upgrade.Spec.NodeName)
	}
	job := newJob(t, namespace, t.id(), template)
	if timeout := t.timeout(); timeout > 0 {
		// The timeout holds even while no service is there to enforce it.
		job.Spec.ActiveDeadlineSeconds = new(int64(math.Ceil(timeout.Seconds())))
	}
	t.status.Job, err = k.startJob(ctx, job)
	return err
}

func podTemplate(spec *api.JobAction, env map[string]string) (template corev1.PodTemplateSpec, err error) {
	if spec.PodTemplate == nil {
		template.Spec.ServiceAccountName = spec.ServiceAccountName
		template.Spec.Containers = []corev1.Container{{Name: "action", Image: spec.Image, Command: spec.Command, Args: spec.Args}}
	} else if template, err = procedure.PodTemplate(spec.PodTemplate); err != nil {
		return template, fmt.Errorf("podTemplate: %w", err)
	}
	for _, containers := range [][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			// Ours come first, so that the template's own can refer to them.
			containers[i].Env = append(literalEnv(env), containers[i].Env...)
			containers[i].TerminationMessagePolicy = cmp.Or(containers[i].TerminationMessagePolicy, corev1.TerminationMessageFallbackToLogsOnError)
		}
	}
	return template, nil
}

// literalEnv escapes each $, or the kubelet would rewrite $(NAME) and $$ in a value.
func literalEnv(env map[string]string) []corev1.EnvVar {
	var variables []corev1.EnvVar
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, corev1.EnvVar{Name: name, Value: strings.ReplaceAll(env[name], "$", "$$")})
	}
	return variables
}

// pinTo goes around the scheduler, and so past the cordon and the fence.
func pinTo(pod *corev1.PodSpec, nodeName string) {
	pod.NodeName = nodeName
	pod.Tolerations = append(pod.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
}

func (k jobKind) run(ctx context.Context, t *try) (result, error) {
	job, err := k.followJob(ctx, t, t.status.Job, t.task.Stop())
	if err != nil {
		return result{}, err
	}
	switch {
	case job != nil:
	// In these two cases an earlier entry removed the Job, and was cut off before it could say so.
	case wake.Closed(t.task.Stop()):
		return result{outcome: stopped}, nil
	case t.timeLeft() <= 0:
		return t.timedOut(), nil
	default:
		return vanished(t.status.Job), nil
	}
	report, err := k.inspect(ctx, job)
	if err != nil {
		return result{}, err
	}
	ended := result{output: cmp.Or(k.logs(ctx, report.pod), report.terminationMessage)}
	switch verdict := jobVerdict(job); {
	case verdict == nil:
		ended.outcome = stopped
		if t.timeLeft() <= 0 {
			ended.outcome, ended.message = failed, strings.TrimSuffix(t.timedOut().message+". "+report.waiting, ". ")
		}
		return ended, k.cancelJob(ctx, t, job)
	case verdict.Type == batchv1.JobComplete:
		ended.outcome = succeeded
		ended.tidy = func(ctx context.Context) { k.discardJob(ctx, job) }
	case verdict.Reason == batchv1.JobReasonDeadlineExceeded:
		ended.outcome, ended.message = failed, t.timedOut().message
	case report.cutOff:
		ended.outcome, ended.message = interrupted, "its pod was deleted, evicted or lost with its node"
	default:
		// A failed Job stays, with its full log, for as long as its record does.
		ended.outcome, ended.message = failed, withLastLine(cmp.Or(report.failure, verdict.Message), ended.output)
	}
	return ended, nil
}

func vanished(job *api.JobReference) result {
	if job == nil {
		return result{outcome: interrupted, message: "it was changed to another kind while it ran"}
	}
	return result{outcome: interrupted, message: fmt.Sprintf("its Job %s/%s was deleted", job.Namespace, job.Name)}
}
