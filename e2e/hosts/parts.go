package hosts

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/noderoll/noderoll/e2e/toolchain"
)

// A cluster starts at OldVersion, and its registry and mirror also hold NewVersion.
const (
	OldVersion = "v1.33.4"
	NewVersion = "v1.34.3"
)

// parts are the paths of what a cluster is made of, in the toolchain's cache.
type parts struct {
	Root, Etcd, CoreDNS string
	Old, New            string
}

func fetchParts(ctx context.Context, options Options) (parts, error) {
	var p parts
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
		if p.Old, err = toolchain.Conda(ctx, OldVersion, "kubernetes-server", "kubernetes-client"); err != nil {
			return err
		}
		if p.New, err = toolchain.Conda(ctx, NewVersion, "kubernetes-server", "kubernetes-client"); err != nil {
			return err
		}
		p.CoreDNS, err = toolchain.Conda(ctx, "1.8.4", "coredns")
		return err
	})
	err := group.Wait()
	return p, err
}

func (p parts) kubernetes() map[string]string {
	return map[string]string{OldVersion: p.Old, NewVersion: p.New}
}
