package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	api "github.com/noderoll/noderoll/api/v1alpha1"
	"github.com/noderoll/noderoll/cli/internal/embedded"
	"github.com/noderoll/noderoll/cli/internal/progress"
	"github.com/noderoll/noderoll/internal/cluster/manifest"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/internal/text/prose"
)

// run is one `noderoll run`: its flags, and what each step leaves for the next.
type run struct {
	*app
	path, policyDir     string
	timeout             time.Duration
	yes, again, verbose bool
	settings            service.Settings

	file    *manifest.File
	rules   []policy.Source
	cluster *cluster
	// existing is the cluster's rollout of the same name, if any, and existingUpgrades are its NodeUpgrades.
	existing         *api.NodeRollout
	existingUpgrades []*api.NodeUpgrade
	// holders names any other process that holds the Leases. If there is none, this one starts services itself.
	holders  service.Holders
	services *embedded.Services
	screen   *screen
}

func (a *app) runCommand() *cobra.Command {
	r := &run{app: a}
	command := &cobra.Command{
		Use:   "run -f FILE",
		Short: "Take a rollout to its end",
		Long: `Check a NodeRollout, show the plan, and take every selected node through it.

The services run inside this process, unless the cluster has its own: then the
file is applied and followed. The first Ctrl-C starts nothing new, backs out
untouched nodes and lets the others finish. The same command resumes.

Exit codes: 0 when every node is Completed or Skipped; 2 on invalid input, with
nothing changed; otherwise 1.`,
		Example: `  noderoll run -f rollout.yaml
  noderoll run -f rollout.yaml --policy ./rules --timeout 2h --yes
  noderoll run -f os-patch.yaml --again`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return r.run(command.Context()) },
	}
	flags := command.Flags()
	addFileFlags(command, &r.path, &r.settings)
	addPolicyFlag(command, &r.policyDir)
	flags.DurationVar(&r.timeout, "timeout", 0, "stop as on Ctrl-C after this long, such as 2h (default no limit)")
	flags.BoolVarP(&r.yes, "yes", "y", false, "do not ask before starting")
	flags.BoolVar(&r.again, "again", false, "replace a finished or halted rollout of the same name")
	flags.BoolVarP(&r.verbose, "verbose", "v", false, "show the services' logs, with plain lines for progress")
	return command
}

func (r *run) run(ctx context.Context) error {
	if err := r.readInput(); err != nil {
		return err
	}
	r.screen = r.newScreen(!r.verbose)
	defer r.screen.close()
	log := embedded.Warnings(func(text string) { r.screen.printLine("Warning: " + text) })
	if r.verbose {
		log = r.verboseLog()
	}
	service.RouteLibraryLogs(log)
	stop, quit, release := interrupts(ctx)
	defer release()

	err := r.loadExisting(stop)
	if err == nil && r.finished() {
		return r.reportFinished()
	}
	if err == nil {
		err = r.confirmPlan(stop)
	}
	if stop.Err() != nil {
		return errors.New("interrupted; nothing was changed")
	}
	if err != nil {
		return err
	}

	if r.timeout > 0 {
		var cancel context.CancelFunc
		stop, cancel = context.WithTimeoutCause(stop, r.timeout, fmt.Errorf("the --timeout of %s has passed", prose.Duration(r.timeout)))
		defer cancel()
	}
	return r.execute(stop, quit, log)
}

// readInput makes every check of the flags and files that needs no cluster.
func (r *run) readInput() (err error) {
	if r.timeout < 0 {
		return invalidf("--timeout %s is negative; use 0 for no limit", r.timeout)
	}
	if r.file, err = r.readRollout(r.path, &r.settings); err != nil {
		return err
	}
	if r.rules, err = policy.Load(r.policyDir); err != nil {
		return invalidf("--policy: %w", err)
	}
	return nil
}

// interrupts returns contexts that end at the first and at the second Ctrl-C or SIGTERM.
func interrupts(ctx context.Context) (stop, quit context.Context, release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	quit, endQuit := context.WithCancelCause(ctx)
	stop, endStop := context.WithCancelCause(quit)
	go func() {
		for _, end := range []context.CancelCauseFunc{endStop, endQuit} {
			select {
			case <-signals:
				end(errors.New("interrupted"))
			case <-quit.Done():
			}
		}
	}()
	return stop, quit, func() {
		signal.Stop(signals)
		endQuit(nil)
	}
}

// finished reports whether the cluster already has this rollout, with nothing left to do for it.
func (r *run) finished() bool {
	return r.existing != nil && !r.again && lifecycle.Ended(r.existing) && r.existing.DeletionTimestamp == nil &&
		progress.NewBoard(r.existing, r.existingUpgrades...).Counts().InFlight == 0 && !slices.ContainsFunc(r.existingUpgrades, hasOpenRequest)
}

// hasOpenRequest reports whether an operator has asked for a retry or a release that no planner has seen yet.
func hasOpenRequest(upgrade *api.NodeUpgrade) bool {
	request := lifecycle.OpenRequest(upgrade)
	return request != nil && request.Type != api.RequestBackOut
}

func (r *run) reportFinished() error {
	board := progress.NewBoard(r.existing, r.existingUpgrades...)
	r.print(board.Summary()...)
	r.print("It had already finished, so nothing was changed. To run the file anew, add --again.")
	if !board.Succeeded() {
		return errReported
	}
	return nil
}
