package hosts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

const (
	mirrorAddress = Bridge + ":8080"
	// Mirror serves Share. Every version is in it, laid out as on dl.k8s.io/release.
	Mirror = "http://" + mirrorAddress
)

var hostPrograms = []string{"kubeadm", "kubelet", "kubectl"}

// ReleaseDir is where a mirror has a version's binaries.
func ReleaseDir(version string) string { return version + "/bin/linux/amd64" }

// Binaries is where a node finds a version's kubeadm, kubelet and kubectl without a download.
func Binaries(version string) string { return path.Join(Share, ReleaseDir(version)) }

// Publish serves a program at Mirror/name, with its checksum beside it.
func (c *Cluster) Publish(name string, content []byte) error {
	target := c.Shared(name)
	return errors.Join(
		os.MkdirAll(filepath.Dir(target), 0o755),
		os.WriteFile(target, content, 0o755),
		os.WriteFile(target+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(content)), 0o644))
}

func (c *Cluster) publishRelease(version string) error {
	for _, program := range hostPrograms {
		content, err := os.ReadFile(filepath.Join(c.plan.Parts.Kubernetes[version], program))
		if err != nil {
			return err
		}
		if err := c.Publish(path.Join(ReleaseDir(version), program), content); err != nil {
			return err
		}
	}
	return nil
}
