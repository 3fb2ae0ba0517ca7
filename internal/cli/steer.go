package cli

import (
	"context"
	"fmt"
	"os/user"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/kube"
	"github.com/noderoll/noderoll/internal/lifecycle"
	"github.com/noderoll/noderoll/internal/service"
)

func (a *app) abortCommand() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use:   "abort [ROLLOUT]",
		Short: "End a rollout early",
		Long: `End a rollout for good. Waiting nodes are skipped, nodes whose host is unchanged
are handed back, and the others finish. A failed node keeps its slot until it is
retried or released.`,
		Example: `  noderoll abort to-1-34 --reason "wrong kernel"`,
		Args:    cobra.MaximumNArgs(1),
		RunE: a.onRollout(func(ctx context.Context, c *cluster, rollout *api.NodeRollout) error {
			if err := kube.Annotate(ctx, c, rollout, api.AnnotationAborted, new(c.signed(ctx, reason))); err != nil {
				return err
			}
			a.print(fmt.Sprintf("Rollout %s is being aborted.", rollout.Name))
			a.noteIfUnattended(ctx, c)
			return nil
		}),
	}
	addReasonFlag(command, &reason)
	return command
}

func addReasonFlag(command *cobra.Command, reason *string) {
	command.Flags().StringVar(reason, "reason", "", "why, for the record")
}

// onRollout runs a command on the unfinished rollout that its argument names, or on the only one.
func (a *app) onRollout(run func(context.Context, *cluster, *api.NodeRollout) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		c, err := a.connect(ctx)
		if err != nil {
			return err
		}
		rollout, err := c.rollout(ctx, append(args, "")[0])
		if err != nil {
			return err
		}
		if lifecycle.Ended(rollout) {
			return invalidf("rollout %s is already %s", rollout.Name, rollout.Status.Phase)
		}
		return run(ctx, c, rollout)
	}
}

// onNode runs a command on the NodeUpgrade of the node that its argument names.
func (a *app) onNode(run func(context.Context, *cluster, *api.NodeUpgrade) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		c, err := a.connect(ctx)
		if err != nil {
			return err
		}
		upgrade, err := c.upgradeOf(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, c, upgrade)
	}
}

// whoAmI asks the API server, and falls back on the local account.
func (c *cluster) whoAmI(ctx context.Context) string {
	review := &authenticationv1.SelfSubjectReview{}
	if c.Create(ctx, review) == nil && review.Status.UserInfo.Username != "" {
		return review.Status.UserInfo.Username
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "an unknown user"
}

func (c *cluster) signed(ctx context.Context, reason string) string {
	return lifecycle.Signed(c.whoAmI(ctx), reason)
}

// attended reports whether a planner seems to be at work. It trusts this machine's clock, so it suits only hints.
func (a *app) attended(ctx context.Context, c *cluster) (bool, error) {
	lease, err := c.Clientset.CoordinationV1().Leases(a.namespace).Get(ctx, service.Name(lifecycle.Planner), metav1.GetOptions{})
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) < time.Minute, nil
}

func (a *app) noteIfUnattended(ctx context.Context, c *cluster) {
	if attended, err := a.attended(ctx, c); err == nil && !attended {
		a.print("No service is running, so this takes effect with the next `noderoll run -f FILE`.")
	}
}
