package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
)

const helmVersion = "v4.2.0"

// Helm returns the path of helm: conda-forge's when micromamba is on PATH, else the same version built from source.
func Helm(ctx context.Context) (string, error) {
	if _, err := exec.LookPath("micromamba"); err == nil {
		dir, err := Conda(ctx, helmVersion, "kubernetes-helm")
		return filepath.Join(dir, "helm"), err
	}
	dir, err := cached("helm-"+helmVersion+"-"+runtime.GOARCH, func(dir string) error {
		announce("Building helm. This happens once, and can take a few minutes.")
		_, err := run(ctx, dir, "env", "GOBIN="+dir, "go", "install", "helm.sh/helm/v4/cmd/helm@"+helmVersion)
		return err
	})
	return filepath.Join(dir, "helm"), err
}
