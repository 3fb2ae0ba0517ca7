package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
)

func (a *app) logsCommand() *cobra.Command {
	var output format
	var rollout string
	command := &cobra.Command{
		Use:   "logs NODE",
		Short: "Show what a node's actions printed",
		Long: `Show the result and the end of the output of each of a node's actions. It reads only
the API server. A host action's whole output stays on the node, under /var/lib/noderoll/runs.`,
		Example: `  noderoll logs worker-3`,
		Args:    cobra.ExactArgs(1),
		RunE: a.onNode(&rollout, func(ctx context.Context, c *cluster, upgrade *api.NodeUpgrade) error {
			actions := append([]api.ActionStatus{}, upgrade.Status.Actions...)
			for i := range actions {
				if job := actions[i].Job; job != nil && (actions[i].State == api.ActionRunning || actions[i].MayBeRunning) {
					if live := c.liveOutput(ctx, job); live != "" {
						actions[i].Output = live
					}
				}
			}
			if lifecycle.InFlight(upgrade) {
				if absence := c.absence(ctx, a.namespace); absence.Strands(upgrade) {
					a.note("%s", absence.Advice())
				}
			}
			return a.show(output, actions, func() []string { return actionLines(upgrade.Spec.NodeName, actions) })
		}),
	}
	output.addFlag(command)
	addRolloutFlag(command, &rollout)
	return command
}

// liveOutput returns what a running Job has printed, or "" when its kubelet cannot be reached.
func (c *cluster) liveOutput(ctx context.Context, job *api.JobReference) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var pods corev1.PodList
	if c.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)}) != nil {
		return ""
	}
	for _, pod := range pods.Items {
		options := &corev1.PodLogOptions{Container: pod.Spec.Containers[0].Name, TailLines: new(int64(200)), LimitBytes: new(int64(1 << 20))}
		if text, err := c.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx); err == nil {
			return string(text)
		}
	}
	return ""
}

func actionLines(node string, actions []api.ActionStatus) []string {
	if len(actions) == 0 {
		return []string{"No action has run for " + node + " yet."}
	}
	var lines []string
	for _, action := range actions {
		title := fmt.Sprintf("== %s/%s: %s", action.Point, action.Name, action.State)
		if action.StartedAt != nil && action.FinishedAt != nil {
			title += " after " + progress.Clock(action.FinishedAt.Sub(action.StartedAt.Time))
		}
		if action.Try > 1 {
			title += fmt.Sprintf(" (try %d)", action.Try)
		}
		lines = append(lines, prose.Line(title+". "+action.Message))
		if output := strings.TrimRight(prose.Printable(action.Output), "\n"); output != "" {
			lines = append(lines, output)
		}
	}
	return lines
}
