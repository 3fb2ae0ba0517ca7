package hosts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// maskedUnits would act on the kernel or the devices that the node shares with the machine, or wake up in mid-test.
var maskedUnits = []string{
	"systemd-sysctl.service", "systemd-binfmt.service", "systemd-modules-load.service", "systemd-udevd.service",
	"systemd-timesyncd.service", "systemd-remount-fs.service", "systemd-pstore.service", "systemd-random-seed.service",
	"systemd-journald-audit.socket", "getty.target", "proc-sys-fs-binfmt_misc.automount", "dev-hugepages.mount",
	"sys-kernel-debug.mount", "sys-kernel-tracing.mount", "sys-kernel-config.mount", "sys-fs-fuse-connections.mount",
	"apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer", "e2scrub_all.timer", "e2scrub_reap.service",
}

// writeDisk lays what makes this node differ over the shared root file system.
func (c *Cluster) writeDisk(node *Node) error {
	mirror := fmt.Sprintf("server = \"http://%[1]s\"\n[host.\"http://%[1]s\"]\n", Registry)
	for name, content := range map[string]string{
		"hostname":         node.Name + "\n",
		"hosts":            "127.0.0.1 localhost\n" + node.Address() + " " + node.Name + "\n",
		"resolv.conf":      "",
		"machine-id":       fmt.Sprintf("%032x\n", node.number),
		"apt/sources.list": "",

		"cni/net.d/10-pods.conflist":                     fmt.Sprintf(file("pods.conflist"), node.podRange()),
		"containerd/config.toml":                         file("containerd.toml"),
		"containerd/certs.d/registry.k8s.io/hosts.toml":  mirror,
		"containerd/certs.d/docker.io/hosts.toml":        mirror,
		"containerd/certs.d/" + Registry + "/hosts.toml": mirror,

		// Containers ignore the shutdown's SIGTERM, which would make each reboot take 90 s.
		"systemd/system.conf.d/stop.conf":   "[Manager]\nDefaultTimeoutStopSec=3s\n",
		"systemd/system/kubelet.service":    file("kubelet.service"),
		"systemd/system/kube-proxy.service": file("kube-proxy.service"),
	} {
		path := filepath.Join(node.path("disk/etc"), name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	for _, unit := range maskedUnits {
		if err := os.Symlink("/dev/null", node.path("disk/etc/systemd/system/"+unit)); err != nil {
			return err
		}
	}
	return nil
}
