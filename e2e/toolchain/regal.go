package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
)

const regalVersion = "v0.39.0"

// Regal returns the path of the Rego linter: conda-forge's when micromamba is on PATH, else the same
// version built from source. It pins an older OPA than the product does, so no module here requires it.
func Regal(ctx context.Context) (string, error) {
	if _, err := exec.LookPath("micromamba"); err == nil {
		dir, err := Conda(ctx, regalVersion, "regal")
		return filepath.Join(dir, "regal"), err
	}
	dir, err := cached("regal-"+regalVersion+"-"+runtime.GOARCH, func(dir string) error {
		announce("Building regal. This happens once, and can take a few minutes.")
		_, err := run(ctx, dir, "env", "GOBIN="+dir, "go", "install", "github.com/open-policy-agent/regal@"+regalVersion)
		return err
	})
	return filepath.Join(dir, "regal"), err
}
