package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/noderoll/noderoll/cli/internal/timeline"
)

func (a *app) uiCommand() *cobra.Command {
	var port int
	command := &cobra.Command{
		Use:   "ui [ROLLOUT]",
		Short: "Serve a live timeline of a rollout to your browser",
		Long: `Serve a read-only page on 127.0.0.1: a row per node and a bar per phase, what each
node waits for, the headroom of each disruption budget, and the time left. It reads only
the API server, so it works with every service and NATS down.`,
		Example: `  noderoll ui
  noderoll ui to-1-34 --port 8080`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			c, snapshot, err := a.firstSnapshot(ctx, args)
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return invalidf("%w; choose another --port, or leave it out", err)
			}
			f := &feed{cluster: c, namespace: a.namespace}
			f.latest.Store(&snapshot)
			f.absence.Store(&snapshot.Absence)
			go f.run(ctx)
			go f.followLeases(ctx)

			server := &http.Server{Handler: timeline.Handler(f.current), ReadHeaderTimeout: 10 * time.Second}
			context.AfterFunc(ctx, func() { _ = server.Close() })
			a.print(fmt.Sprintf("Rollout %s is at http://%s/ until Ctrl-C.", snapshot.Rollout.Name, listener.Addr()))
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		},
	}
	command.Flags().IntVar(&port, "port", 0, "port on 127.0.0.1 (default any that is free)")
	return command
}
