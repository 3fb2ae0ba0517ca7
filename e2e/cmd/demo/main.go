// Command demo upgrades a simulated cluster of a dozen nodes in view.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/e2e/fleet"
	"github.com/noderoll/noderoll/e2e/sim"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

//go:embed fleet.yaml
var fleetFile []byte

func main() {
	keep := flag.Bool("keep", false, "leave the cluster up until Ctrl-C")
	flag.Parse()
	if err := run(*keep); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(keep bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	demo, err := fleet.Parse(fleetFile)
	if err != nil {
		return err
	}
	fmt.Println("Building noderoll.")
	noderoll, err := toolchain.Product(ctx, "noderoll")
	if err != nil {
		return err
	}
	fmt.Printf("Starting a real control plane with %d simulated nodes, and workloads under disruption budgets.\n", len(demo.Nodes))
	trial, err := demo.NewTrial(ctx, noderoll)
	if err != nil {
		return err
	}
	defer fmt.Println("The cluster is removed.")
	defer trial.Close()

	err = upgrade(ctx, trial)
	if keep && ctx.Err() == nil {
		explain(trial, noderoll)
		<-ctx.Done()
		fmt.Println()
	}
	return err
}

func upgrade(ctx context.Context, trial *fleet.Trial) error {
	trial.Rollout.Spec.Hooks.PreDrain = v1alpha1.Actions{{
		Name: "leave-load-balancer",
		HTTP: &v1alpha1.HTTPAction{URL: trial.Actions.Handle("/leave-load-balancer", sim.Sleep(time.Second))},
	}}
	fmt.Printf("\n$ noderoll run -f %s --yes\n", trial.RolloutFile())
	took, runErr := trial.Run()
	fmt.Println("\n$ noderoll status")
	if err := errors.Join(runErr, trial.CLI("status"), trial.Verify(ctx)); err != nil {
		return err
	}
	fmt.Printf("\nFrom %s to %s in %s, with no guarantee broken.\n", trial.Cluster.OldVersion, trial.Cluster.Version, took.Round(time.Second))
	return nil
}

func explain(trial *fleet.Trial, noderoll string) {
	fmt.Printf(`
The cluster stays up until Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  alias kubectl=%q noderoll=%q
  kubectl get nodes,nodeupgrades,pdb
  noderoll status
  cat %s
`, trial.Cluster.Kubeconfig, trial.Cluster.Kubectl, noderoll, trial.RolloutFile())
}
