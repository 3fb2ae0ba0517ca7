package hosts

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/noderoll/noderoll/e2e/toolchain"
)

// By default a cluster starts at OldVersion, and its registry and mirror also hold NewVersion.
const (
	OldVersion = "v1.33.4"
	NewVersion = "v1.34.3"
)

// LongPath is what a cluster with Options.Versions set to it starts at, passes through, and ends at.
var LongPath = []string{"v1.31.4", "v1.32.3", OldVersion, NewVersion}

func (o Options) versions() []string {
	if len(o.Versions) == 0 {
		return []string{OldVersion, NewVersion}
	}
	return o.Versions
}

// parts are the paths of what a cluster is made of, in the toolchain's cache.
type parts struct {
	Root, Etcd, CoreDNS string
	// Kubernetes is keyed by version.
	Kubernetes map[string]string
}

func fetchParts(ctx context.Context, options Options) (parts, error) {
	p := parts{Kubernetes: map[string]string{}}
	var group errgroup.Group
	group.Go(func() (err error) {
		packages := []string{
			"systemd", "dbus", "containerd", "runc", "containernetworking-plugins",
			"iproute2", "iptables", "conntrack", "ca-certificates", "procps", "curl", "busybox-static",
		}
		if options.Dnf {
			packages = append(packages, "dnf", "dnf-plugins-core", "rpm", "createrepo-c", "gnupg", "locales", "needrestart")
		}
		p.Root, err = toolchain.DebianRoot(ctx, packages...)
		return err
	})
	group.Go(func() (err error) {
		p.Etcd, err = toolchain.Tool(ctx, "etcd")
		return err
	})
	group.Go(func() (err error) {
		for _, version := range options.versions() {
			if p.Kubernetes[version], err = toolchain.Conda(ctx, version, "kubernetes-server", "kubernetes-client"); err != nil {
				return err
			}
		}
		p.CoreDNS, err = toolchain.Conda(ctx, "1.8.4", "coredns")
		return err
	})
	err := group.Wait()
	return p, err
}
