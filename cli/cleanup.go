package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/internal/cluster/fence"
	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/cluster/undo"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/text/prose"
)

type cleanup struct {
	*app
	check, yes, force bool
	cluster           *cluster
}

func (a *app) cleanupCommand() *cobra.Command {
	c := &cleanup{app: a}
	command := &cobra.Command{
		Use:   "cleanup",
		Short: "Undo everything, with the services and NATS down",
		Long: `Abort every unfinished rollout, and take back every cordon, fence, annotation, extra
replica and Job of noderoll's. No hook runs. A node whose host has changed is released:
it is uncordoned, unchecked, if it is Ready. One whose step may still be running is left alone.`,
		Example: `  noderoll cleanup --check
  noderoll cleanup --yes`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return c.run(command.Context()) },
	}
	command.Flags().BoolVar(&c.check, "check", false, "change nothing; exit 1 if noderoll holds a node")
	command.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask first")
	command.Flags().BoolVar(&c.force, "force", false, "also release a node whose step may still be running")
	return command
}

func (c *cleanup) run(ctx context.Context) (err error) {
	if c.cluster, err = c.connect(ctx); err != nil {
		return err
	}
	_, _, held, err := c.listHeldNodes(ctx)
	if err != nil {
		return err
	}
	c.print(held...)
	if c.check && len(held) > 0 {
		return fmt.Errorf("noderoll holds %s; let them finish, or use `noderoll abort`, `release` or `cleanup`", prose.Count(len(held), "node"))
	}
	if c.check {
		c.print("noderoll holds no node.")
		return nil
	}

	if !c.yes && !c.confirm(ctx, fmt.Sprintf("Abort every unfinished rollout in context %s, and hand these nodes back?", c.cluster.context)) {
		return errors.New("nothing was changed")
	}
	// The Leases and the records are read after the prompt, because they may have changed while it was open.
	holders, err := service.FindHolders(ctx, c.cluster.Clientset.CoordinationV1().Leases(c.namespace))
	if err != nil {
		return err
	}
	if holders.Live != "" {
		return invalidf("the services are running (%s); use `noderoll abort` and `noderoll release`, or stop them first", holders.Live)
	}
	upgrades, orphans, _, err := c.listHeldNodes(ctx)
	if err != nil {
		return err
	}
	return c.undoAll(ctx, upgrades, orphans)
}

// listHeldNodes returns every NodeUpgrade, a made-up one for each node that noderoll has cordoned or fenced
// but whose record is lost, and a line of text for each node that noderoll holds.
func (c *cleanup) listHeldNodes(ctx context.Context) (upgrades, orphans []*api.NodeUpgrade, held []string, err error) {
	if upgrades, err = c.cluster.upgrades(ctx); err != nil {
		return nil, nil, nil, err
	}
	holds := map[string]bool{}
	for _, upgrade := range upgrades {
		if lifecycle.HoldsSlot(upgrade) {
			holds[upgrade.Spec.NodeName] = true
			held = append(held, fmt.Sprintf("%s is %s in rollout %s.", upgrade.Spec.NodeName, upgrade.Status.Phase, upgrade.Spec.Rollout))
		}
	}
	var nodes corev1.NodeList
	if err := c.cluster.List(ctx, &nodes); err != nil {
		return nil, nil, nil, err
	}
	for _, node := range kube.Pointers(nodes.Items) {
		if undo.Marked(node) && !holds[node.Name] {
			orphans = append(orphans, undo.Stray(node))
			held = append(held, node.Name+" is cordoned or fenced, and its record is lost. Check its autoscaler annotations by hand.")
		}
	}
	return upgrades, orphans, held, nil
}

// undoAll goes on past a node that it cannot hand back.
func (c *cleanup) undoAll(ctx context.Context, upgrades, orphans []*api.NodeUpgrade) error {
	changes := undo.Changes{Client: c.cluster, Namespace: c.namespace}
	note := "`noderoll cleanup` ended it, without hooks. " + c.cluster.signed(ctx, "")
	var failures []error
	for _, upgrade := range slices.Concat(upgrades, orphans) {
		switch {
		case slices.Contains(orphans, upgrade):
			failures = append(failures, changes.Abandon(ctx, upgrade), c.noteCordon(ctx, upgrade))
		case lifecycle.HoldsSlot(upgrade):
			failures = append(failures, c.undoNode(ctx, changes, upgrade, note))
		case undo.Unfinished(upgrade):
			failures = append(failures, changes.End(ctx, upgrade, note))
		}
	}
	rollouts, err := c.cluster.rollouts(ctx)
	for _, rollout := range slices.DeleteFunc(rollouts, func(rollout *api.NodeRollout) bool { return lifecycle.Ended(rollout) }) {
		var counts api.NodeCounts
		for _, upgrade := range upgrades {
			if upgrade.Spec.RolloutUID == rollout.UID {
				lifecycle.Tally(&counts, upgrade)
			}
		}
		failures = append(failures, changes.EndRollout(ctx, rollout, counts, note))
	}
	closed, listErr := fence.Closed(ctx, c.cluster, c.namespace)
	for node := range closed {
		if !slices.ContainsFunc(upgrades, func(u *api.NodeUpgrade) bool { return u.Spec.NodeName == node && lifecycle.HoldsSlot(u) }) {
			failures = append(failures, fence.Open(ctx, c.cluster, c.namespace, node))
		}
	}
	if err := errors.Join(append(failures, err, listErr)...); err != nil {
		return err
	}
	c.print("noderoll holds no node now.")
	return nil
}

func (c *cleanup) undoNode(ctx context.Context, changes undo.Changes, upgrade *api.NodeUpgrade, note string) error {
	running, err := undo.ActionAtWork(ctx, c.cluster, upgrade)
	if err != nil {
		return err
	}
	if running != nil && !c.force {
		return fmt.Errorf("%s was left alone: its step %s may still be running; look at the host, then add --force", upgrade.Spec.NodeName, running.Name)
	}
	if err := changes.End(ctx, upgrade, note); err != nil {
		return err
	}
	return c.noteCordon(ctx, upgrade)
}

func (c *cleanup) noteCordon(ctx context.Context, upgrade *api.NodeUpgrade) error {
	node, err := kube.NodeOf(ctx, c.cluster, upgrade)
	if errors.Is(err, kube.ErrNodeGone) {
		return nil
	}
	if err == nil && node.Spec.Unschedulable {
		c.print(fmt.Sprintf("%s stays cordoned, because it is not Ready or the cordon is someone else's. `kubectl uncordon %[1]s` lifts it.", node.Name))
	}
	return err
}
