package hosts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// A test host has few cores, the machine's swap, and no way to load a module.
const ignorePreflight = " --ignore-preflight-errors=all"

// install turns the booting nodes into a ready cluster at its first version.
func (c *Cluster) install(ctx context.Context) error {
	var supplies errgroup.Group
	supplies.Go(func() error { return c.pushStockImages(ctx) })
	supplies.Go(func() error { return c.installPrograms(ctx) })
	if err := supplies.Wait(); err != nil {
		return err
	}
	if err := c.formCluster(ctx); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return err
	}
	if err := c.WaitReady(ctx); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, file("dns.yaml"), "create", "-f", "-"); err != nil {
		return err
	}
	_, err := c.Kubectl(ctx, "", "-n", "kube-system", "rollout", "status", "deployment/dns", "--timeout=2m")
	return err
}

func (c *Cluster) installPrograms(ctx context.Context) error {
	for version := range c.plan.Parts.Kubernetes {
		if err := c.publishRelease(version); err != nil {
			return err
		}
	}
	oldest := c.plan.Options.versions()[0]
	if _, err := command(ctx, "", "install", filepath.Join(c.plan.Parts.Kubernetes[oldest], "kube-proxy"), c.Shared("kube-proxy")); err != nil {
		return err
	}
	script := fmt.Sprintf("cd %s; install kubeadm kubelet kubectl /usr/bin", Binaries(oldest))
	if c.plan.Options.Apt {
		if err := c.publishPackages(ctx); err != nil {
			return err
		}
		script = installFromApt
	}
	return each(c.Nodes, func(node *Node) error {
		if err := node.PowerOn(ctx); err != nil {
			return err
		}
		script := script
		if c.plan.Options.Dnf && node == c.Nodes[len(c.Nodes)-1] {
			script = "set -- " + OldVersion + " " + NewVersion + "\n" + file("dnf.sh")
		}
		_, err := node.Run(ctx, script+"\nmkdir -p /etc/kubernetes/manifests\nsystemctl enable kubelet kube-proxy")
		return err
	})
}

func (c *Cluster) formCluster(ctx context.Context) error {
	first, controlPlanes := c.Nodes[0], c.plan.Options.ControlPlanes
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(rand.Text())))
	values := map[string]string{"KEY": key, "VERSION": c.plan.Options.versions()[0], "ENDPOINT": endpoint, "ELECT": strconv.FormatBool(controlPlanes > 1)}
	if err := first.WriteFile(ctx, "/root/kubeadm.yaml", os.Expand(file("kubeadm.yaml"), func(name string) string { return values[name] })); err != nil {
		return err
	}
	if _, err := first.Run(ctx, "kubeadm init --upload-certs --config /root/kubeadm.yaml"+ignorePreflight); err != nil {
		return err
	}
	kubeconfig, err := first.Run(ctx, "cat /etc/kubernetes/admin.conf")
	if err != nil {
		return err
	}
	if err := os.WriteFile(c.Kubeconfig, []byte(kubeconfig), 0o600); err != nil {
		return err
	}
	join, err := first.Run(ctx, "kubeadm token create --print-join-command 2>/dev/null")
	if err != nil {
		return err
	}
	// etcd takes one new member at a time.
	for _, node := range c.Nodes[1:controlPlanes] {
		if _, err := node.Run(ctx, join+" --control-plane --certificate-key "+key+ignorePreflight); err != nil {
			return err
		}
	}
	return each(c.Nodes, func(node *Node) error {
		script := "systemctl start kube-proxy"
		if !node.ControlPlane {
			script += "\n" + join + ignorePreflight
		}
		_, err := node.Run(ctx, script)
		return err
	})
}

func each(nodes []*Node, work func(*Node) error) error {
	var group errgroup.Group
	for _, node := range nodes {
		group.Go(func() error { return work(node) })
	}
	return group.Wait()
}
