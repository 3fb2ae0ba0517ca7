package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/noderoll/noderoll/internal/cluster/kube"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/version"
)

var buildInfo = promauto.NewGaugeVec(prometheus.GaugeOpts{
	Name: "noderoll_build_info", Help: "Always 1. Its labels say which build of the service is running.",
}, []string{"service", "version", "revision", "goversion"})

// Binary is a service as a program of its own.
type Binary struct {
	Service lifecycle.Service
	// AddFlags, if set, adds the service's own flags.
	AddFlags func(*pflag.FlagSet)
	// Define runs once the flags are read.
	Define func(Settings) (Definition, error)
}

// Main runs the service until SIGTERM or SIGINT, and exits.
func (b Binary) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := b.run(ctx, os.Args[1:])
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", Name(b.Service), err)
		os.Exit(2)
	}
}

func (b Binary) run(ctx context.Context, arguments []string) error {
	var options Options
	var level slog.Level
	var access natsFlags
	flags := pflag.NewFlagSet(Name(b.Service), pflag.ContinueOnError)
	kubeconfig := flags.String("kubeconfig", "", "path of a kubeconfig; a pod needs none")
	healthAddress := flags.String("health-address", "127.0.0.1:8080", "where to serve /healthz, /readyz and /metrics")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	flags.StringVar(&options.Bus.URL, "nats-url", "", "NATS servers, separated by commas")
	if b.Service == lifecycle.Planner {
		flags.IntVar(&options.Bus.Replicas, "stream-replicas", 1, "replicas of each stream that the planner creates")
	}
	showVersion := flags.Bool("version", false, "print the version and exit")
	access.addTo(flags)
	options.Settings.AddFlags(flags)
	if b.AddFlags != nil {
		b.AddFlags(flags)
	}
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	if *showVersion || flags.Arg(0) == "version" {
		_, err := fmt.Println(Name(b.Service), version.Get())
		return err
	}
	if options.Bus.URL == "" {
		return errors.New("--nats-url is required")
	}
	if b.Service == lifecycle.Planner && (options.Bus.Replicas < 1 || options.Bus.Replicas > 5) {
		return errors.New("--stream-replicas must be from 1 to 5")
	}
	if err := options.Settings.Validate(); err != nil {
		return err
	}

	options.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	RouteLibraryLogs(options.Log)
	var err error
	if options.Bus.NATS, err = access.options(); err != nil {
		return err
	}
	if options.Config, _, err = kube.Load(*kubeconfig, ""); err != nil {
		return err
	}
	definition, err := b.Define(options.Settings)
	if err != nil {
		return err
	}
	process, err := New(ctx, options, definition)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *healthAddress)
	if err != nil {
		return fmt.Errorf("--health-address: %w", err)
	}
	build := version.Get()
	buildInfo.WithLabelValues(string(b.Service), build.Version, build.Revision, build.GoVersion).Set(1)
	defer Serve(listener, healthHandler(ctx), options.Log)()
	return process.Run(ctx)
}

// RouteLibraryLogs sends what the libraries log to one logger.
func RouteLibraryLogs(log *slog.Logger) {
	slog.SetDefault(log)
	klog.SetSlogLogger(log)
	ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
}
