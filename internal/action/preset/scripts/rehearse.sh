
# Tries the change without making it. The exit status says only that the checks have run: noderoll judges their findings.

checks() {
	if [ "$NODEROLL_PRESET_KUBEADM" = true ]; then
		# kubeadm's dry run comes early, because later checks use the configuration that it leaves.
		echo restart kubeadm kubelet drift install
		! control_plane || echo control-plane etcd
	elif systemctl is-active --quiet kubelet && (kubelet_path) >/dev/null 2>&1; then
		echo restart
	fi
	# Where the kubelet is part of another program, as on k3s, neither check applies.
	[ "$NODEROLL_PRESET_REBOOT" = false ] || ! systemctl is-active --quiet kubelet || echo boot
}

reach_cluster() { as_node get node "$NODEROLL_NODE" >/dev/null && { ! control_plane || read_cluster; }; }

run_check() {
	check=$1
	attempt "check_$(echo "$check" | tr - _)" 2>"$scratch/error"
	[ "$failed" -eq 0 ] || warn '' '' "It could not be made: $(complaint <"$scratch/error")" ''
}

tidy() {
	rm -rf "$scratch"
	[ "$NODEROLL_PRESET_CHECK_ONLY" = false ] || rm -rf "$work"
}

# A rehearsal that was cut off leaves its folder behind.
find "$state" -maxdepth 1 -name 'rehearsal.*' -mmin +120 -exec rm -rf {} +
scratch=$(mktemp -d "$state/rehearsal.XXXXXX")
trap tidy EXIT
names=$(checks | tr '\n' ' ') cluster=''
case $names in *restart*) kubelet_args=$(unit_arguments) || true ;; esac
if [ "$NODEROLL_PRESET_KUBEADM" = true ]; then
	[ -f "$work/staged" ] || die "nothing is staged in $work any more"
	! persist 20 reach_cluster 2>"$scratch/api-error" || : >"$scratch/api-answers"
fi
findings=$(for name in $names; do run_check "$name"; done)
echo "Checked: ${names:-nothing, as no check applies here}"
report "$findings"
