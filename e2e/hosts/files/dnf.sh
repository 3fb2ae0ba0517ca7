# dnf.sh OLD NEW runs on a node. It packs the mirror's binaries as signed RPMs, in a repository
# for each minor version on the node's own disk, and installs the old ones under versionlock.
set -eu
gpg --batch --passphrase '' --quick-generate-key 'Test hosts <hosts@example.test>' rsa2048 sign
mkdir -p /srv/rpm /etc/yum.repos.d /etc/dnf/vars
gpg --armor --export >/srv/rpm/key.asc
rpm --import /srv/rpm/key.asc

for version; do
	repository=/srv/rpm/core:/stable:/${version%.*}/rpm
	mkdir -p "$repository"
	for name in kubeadm kubelet kubectl; do
		cat >/root/package.spec <<SPEC
Name: $name
Version: ${version#v}
Release: 1
Summary: $name for the test hosts
License: Apache-2.0
AutoReqProv: no
%description
%install
install -D /share/$version/bin/linux/amd64/$name %{buildroot}/usr/bin/$name
%files
/usr/bin/$name
SPEC
		rpmbuild --quiet -bb --define '_binary_payload w0.gzdio' --define '__os_install_post %{nil}' --define '_build_id_links none' /root/package.spec
	done
	mv /root/rpmbuild/RPMS/*/*.rpm "$repository"
	rpmsign --define '_gpg_name hosts@example.test' --define '__gpg /usr/bin/gpg' --addsign "$repository"/*.rpm
	createrepo_c --quiet "$repository"
done
gpgconf --kill gpg-agent

echo 12 >/etc/dnf/vars/releasever
# Debian turns on a plugin that adds a repository of its own, which does not exist.
printf '[main]\nenabled=0\n' >/etc/dnf/plugins/local.conf
cat >/etc/yum.repos.d/kubernetes.repo <<REPOSITORY
[kubernetes]
name=Kubernetes
baseurl=file:///srv/rpm/core:/stable:/${1%.*}/rpm/
gpgcheck=1
gpgkey=file:///srv/rpm/key.asc
exclude=kubelet kubeadm kubectl
REPOSITORY
dnf -q -y --disableexcludes=kubernetes install kubeadm kubelet kubectl
dnf -q versionlock add kubeadm kubelet kubectl

localedef -i de_DE -f UTF-8 de_DE.UTF-8
echo LANG=de_DE.UTF-8 >/etc/default/locale
systemctl set-environment LANG=de_DE.UTF-8 LANGUAGE=de
