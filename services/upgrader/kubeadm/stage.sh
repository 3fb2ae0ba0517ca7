
[ -f /etc/kubernetes/kubelet.conf ] || die "kubeadm did not set this node up: it has no /etc/kubernetes/kubelet.conf"
# Starting afresh would lose the saved configuration.
[ ! -d "$work/kubelet-before" ] || [ -f "$work/done" ] || [ ! -f "$work/staged" ] || {
	echo "An earlier upgrade to $version is unfinished here, and will be resumed."
	exit 0
}
installed_from=$(detect_source)
source=${SOURCE:-$installed_from}
[ "$source" = binaries ] || [ "$source" = "$installed_from" ] ||
	die "upgrade.kubeadm.source is $source, but this node's kubelet did not come from there; leave the source out"

find "$base" -mindepth 1 -maxdepth 1 -type d -exec rm -rf {} +
mkdir -p "$work/bin"
echo "Staging $version from $source."
"stage_$source"

for report in "kubeadm version -o short" "kubelet --version"; do
	# shellcheck disable=SC2086
	said=$("$work"/bin/$report) || die "the new ${report%% *} does not run on this node"
	case "$said" in
	*"$version" | *"$version"[-+]*) ;;
	*) die "the new ${report%% *} says that it is $said, not $version" ;;
	esac
done

if control_plane && [ "$SKIP_IMAGE_PULL" = false ]; then
	persist 300 cluster_configuration || die "could not read the ConfigMap kubeadm-config"
	sed "s/^kubernetesVersion:.*/kubernetesVersion: $version/" "$work/cluster.yaml" >"$work/images.yaml"
	"$work/bin/kubeadm" config images pull --config "$work/images.yaml" ||
		die "could not pull the control plane's images; if the node has them already, set upgrade.kubeadm.skipImagePull"
fi
echo "$source" >"$work/staged"
echo "Staged $version."
