package hosts

import "context"

const installFromApt = `install -D -m 644 ` + Share + `/apt/key.gpg /etc/apt/keyrings/kubernetes.gpg
echo 'deb [signed-by=/etc/apt/keyrings/kubernetes.gpg] ` + Mirror + `/apt/core:/stable:/v1.33/deb/ /' >/etc/apt/sources.list.d/kubernetes.list
apt-get -q update
apt-get -q -y install kubeadm kubelet kubectl
apt-mark hold kubeadm kubelet kubectl`

// publishPackages serves a signed apt repository for each minor version, laid out as on pkgs.k8s.io.
func (c *Cluster) publishPackages(ctx context.Context) error {
	_, err := command(ctx, "", "sh", "-euc", file("repository.sh"), "repository", c.Shared(""), c.dir+"/apt", OldVersion, NewVersion)
	return err
}
