
# kubeadm rewrites the kubelet's configuration while the old binary is still installed, and the old
# binary may not start with it. No pod could repair that, so this script also runs at boot until it has
# ended. Whenever it starts, it either goes back to the old pair or forward to the new one.

[ ! -f "$work/done" ] || {
	echo "This node was switched to $version already."
	exit 0
}
[ -f "$work/staged" ] || die "nothing is staged in $work; release the node and run the rollout again"
configuration="config.yaml kubeadm-flags.env instance-config.yaml"

# mark NAME is written only after everything before it.
mark() {
	sync -f /var/lib/kubelet /etc "$work"
	: >"$work/$1"
	sync "$work"
}

save_configuration() {
	rm -rf "$work/kubelet-before.draft"
	mkdir "$work/kubelet-before.draft"
	for file in $configuration; do
		[ ! -f "/var/lib/kubelet/$file" ] || cp -p "/var/lib/kubelet/$file" "$work/kubelet-before.draft/"
	done
	sync -f "$work"
	mv "$work/kubelet-before.draft" "$work/kubelet-before"
	sync "$work"
}

restore_configuration() {
	restored=false
	# A new instance-config.yaml stays: kubeadm has dropped the Node annotation that it replaces, and needs one of the two.
	for file in "$work"/kubelet-before/*; do
		if ! cmp -s "$file" "/var/lib/kubelet/${file##*/}"; then
			cp -p "$file" /var/lib/kubelet/
			restored=true
		fi
	done
	if $restored; then
		echo "Putting back the configuration that the old kubelet can start with."
		systemctl reset-failed kubelet || true
		systemctl restart kubelet
	fi
}

# The first control plane is the one that finds the cluster's configuration still at the old version.
choose_verb() {
	[ ! -s "$work/verb" ] || return 0
	verb=node
	if control_plane; then
		persist 300 cluster_configuration || die "could not read the ConfigMap kubeadm-config"
		grep -qxF "kubernetesVersion: $version" "$work/cluster.yaml" || verb=apply
	fi
	echo $verb >"$work/verb"
}

# shellcheck disable=SC2120 # Its arguments come from the eval, not from the caller.
run_kubeadm() {
	eval "set -- $QUOTED_ARGS"
	if [ "$(cat "$work/verb")" = node ]; then
		"$work/bin/kubeadm" upgrade node "$@" 9>&-
		return
	fi
	# Before it changes anything, kubeadm gives a test Job as little as 15 s, which a cluster that is busy with this very drain can miss.
	for _ in 1 2 3; do
		"$work/bin/kubeadm" upgrade apply --yes "$version" "$@" 9>&- 2>"$work/complaints" && code=0 || code=$?
		cat "$work/complaints" >&2
		[ "$code" -ne 0 ] || break
		grep -qF '[ERROR CreateJob]' "$work/complaints" || break
	done
	return "$code"
}

as_node() { "$work/bin/kubectl" --kubeconfig /etc/kubernetes/kubelet.conf --request-timeout 10s "$@"; }

node_is_ready() {
	as_node get node "$NODEROLL_NODE" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}' | grep -qx True
}

# `upgrade apply` drops this annotation some time before it writes the file that replaces it. Cut off in between, it could never run again.
keep_cri_socket() {
	[ ! -f /var/lib/kubelet/instance-config.yaml ] || return 0
	if [ ! -s "$work/cri-socket" ]; then
		as_node get node "$NODEROLL_NODE" -o 'jsonpath={.metadata.annotations.kubeadm\.alpha\.kubernetes\.io/cri-socket}' >"$work/cri-socket" || return 1
		sync "$work/cri-socket" "$work"
	fi
	[ ! -s "$work/cri-socket" ] ||
		as_node annotate --overwrite node "$NODEROLL_NODE" "kubeadm.alpha.kubernetes.io/cri-socket=$(cat "$work/cri-socket")" >/dev/null
}

if [ ! -f "$work/configured" ]; then
	if [ -d "$work/kubelet-before" ]; then
		restore_configuration
	else
		save_configuration
	fi
	persist 600 node_is_ready || die "the node was not Ready, or the API server did not answer, for 10 minutes"
	persist 60 keep_cri_socket || die "could not keep the Node's CRI socket annotation"
	choose_verb
	if ! run_kubeadm; then
		restore_configuration >/dev/null
		# A retry saves the configuration anew, with whatever was mended by hand.
		[ "$(systemctl is-system-running 2>/dev/null)" = stopping ] || rm -r "$work/kubelet-before"
		die "kubeadm upgrade $(cat "$work/verb") failed (\`noderoll logs $NODEROLL_NODE\` says why); the kubelet has its old binary and configuration"
	fi
	mark configured
fi

echo "Installing $version."
"install_$(cat "$work/staged")" 9>&-
systemctl daemon-reload
systemctl reset-failed kubelet || true
systemctl restart kubelet
mark 'done'
rm -rf "${work:?}/bin" "$work/packages"
echo "The kubelet has restarted as $version."
