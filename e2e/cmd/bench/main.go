// Command bench times noderoll beside the real kubectl drain, on the same fleets in one run.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/noderoll/noderoll/e2e/bench"
	"github.com/noderoll/noderoll/e2e/fleet"
	"github.com/noderoll/noderoll/e2e/toolchain"
)

var (
	names = flag.String("fleets", "mixed,mixed-1,mixed-2,mixed-3,mixed-4,mixed-5,stateless,stragglers,uniform,crossed",
		"the fleets: KIND is a file of e2e/fleet/testdata, and KIND-SEED is generated")
	parallel = flag.Int("parallel", 4, "how many clusters run side by side")
	chart    = flag.String("chart", "", "write the first fleet's three schedules to this SVG `file`")
	scale    = flag.Bool("scale", false, "instead, compare rollouts of 100 and 1,000 nodes")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	noderoll, err := toolchain.Product(ctx, "noderoll")
	if err == nil && *scale {
		err = measureScale(ctx, noderoll)
	} else if err == nil {
		err = compare(ctx, noderoll)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func fleetNamed(name string) (*fleet.Fleet, error) {
	kind, seed, generated := strings.Cut(name, "-")
	if !generated {
		root, err := toolchain.Root()
		if err != nil {
			return nil, err
		}
		return fleet.Load(filepath.Join(root, "e2e/fleet/testdata", name+".json"))
	}
	number, err := strconv.ParseUint(seed, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("fleet %s: the seed must be a whole number", name)
	}
	return fleet.Generate(kind, number)
}

// building has clusters built one at a time, since that is what takes CPU from the runs under way.
var building sync.Mutex

func measure(ctx context.Context, f *fleet.Fleet, method bench.Method, noderoll string) (bench.Result, error) {
	building.Lock()
	run, err := bench.Prepare(ctx, f, noderoll)
	building.Unlock()
	if err != nil {
		return bench.Result{}, err
	}
	defer run.Close()
	run.CountRequests = *scale
	result, err := run.Upgrade(ctx, method)
	fmt.Fprintf(os.Stderr, "%s by %s: %.1f s\n", f.Name, method, result.Seconds)
	return result, err
}

func compare(ctx context.Context, noderoll string) error {
	var fleets []*fleet.Fleet
	for name := range strings.SplitSeq(*names, ",") {
		f, err := fleetNamed(name)
		if err != nil {
			return err
		}
		fleets = append(fleets, f)
	}
	idle := fleet.Plain("idle", 20, 1, 0)
	alone, err := measure(ctx, idle, bench.Noderoll, noderoll)
	if err != nil {
		return err
	}

	var mu sync.Mutex
	rows := make([]bench.Row, len(fleets))
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(*parallel)
	for i, f := range fleets {
		rows[i] = bench.Row{}
		for _, method := range bench.Methods {
			running.Go(func() error {
				result, err := measure(ctx, f, method, noderoll)
				mu.Lock()
				defer mu.Unlock()
				rows[i][method] = result
				return err
			})
		}
	}
	if err := running.Wait(); err != nil {
		return err
	}
	bench.Table(os.Stdout, rows)
	fmt.Printf("\nnoderoll's own time per node: %.2f s. No guarantee was broken.\n", alone.Pace()-float64(idle.PodStop))
	if *chart == "" {
		return nil
	}
	var svg bytes.Buffer
	bench.Chart(&svg, rows[0])
	return os.WriteFile(*chart, svg.Bytes(), 0o644)
}

func measureScale(ctx context.Context, noderoll string) error {
	fmt.Println("| Nodes | At a time | Seconds | Peak memory, MiB | CPU per node, ms | API requests per node |\n|" + strings.Repeat(" --- |", 6))
	for _, nodes := range []int{100, 1000} {
		f := fleet.Plain(fmt.Sprint("scale-", nodes), nodes, int32(nodes/10), 5)
		result, err := measure(ctx, f, bench.Noderoll, noderoll)
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %d | %.0f | %d | %.0f | %.0f |\n", nodes, f.Window, result.Seconds, result.PeakMiB,
			1000*result.CPUSeconds/float64(nodes), float64(result.Requests)/float64(nodes))
	}
	return nil
}
