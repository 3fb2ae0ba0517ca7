package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/text/prose"
	"github.com/noderoll/noderoll/internal/wake"
)

func (a *app) retryCommand() *cobra.Command {
	return a.requestCommand(api.RequestRetry, &cobra.Command{
		Use:   "retry NODE",
		Short: "Try a failed or blocked node again",
		Long: `Try a node again, with the rollout's spec as it is now. A node that failed after
its host changed resumes at the failed action. Any other queues up again.`,
		Example: `  noderoll retry worker-3`,
	})
}

func (a *app) releaseCommand() *cobra.Command {
	return a.requestCommand(api.RequestRelease, &cobra.Command{
		Use:   "release NODE",
		Short: "Give up on a failed node, and let the rollout go on",
		Long: `Give a failed node's slot back. The node stays Failed, but no longer counts against
maxFailed. It is uncordoned only if it is Ready, and without its postUpgrade hooks.`,
		Example: `  noderoll release worker-3 --reason "replaced by worker-9"`,
	})
}

func (a *app) requestCommand(kind api.RequestType, command *cobra.Command) *cobra.Command {
	var reason string
	var force bool
	addReasonFlag(command, &reason)
	command.Flags().BoolVar(&force, "force", false, "do not wait for a timed-out host action to end")
	command.Args = cobra.ExactArgs(1)
	command.RunE = a.onNode(func(ctx context.Context, c *cluster, upgrade *api.NodeUpgrade) error {
		if unfit := lifecycle.Unfit(upgrade, kind); unfit != "" {
			return invalidf("%s: %s", upgrade.Spec.NodeName, unfit)
		}
		requested := upgrade.DeepCopy()
		requested.Spec.Request = &api.Request{ID: rand.Text(), Type: kind, Force: force, Message: c.signed(ctx, reason)}
		if err := c.Patch(ctx, requested, client.MergeFromWithOptions(upgrade, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
		if plannerRunning, err := a.plannerRunning(ctx, c); err == nil && !plannerRunning {
			a.print("The request is recorded. No service is running, so it takes effect with the next `noderoll run -f FILE`.")
			return nil
		}
		return a.awaitRequestHandled(ctx, c, requested)
	})
	return command
}

func (a *app) awaitRequestHandled(ctx context.Context, c *cluster, requested *api.NodeUpgrade) error {
	node := requested.Spec.NodeName
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		var now api.NodeUpgrade
		if err := c.Get(ctx, client.ObjectKeyFromObject(requested), &now); notFoundOrNoCRD(err) {
			a.print(node + " is released, and its record is gone with its rollout.")
			return nil
		} else if err != nil {
			return err
		}
		status := &now.Status
		stillRunning := slices.IndexFunc(status.Blockers, func(b api.Blocker) bool { return b.Reason == lifecycle.ReasonStillRunning })
		switch answered := status.HandledRequest == requested.Spec.Request.ID; {
		case answered && status.RequestRefusal != "":
			return fmt.Errorf("%s: %s", node, status.RequestRefusal)
		case answered && status.Phase != api.PhaseReleasing:
			a.print(prose.Line(fmt.Sprintf("%s is %s. %s", node, status.Phase, status.Message)))
			return nil
		case !answered && stillRunning >= 0 && !requested.Spec.Request.Force:
			a.print(prose.Line("The request is recorded. " + status.Blockers[stillRunning].Message))
			return nil
		}
		if err := wake.Sleep(ctx, nil, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return fmt.Errorf("the request is recorded, but has no answer yet; `noderoll status` shows %s", node)
}
