
# Each source has a stage_ function, which leaves the three binaries in $work/bin
# and touches nothing outside $work, and an install_ function, which needs no network.
# One with packages also fetches the installed ones into $work/old-packages, for its downgrade_ function.

# Of a version that is not installed, only some are needed.
programs="kubeadm kubelet kubectl"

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
	# The checksums of the path's last version are listed under "target".
	listed=$version
	[ "$version" != "${final:-$NODEROLL_TO_VERSION}" ] || listed=target
	for name in $programs; do
		url=${NODEROLL_PRESET_MIRROR:-https://dl.k8s.io/release}/$version/bin/linux/$arch/$name
		if [ -n "$NODEROLL_PRESET_CHECKSUMS" ]; then
			want=$(echo "$NODEROLL_PRESET_CHECKSUMS" | awk -v key="$listed $arch $name " 'index($0, key) == 1 { print $4 }')
			[ -n "$want" ] || die "upgrade.kubeadm.checksums has nothing for $arch at $version"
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
		target=$(binary_path $name) || [ $name != kubelet ]
		[ -z "$target" ] || replace "$work/bin/$name" "$target"
	done
}

# stage_repositories VERSION FILE... copies the files that name a Kubernetes repository to $work/repos,
# pointed at that minor version. The node's own signing key stays in force.
stage_repositories() {
	minor=$(echo "$1" | cut -d. -f1,2)
	shift
	mkdir -p "$work/repos"
	: >"$work/repos.index"
	prefix=$(printf '%s' "$NODEROLL_PRESET_MIRROR" | sed 's/[\\&#]/\\&/g')
	for file in "$@"; do
		grep -qsE '^[^#]*/core:/stable:/v1\.[0-9]+' "$file" || continue
		# The copy gets the file's mode, since it may hold a password.
		cp -p "$file" "$work/repos/"
		sed -E -e "s#/core:/stable:/v1\.[0-9]+#/core:/stable:/$minor#g" \
			-e "${prefix:+s#[a-z+]+://[^ ]*/core:/stable:#$prefix/core:/stable:#g}" "$file" >"$work/repos/${file##*/}"
		echo "$file" >>"$work/repos.index"
	done
	[ -s "$work/repos.index" ] || die "the node has no package repository whose address holds /core:/stable:/v1.N; add one, or use source: Binaries"
}

install_repositories() {
	while read -r file; do
		replace "$work/repos/${file##*/}" "$file"
	done <"$work/repos.index"
}

private_apt() {
	program=$1
	shift
	"$program" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/repos" -o Dir::Etc::PreferencesParts=/dev/null \
		-o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o Debug::NoLocking=true -o APT::Sandbox::User=root "$@"
}

# stage_old_packages SOURCE may fail: the old version's repository can be gone, and the kept binaries are enough to go back.
stage_old_packages() {
	[ "$version" = "$NODEROLL_TO_VERSION" ] || return 0
	mkdir -p "$work/old-packages"
	attempt "fetch_installed_$1"
	[ "$failed" -eq 0 ] || rm -r "$work/old-packages"
}

update_apt() {
	stage_repositories "$1" /etc/apt/sources.list /etc/apt/sources.list.d/*.list /etc/apt/sources.list.d/*.sources
	mkdir -p "$work/lists/partial" "$work/cache/archives/partial" "$work/packages"
	private_apt apt-get -q -o APT::Update::Error-Mode=any update
}

installed_apt() { dpkg-query -W -f '${db:Status-Status} ${Package}=${Version}\n' kubeadm kubelet kubectl 2>/dev/null | sed -n 's/^installed //p'; }

fetch_installed_apt() {
	update_apt "$NODEROLL_FROM_VERSION"
	cd "$work/old-packages"
	# shellcheck disable=SC2046 # One word for each package.
	private_apt apt-get -q download $(installed_apt)
}

stage_apt() {
	stage_old_packages apt
	update_apt "$version"
	release=$(private_apt apt-cache madison kubelet | awk -v want="${version#v}-" 'index($3, want) == 1 { print $3; exit }')
	[ -n "$release" ] || die "the apt repository has no kubelet ${version#v}"
	set -- "kubeadm=$release" "kubelet=$release" "kubectl=$release"
	# The first brings what they depend on; the second, any of them that is installed already.
	private_apt apt-get -q -y --download-only --no-remove --no-install-recommends --allow-change-held-packages install "$@"
	find "$work/cache/archives" -name '*.deb' -exec mv {} "$work/packages" \;
	(cd "$work/packages" && private_apt apt-get -q download "$@")
	for name in kubeadm kubelet kubectl; do
		dpkg-deb -x "$work/packages/${name}_"*.deb "$work/unpacked"
		mv "$work/unpacked/usr/bin/$name" "$work/bin/"
	done
	rm -r "$work/unpacked" "$work/cache" "$work/lists"
}

install_debs() {
	export DEBIAN_FRONTEND=noninteractive
	# dpkg forgets a hold, so the list must outlive a reboot.
	if [ ! -f "$work/held" ]; then
		apt-mark showhold >"$work/held.draft"
		sync "$work/held.draft"
		mv "$work/held.draft" "$work/held"
	fi
	persist 60 packages_unlocked || die "$(package_lock)"
	dpkg --force-confold --force-hold -i "$1"/*.deb
	xargs -r apt-mark hold <"$work/held"
}

install_apt() {
	install_repositories
	install_debs "$work/packages"
}

downgrade_apt() { install_debs "$work/old-packages"; }

# download_rpms VERSION FOLDER install|reinstall PACKAGE...
download_rpms() {
	stage_repositories "$1" /etc/yum.repos.d/*.repo
	folder=$2
	shift 2
	# The repository's exclude= line and versionlock are how these packages are held.
	sed -i '/^exclude\(pkgs\)\? *=/d' "$work"/repos/*.repo
	# Without a destdir, dnf leaves a package from a file:// repository where it is.
	dnf -y --noplugins --setopt=reposdir="$work/repos" --setopt=cachedir="$work/cache" --setopt=destdir="$folder" \
		--setopt=keepcache=True --setopt=excludepkgs= --setopt=exclude= "$@" --downloadonly
	find "$work/cache" -name '*.rpm' -exec mv {} "$folder" \;
	rm -r "$work/cache"
	for package in "$folder"/*.rpm; do
		[ ! -f "$package" ] || rpmkeys --checksig "$package" | grep -q 'signatures OK' || die "${package##*/} is not signed by a key that this node trusts"
	done
}

installed_dnf() { rpm -qa kubeadm kubelet kubectl | sort; }

fetch_installed_dnf() {
	# shellcheck disable=SC2046 # One word for each package.
	download_rpms "$NODEROLL_FROM_VERSION" "$work/old-packages" reinstall $(installed_dnf)
	[ "$(find "$work/old-packages" -name '*.rpm' | wc -l)" -ge "$(installed_dnf | wc -l)" ]
}

stage_dnf() {
	stage_old_packages dnf
	mkdir -p "$work/packages" "$work/unpacked"
	download_rpms "$version" "$work/packages" install "kubeadm-${version#v}" "kubelet-${version#v}" "kubectl-${version#v}"
	for package in "$work"/packages/*.rpm; do
		[ ! -f "$package" ] || rpm2archive - <"$package" | tar -xz -C "$work/unpacked"
	done
	for name in kubeadm kubelet kubectl; do
		# What was not downloaded is installed at this version already. The caller checks that.
		mv "$work/unpacked/usr/bin/$name" "$work/bin/" 2>/dev/null || cp "/usr/bin/$name" "$work/bin/"
	done
	rm -r "$work/unpacked"
	stage_repositories "$version" /etc/yum.repos.d/*.repo
}

install_rpms() {
	# The list must outlive a reboot between deleting a lock and adding the next.
	if [ ! -f "$work/held" ]; then
		dnf -C -q --disablerepo='*' versionlock list 2>/dev/null | sed -nE 's/^(Package name: )?(kube(adm|let|ctl))(-[0-9].*)?$/\2/p' >"$work/held.draft"
		sync "$work/held.draft"
		mv "$work/held.draft" "$work/held"
	fi
	persist 60 packages_unlocked || die "$(package_lock)"
	set -- "$1"/*.rpm
	[ ! -f "$1" ] || rpm -U --oldpackage --replacepkgs --replacefiles "$@"
	while read -r name; do
		dnf -C -q --disablerepo='*' versionlock delete "$name" || true
		dnf -C -q --disablerepo='*' versionlock add "$name"
	done <"$work/held"
}

install_dnf() {
	install_repositories
	install_rpms "$work/packages"
}

downgrade_dnf() { install_rpms "$work/old-packages"; }
