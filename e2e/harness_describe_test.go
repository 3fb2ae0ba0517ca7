package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/process"
	"github.com/noderoll/noderoll/e2e/sim"
)

// describe is what a failed test prints. It leaves out what it cannot read.
func (h *Harness) describe(ctx context.Context) string {
	var (
		out      strings.Builder
		rollouts v1alpha1.NodeRolloutList
		upgrades v1alpha1.NodeUpgradeList
		nodes    corev1.NodeList
		pods     corev1.PodList
	)
	_, _, _, _ = h.Client.List(ctx, &rollouts), h.Client.List(ctx, &upgrades), h.Client.List(ctx, &nodes), h.Client.List(ctx, &pods)

	fmt.Fprintln(&out, "the cluster at the end:")
	for _, rollout := range rollouts.Items {
		describeProgress(&out, "NodeRollout "+rollout.Name, rollout.Status.Progress)
	}
	for _, upgrade := range upgrades.Items {
		describeProgress(&out, "NodeUpgrade "+upgrade.Name, upgrade.Status.Progress)
		for _, blocker := range upgrade.Status.Blockers {
			fmt.Fprintf(&out, "  blocker %s: %s\n", blocker.Reason, blocker.Message)
		}
	}
	for _, node := range nodes.Items {
		fmt.Fprintf(&out, "Node %s %s cordoned=%t\n", node.Name, node.Status.NodeInfo.KubeletVersion, node.Spec.Unschedulable)
	}
	for _, pod := range pods.Items {
		fmt.Fprintf(&out, "Pod %s/%s on %q %s ready=%t terminating=%t\n",
			pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Status.Phase, sim.PodReady(&pod), pod.DeletionTimestamp != nil)
	}
	logs, _ := os.ReadDir(h.logs)
	for _, log := range logs {
		if tail := process.Tail(filepath.Join(h.logs, log.Name()), 60); tail != "" {
			fmt.Fprintf(&out, "--- %s\n%s\n", log.Name(), tail)
		}
	}
	return out.String()
}

func describeProgress(out io.Writer, title string, progress v1alpha1.Progress) {
	fmt.Fprintf(out, "%s: %s, attempt %d, claim %v. %s %s\n", title, progress.Phase, progress.Attempt, progress.Claim, progress.Reason, progress.Message)
	for _, entry := range progress.History {
		fmt.Fprintf(out, "  %s %s -> %s by %s %s %s\n", entry.Time.Format("15:04:05.000"), entry.Event, entry.Phase, entry.By, entry.Via, entry.Reason)
	}
	for _, action := range progress.Actions {
		fmt.Fprintf(out, "  action %s/%s: %s, try %d. %s\n", action.Point, action.Name, action.State, action.Try, action.Message)
	}
}
