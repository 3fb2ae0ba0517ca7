package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	policyv1 "k8s.io/api/policy/v1"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/timeline"
	"github.com/noderoll/noderoll/internal/cluster/ledger"
	"github.com/noderoll/noderoll/internal/text/prose"
)

func (a *app) reportCommand() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "report [ROLLOUT]",
		Short: "Write a rollout's timeline as one HTML file",
		Long: `Write the page of "noderoll ui" as one HTML file that needs no network. It holds what
the actions printed. It reads only the API server, so it works with every service and NATS down.`,
		Example: `  noderoll report
  noderoll report to-1-34 --file change-4711.html
  noderoll report --file - | gzip > report.html.gz`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, snapshot, err := a.firstSnapshot(command.Context(), args)
			if err != nil {
				return err
			}
			page, err := timeline.Report(snapshot)
			if err != nil {
				return err
			}
			if file == "-" {
				_, err = io.WriteString(a.out, page)
				return err
			}
			file = cmp.Or(file, snapshot.Rollout.Name+".html")
			if err := os.WriteFile(file, []byte(page), 0o600); err != nil {
				return fmt.Errorf("write the report: %w", err)
			}
			a.print(fmt.Sprintf("Wrote %s: rollout %s, %s.", file, snapshot.Rollout.Name, prose.Count(len(snapshot.Upgrades), "node")))
			return nil
		},
	}
	command.Flags().StringVar(&file, "file", "", "where to write, or - for standard output (default ROLLOUT.html)")
	return command
}

// firstSnapshot connects, and reads the rollout that the arguments name or imply.
func (a *app) firstSnapshot(ctx context.Context, args []string) (*cluster, timeline.Snapshot, error) {
	c, err := a.connect(ctx)
	if err != nil {
		return nil, timeline.Snapshot{}, err
	}
	rollout, err := c.rollout(ctx, cmp.Or(args...))
	if err != nil {
		return nil, timeline.Snapshot{}, err
	}
	absence := c.absence(ctx, a.namespace)
	snapshot, err := c.snapshot(ctx, rollout, a.namespace)
	snapshot.Absence = absence
	return c, snapshot, err
}

// snapshot reads what the timeline shows. Budgets or a ledger that cannot be read are left out, since the nodes are useful without them.
func (c *cluster) snapshot(ctx context.Context, rollout *api.NodeRollout, namespace string) (timeline.Snapshot, error) {
	upgrades, err := c.upgradesOf(ctx, rollout)
	if err != nil {
		return timeline.Snapshot{}, err
	}
	s := timeline.Snapshot{Context: c.context, Taken: time.Now(), Rollout: rollout, Upgrades: upgrades}
	var budgets policyv1.PodDisruptionBudgetList
	if err := c.List(ctx, &budgets); err != nil {
		s.Gaps = append(s.Gaps, fmt.Sprintf("Budgets are not shown: %v", err))
	}
	held, err := ledger.Read(ctx, c, namespace)
	if err != nil {
		s.Gaps = append(s.Gaps, fmt.Sprintf("Reservations are not shown: %v", err))
	}
	s.Budgets, s.Slots = budgets.Items, held.Slots
	return s, nil
}
