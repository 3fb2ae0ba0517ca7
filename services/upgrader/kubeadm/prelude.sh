set -eu
export PATH="$PATH:/opt/bin"
version=$NODEROLL_TO_VERSION
minor=$(echo "$version" | cut -d. -f1,2)
base=/var/lib/noderoll/kubeadm
work=$base/$version

die() {
	echo "$*" >&2
	exit 1
}

control_plane() { [ -f /etc/kubernetes/manifests/kube-apiserver.yaml ]; }

# persist SECONDS COMMAND... outlasts an API server that is away, or that answers 403 as it returns.
persist() {
	give_up=$(($(date +%s) + $1))
	shift
	until "$@"; do
		[ "$(date +%s)" -lt "$give_up" ] || return 1
		sleep 2
	done
}

cluster_configuration() {
	"$work/bin/kubectl" --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s -n kube-system \
		get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' >"$work/cluster.yaml"
}

# Two runs must not overlap, as they could when one was given up for lost.
mkdir -p "$base"
exec 9>"$base/lock"
flock 9
