package toolchain

import (
	"context"
	"path/filepath"
	"sync"
)

var productBuilds sync.Map // command name to func() (string, error)

// Product returns the path of cmd/NAME, built from the checkout once per process.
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
		return path, withLock(path+".lock", func() error {
			_, err := run(ctx, root, "go", "build", "-o", path, "./cmd/"+name)
			return err
		})
	}))
	return once.(func() (string, error))()
}
