package toolchain

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Program returns the path of a program that Go cannot build: the one on PATH, or else that of a conda-forge package.
func Program(ctx context.Context, name, condaPackage, version string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", fmt.Errorf("install %s, or micromamba to fetch it with", name)
	}
	dir, err := Conda(ctx, version, condaPackage)
	return filepath.Join(dir, name), err
}
