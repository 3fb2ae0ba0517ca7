package toolchain

import (
	"context"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
)

var productBuilds sync.Map // command name to func() (string, error)

// Product returns the path of cmd/NAME, built from the checkout once per process. It has the race detector if this program does.
func Product(ctx context.Context, name string) (string, error) {
	// Later callers share the result, so the first must not be able to cancel it.
	ctx = context.WithoutCancel(ctx)
	once, _ := productBuilds.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		root, err := Root()
		if err != nil {
			return "", err
		}
		// At a fixed path, go build does not link an unchanged program again.
		path := filepath.Join(root, ".cache", "product", name)
		build := []string{"go", "build"}
		if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			path, build = filepath.Join(root, ".cache", "race", name), []string{"CGO_ENABLED=1", "go", "build", "-race"}
		}
		return path, withLock(path+".lock", func() error {
			_, err := run(ctx, root, "env", append(build, "-o", path, "./cmd/"+name)...)
			return err
		})
	}))
	return once.(func() (string, error))()
}
