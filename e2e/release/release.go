// Package release builds what users install: the image, the CLI's archives and the packaged chart.
package release

import (
	"archive/tar"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/noderoll/noderoll/e2e/toolchain"
)

// Platform is a GOOS and a GOARCH.
type Platform struct{ OS, Arch string }

// ParsePlatforms reads a list such as "linux/amd64 darwin/arm64".
func ParsePlatforms(list string) ([]Platform, error) {
	var platforms []Platform
	for field := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		system, arch, _ := strings.Cut(field, "/")
		if system == "" || arch == "" {
			return nil, fmt.Errorf("%q is no platform such as linux/amd64", field)
		}
		platforms = append(platforms, Platform{system, arch})
	}
	if len(platforms) == 0 {
		return nil, fmt.Errorf("no platform is named in %q", list)
	}
	return platforms, nil
}

// versionVariable is what `noderoll version` reports, if the linker has set it.
const versionVariable = "github.com/noderoll/noderoll/internal/runtime/version.release"

// build compiles programs of cmd/ that report the given version, and returns their folder.
func build(ctx context.Context, version string, platform Platform, programs ...string) (string, error) {
	root, err := toolchain.Root()
	if err != nil {
		return "", err
	}
	// At a fixed path, go build does not link an unchanged program again.
	dir := filepath.Join(root, ".cache", "release", platform.OS+"-"+platform.Arch)
	args := []string{"build", "-ldflags=-s -w -X " + versionVariable + "=" + version, "-o", dir + "/"}
	for _, program := range programs {
		args = append(args, "./cmd/"+program)
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = root
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+platform.OS, "GOARCH="+platform.Arch)
	return dir, run(cmd)
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// writeTar takes files by their name in the archive. It records no time or owner, so equal files give equal archives.
// A file that has several names is stored once, under the first, and the others are hard links.
func writeTar(to io.Writer, files map[string]string) error {
	archive := tar.NewWriter(to)
	storedAs := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if first, stored := storedAs[files[name]]; stored {
			if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: first, Mode: 0o755}); err != nil {
				return err
			}
			continue
		}
		storedAs[files[name]] = name
		info, err := os.Stat(files[name])
		if err != nil {
			return err
		}
		content, err := os.ReadFile(files[name])
		if err != nil {
			return err
		}
		header := &tar.Header{Name: name, Size: int64(len(content)), Mode: 0o644}
		if info.Mode()&0o100 != 0 {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
