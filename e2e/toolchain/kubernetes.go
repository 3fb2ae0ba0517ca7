package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const (
	// EnvKubernetesVersion chooses the control plane's version, such as 1.33.4.
	EnvKubernetesVersion = "NODEROLL_KUBERNETES_VERSION"
	// EnvKubernetesDir names a folder that already holds the control plane and
	// kubectl, either directly or in a subfolder per version, such as v1.34.3.
	EnvKubernetesDir = "NODEROLL_KUBERNETES_DIR"

	defaultKubernetesVersion = "v1.34.3"
)

var (
	kubernetesPrograms = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}
	releaseVersion     = regexp.MustCompile(`^v\d+\.\d+\.\d+$`)
)

// KubernetesVersion returns the version to test against, with its leading v.
func KubernetesVersion() string {
	return "v" + strings.TrimPrefix(cmp.Or(os.Getenv(EnvKubernetesVersion), defaultKubernetesVersion), "v")
}

// Kubernetes returns a directory with kube-apiserver, kube-controller-manager,
// kube-scheduler and kubectl. They come from EnvKubernetesDir, else from
// conda-forge when micromamba is on PATH, else from the official release.
func Kubernetes(ctx context.Context, version string) (string, error) {
	if !releaseVersion.MatchString(version) {
		return "", fmt.Errorf("%q is not a Kubernetes version such as %s", version, defaultKubernetesVersion)
	}
	if dir := os.Getenv(EnvKubernetesDir); dir != "" {
		return fromFolder(ctx, dir, version)
	}
	return cached("kubernetes-"+version+"-"+runtime.GOARCH, func(dir string) error {
		if micromamba, err := exec.LookPath("micromamba"); err == nil {
			announce("Fetching Kubernetes %s from conda-forge.", version)
			return fromConda(ctx, micromamba, version, dir)
		}
		announce("Fetching Kubernetes %s from %s.", version, officialReleases)
		return fromRelease(ctx, officialReleases, version, dir)
	})
}

func fromFolder(ctx context.Context, dir, version string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if versioned := filepath.Join(dir, version); exists(versioned) {
		dir = versioned
	}
	for _, program := range kubernetesPrograms {
		if !exists(filepath.Join(dir, program)) {
			return "", fmt.Errorf("%s: there is no %s in %s", EnvKubernetesDir, program, dir)
		}
	}
	found, err := run(ctx, dir, filepath.Join(dir, "kube-apiserver"), "--version")
	if err != nil {
		return "", err
	}
	if found != "Kubernetes "+version {
		return "", fmt.Errorf("%s holds %s, not %s: set %s to match", dir, found, version, EnvKubernetesVersion)
	}
	return dir, nil
}

func fromConda(ctx context.Context, micromamba, version, dir string) error {
	prefix := filepath.Join(dir, "env")
	pin := "==" + strings.TrimPrefix(version, "v")
	if _, err := run(ctx, dir, micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server"+pin, "kubernetes-client"+pin); err != nil {
		return err
	}
	// The programs are static, so they need nothing else from the environment.
	for _, program := range kubernetesPrograms {
		if err := os.Rename(filepath.Join(prefix, "bin", program), filepath.Join(dir, program)); err != nil {
			return err
		}
	}
	return os.RemoveAll(prefix)
}
