
# What would spoil the download is checked here. The rehearsal has the rest of this check.
check_download() {
	check=install
	! mounted_with noexec "$work" || fail "$state" '' "$state is mounted noexec, so the new programs cannot run from there" "Mount a disk at $state that allows programs"
	# The three programs are about three times the kubelet. Packages come twice, old and new, and are unpacked.
	times=3
	[ "$source" = binaries ] || times=6
	for _ in $via $final $final; do times=$((times + 1)); done
	echo "$((times * $(kilobytes "$(kubelet_path)"))) $state" | require_room
}

download() {
	mkdir -p "$work/bin"
	echo "Staging $version from $source."
	"stage_$source"
	for question in "kubeadm version -o short" "kubelet --version"; do
		case $programs in *"${question%% *}"*) ;; *) continue ;; esac
		# shellcheck disable=SC2086
		said=$("$work"/bin/$question) || die "the new ${question%% *} does not run on this node"
		is_version "$said" "$version" || die "the new ${question%% *} says that it is $said, not $version"
	done
}

# download_other VERSION PROGRAMS keeps those programs of a version that is not to be installed now, in $work/other/VERSION.
download_other() {
	own_work=$work
	version=$1 programs=$2 work=$own_work/other/draft
	download
	mkdir "$own_work/other/$1"
	for name in $programs; do mv "$work/bin/$name" "$own_work/other/$1"; done
	rm -r "$work"
	version=$NODEROLL_TO_VERSION work=$own_work
}

# pull_images KUBEADM VERSION
pull_images() {
	init_configuration "$2" >"$work/images.yaml"
	said=$("$1" config images pull --config "$work/images.yaml" 2>&1) ||
		die "could not pull the control plane's images for $2; if the node has them already, set upgrade.kubeadm.skipImagePull: $(say "$said" | complaint)"
}

stage() {
	download
	for hop in $via; do download_other "$hop" kubeadm; done
	# These are only rehearsed, so that what the end of the path would refuse is known at its start.
	[ -z "$final" ] || download_other "$final" "kubeadm kubelet"
	if control_plane && [ "$NODEROLL_PRESET_SKIP_IMAGE_PULL" = false ]; then
		persist 60 read_cluster || die "could not read the ConfigMap kubeadm-config with $kubernetes/admin.conf"
		kubelet_args=$(tr '\0' '\n' <"/proc/$(unit_property kubelet MainPID)/cmdline")
		pull_images "$work/bin/kubeadm" "$version"
		[ -z "$final" ] || pull_images "$work/other/$final/kubeadm" "$final"
	fi
	echo "$source" >"$work/staged"
}

# unstage leaves the way back of a switch that has not ended.
unstage() {
	if [ -d "$work/kubelet-before" ] && [ ! -f "$work/done" ]; then
		rm -rf "${work:?}/bin" "$work/packages" "$work/cache" "$work/unpacked" "$work/other"
	else
		rm -rf "$work"
	fi
}

[ -f "$kubernetes/kubelet.conf" ] || die "kubeadm did not set this node up: it has no $kubernetes/kubelet.conf"
[ "$NODEROLL_PRESET_CHECK_ONLY" = true ] || lock
if [ -d "$work/kubelet-before" ] && [ ! -f "$work/done" ] && [ -f "$work/staged" ]; then
	echo "An earlier upgrade to $version is unfinished here, and will be resumed."
	exit 0
fi
installed_from=$(detect_source)
source=${NODEROLL_PRESET_SOURCE:-$installed_from}
[ "$source" = binaries ] || [ "$source" = "$installed_from" ] ||
	die "upgrade.kubeadm.source is $source, but this node's kubelet did not come from there; leave the source out"

unstage
# A check that was cut off leaves its folder behind.
[ ! -d "$state/check" ] || find "$state/check" -mindepth 1 -maxdepth 1 -mmin +120 -exec rm -rf {} +
findings=$(ignored install || check_download)
if [ -n "$findings" ]; then
	report "$findings"
	die "could not download $version to $state"
fi
attempt stage
if [ "$failed" -ne 0 ]; then
	full=$(check=install && echo "1024 $state" | require_room)
	unstage
	[ -n "$full" ] || exit "$failed"
	report "$full"
	die "could not download $version: the disk of $state is full"
fi
echo "Staged $version."
