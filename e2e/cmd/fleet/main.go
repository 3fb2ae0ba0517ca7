// Command fleet upgrades the cluster that a fleet file describes, under the
// guarantee checkers, and prints how long that took.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/noderoll/noderoll/e2e/fleet"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

func main() {
	noderoll := flag.String("noderoll", "", "the `binary` to run (default: built from this checkout)")
	timeout := flag.Duration("timeout", 30*time.Minute, "passed on to noderoll run")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: fleet [flags] FLEET.json")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *noderoll, *timeout); err != nil {
		fmt.Fprintln(os.Stderr, "fleet:", err)
		os.Exit(1)
	}
}

func run(file, noderoll string, timeout time.Duration) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	f, err := fleet.Load(file)
	if err != nil {
		return err
	}
	if noderoll == "" {
		noderoll, err = toolchain.Product(ctx, "noderoll")
	} else {
		noderoll, err = exec.LookPath(noderoll)
	}
	if err != nil {
		return err
	}

	fmt.Printf("Building %s: %d nodes.\n", f.Name, len(f.Nodes))
	trial, err := f.NewTrial(ctx, noderoll)
	if err != nil {
		return err
	}
	defer trial.Close()

	took, err := trial.Run("--timeout", timeout.String())
	fmt.Printf("%s: %.1f s for %d nodes, %d at a time.\n", f.Name, took.Seconds(), len(f.Nodes), f.Window)
	if err := errors.Join(err, trial.Verify(ctx)); err != nil {
		return err
	}
	fmt.Println("Every node is upgraded, and no guarantee was broken.")
	return nil
}
