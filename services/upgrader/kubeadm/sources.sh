
# Each source has a stage_ function, which leaves the three binaries in $work/bin
# and touches nothing outside $work, and an install_ function, which needs no network.

# The file that the kubelet's unit starts, which need not be the one on PATH.
kubelet_path() {
	path=$(systemctl show kubelet -p ExecStart | sed -n 's/.*path=\([^ ]*\) .*/\1/p' | tail -n 1)
	case $path in
	*/kubelet) readlink -f "$path" ;;
	*) die "kubelet.service does not start a file named kubelet, so this node needs steps of its own" ;;
	esac
}

# An old kubelet must not be left to run because the new one went somewhere else.
detect_source() {
	path=$(kubelet_path)
	if dpkg-query -S "$path" >/dev/null 2>&1; then
		echo apt
	elif rpm -qf "$path" >/dev/null 2>&1; then
		echo dnf
	else
		echo binaries
	fi
}

fetch() {
	if command -v curl >/dev/null; then
		curl -fsSL --retry 3 --connect-timeout 20 -o "$2" "$1"
	elif command -v wget >/dev/null; then
		wget -q -O "$2" "$1"
	else
		die "the node has neither curl nor wget"
	fi || die "could not download $1"
}

stage_binaries() {
	case $(uname -m) in
	x86_64) arch=amd64 ;;
	aarch64 | arm64) arch=arm64 ;;
	*) die "only amd64 and arm64 are supported, not $(uname -m)" ;;
	esac
	for name in kubeadm kubelet kubectl; do
		url=${MIRROR:-https://dl.k8s.io/release}/$version/bin/linux/$arch/$name
		if [ -n "$CHECKSUMS" ]; then
			want=$(echo "$CHECKSUMS" | sed -n "s/^$arch $name //p")
			[ -n "$want" ] || die "upgrade.kubeadm.checksums has nothing for $arch"
		else
			fetch "$url.sha256" "$work/checksum"
			want=$(head -c 64 "$work/checksum")
		fi
		fetch "$url" "$work/download"
		got=$(sha256sum "$work/download" | cut -d' ' -f1)
		[ "$got" = "$want" ] || die "wrong checksum for $name: $url has $got, not $want"
		chmod 755 "$work/download"
		mv "$work/download" "$work/bin/$name"
	done
}

install_binaries() {
	for name in kubeadm kubectl kubelet; do
		if [ $name = kubelet ]; then
			target=$(kubelet_path)
		else
			target=$(command -v $name) || continue
			target=$(readlink -f "$target")
		fi
		# A rename, so that the file is whole at every moment.
		install -m 755 "$work/bin/$name" "$target.noderoll"
		sync "$target.noderoll"
		mv -f "$target.noderoll" "$target"
		if command -v restorecon >/dev/null; then restorecon "$target"; fi
	done
}

# stage_repositories FILE... copies the files that name a Kubernetes repository to $work/repos,
# pointed at the new minor version. The node's own signing key stays in force.
stage_repositories() {
	mkdir -p "$work/repos"
	: >"$work/repos.index"
	prefix=$(printf '%s' "$MIRROR" | sed 's/[\\&#]/\\&/g')
	for file in "$@"; do
		grep -qsE '^[^#]*/core:/stable:/v1\.[0-9]+' "$file" || continue
		sed -E -e "s#/core:/stable:/v1\.[0-9]+#/core:/stable:/$minor#g" \
			-e "${prefix:+s#[a-z+]+://[^ ]*/core:/stable:#$prefix/core:/stable:#g}" "$file" >"$work/repos/${file##*/}"
		echo "$file" >>"$work/repos.index"
	done
	[ -s "$work/repos.index" ] || die "the node has no package repository whose address holds /core:/stable:/v1.N; add one, or use source: Binaries"
}

install_repositories() {
	while read -r file; do
		install -m 644 "$work/repos/${file##*/}" "$file"
	done <"$work/repos.index"
}

private_apt() {
	program=$1
	shift
	"$program" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/repos" -o Dir::Etc::PreferencesParts=/dev/null \
		-o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o Debug::NoLocking=true -o APT::Sandbox::User=root "$@"
}

stage_apt() {
	stage_repositories /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources
	mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/packages"
	private_apt apt-get -q -o APT::Update::Error-Mode=any update
	release=$(private_apt apt-cache madison kubelet | awk -v want="${version#v}-" 'index($3, want) == 1 { print $3; exit }')
	[ -n "$release" ] || die "the apt repository has no kubelet ${version#v}"
	set -- "kubeadm=$release" "kubelet=$release" "kubectl=$release"
	# The first brings what they depend on; the second, any of them that is installed already.
	private_apt apt-get -q -y --download-only --no-remove --no-install-recommends --allow-change-held-packages install "$@"
	find "$work/cache/archives" -name '*.deb' ! -name 'kubeadm_*' ! -name 'kubelet_*' ! -name 'kubectl_*' -exec mv {} "$work/packages" \;
	find "$work/cache/archives" -name '*.deb' -exec mv {} "$work/packages" \;
	(cd "$work/packages" && private_apt apt-get -q download "$@")
	for name in kubeadm kubelet kubectl; do
		dpkg-deb -x "$work/packages/${name}_"*.deb "$work/unpacked"
		mv "$work/unpacked/usr/bin/$name" "$work/bin/"
	done
	rm -r "$work/unpacked" "$work/cache" "$work/lists"
}

install_apt() {
	export DEBIAN_FRONTEND=noninteractive
	# dpkg forgets a hold, so the list must outlive a reboot.
	if [ ! -f "$work/held" ]; then
		apt-mark showhold >"$work/held.draft"
		sync "$work/held.draft"
		mv "$work/held.draft" "$work/held"
	fi
	install_repositories
	# Unattended upgrades may hold the lock for a while.
	persist 300 dpkg --force-confold --force-hold -i "$work"/packages/*.deb
	xargs -r apt-mark hold <"$work/held"
}

stage_dnf() {
	stage_repositories /etc/yum.repos.d/*.repo
	mkdir -p "$work/packages" "$work/unpacked"
	# The repository's exclude= line and versionlock are how these packages are held.
	sed -i '/^exclude\(pkgs\)\? *=/d' "$work"/repos/*.repo
	dnf -y --noplugins --setopt=reposdir="$work/repos" --setopt=cachedir="$work/cache" --setopt=keepcache=True --setopt=excludepkgs= --setopt=exclude= \
		install --downloadonly "kubeadm-${version#v}" "kubelet-${version#v}" "kubectl-${version#v}"
	find "$work/cache" -name '*.rpm' -exec mv {} "$work/packages" \;
	for package in "$work"/packages/*.rpm; do
		[ -f "$package" ] || continue
		rpmkeys --checksig "$package" | grep -q 'signatures OK' || die "${package##*/} is not signed by a key that this node trusts"
		rpm2archive - <"$package" | tar -xz -C "$work/unpacked"
	done
	for name in kubeadm kubelet kubectl; do
		# What was not downloaded is installed at this version already.
		cp "$work/unpacked/usr/bin/$name" "$work/bin/" 2>/dev/null || cp "/usr/bin/$name" "$work/bin/"
	done
	rm -r "$work/unpacked" "$work/cache"
	stage_repositories /etc/yum.repos.d/*.repo
}

install_dnf() {
	install_repositories
	set -- "$work"/packages/*.rpm
	[ ! -f "$1" ] || persist 300 rpm -U --replacepkgs "$@"
	for name in kubeadm kubelet kubectl; do
		if dnf -C -q versionlock list 2>/dev/null | grep -qE "(^|: )$name(-|$)"; then
			dnf -C -q versionlock delete $name
			dnf -C -q --disablerepo='*' versionlock add $name
		fi
	done
}
