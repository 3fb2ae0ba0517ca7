package release

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/noderoll/noderoll/e2e/toolchain"
)

// Chart packages the chart into dir, and returns its path. The version is also the image's default tag.
func Chart(ctx context.Context, version, dir string) (string, error) {
	root, err := toolchain.Root()
	if err != nil {
		return "", err
	}
	helm, err := toolchain.Helm(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "noderoll-"+version+".tgz"), run(exec.CommandContext(ctx, helm, "package",
		filepath.Join(root, "deploy", "helm"), "--version="+version, "--app-version="+version, "--destination="+dir))
}

// Dist writes the chart, the CLI for each platform and their checksums into dir, and returns the paths.
func Dist(ctx context.Context, version, dir string, platforms []Platform) ([]string, error) {
	chart, err := Chart(ctx, version, dir)
	if err != nil {
		return nil, err
	}
	paths := []string{chart}
	for _, platform := range platforms {
		path := filepath.Join(dir, fmt.Sprintf("noderoll_%s_%s_%s.tar.gz", version, platform.OS, platform.Arch))
		if err := archiveCLI(ctx, version, platform, path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	var sums []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), filepath.Base(path))
	}
	sumsPath := filepath.Join(dir, "SHA256SUMS")
	return append(paths, sumsPath), os.WriteFile(sumsPath, sums, 0o644)
}

func archiveCLI(ctx context.Context, version string, platform Platform, path string) error {
	built, err := build(ctx, version, platform, "noderoll")
	if err != nil {
		return err
	}
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	if err := errors.Join(writeTar(compressed, map[string]string{"noderoll": filepath.Join(built, "noderoll")}), compressed.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, archive.Bytes(), 0o644)
}
