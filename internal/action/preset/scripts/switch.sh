
# kubeadm rewrites the kubelet's configuration while the old binary is still installed, and neither binary may start with
# the other's. No pod could repair that, so this script also runs at boot until it has ended. Whenever it starts, it
# goes either back to the old pair or forward to the new one. The files in $work say how far it has got:
#
#   kubelet-before/   kubeadm may have begun
#   configured        kubeadm has finished
#   going-back        the new kubelet did not come up, in the Job that the file names
#   done              it did

node_is_ready() {
	as_node get node "$NODEROLL_NODE" -o 'jsonpath={.status.conditions[?(@.type=="Ready")].status}' | grep -qx True
}

# noderoll deletes the Job of a step that it gives up, unless that was for its timeout.
job_exists() {
	as_node get pods -A --field-selector "spec.nodeName=$NODEROLL_NODE" -l "job-name=$NODEROLL_JOB" \
		-o 'jsonpath={range .items[*]}pod{.metadata.deletionTimestamp}{"\n"}{end}' | grep -qx pod
}

# stop_here WHY ends the script before kubeadm.
stop_here() {
	[ ! -f "$work/verb" ] || die "$1, so kubeadm was not run again; the kubelet has its old binary and configuration"
	die "$1 before its first change, so it made none"
}

require_time() { [ -z "$NODEROLL_DEADLINE" ] || [ "$(now)" -lt "$NODEROLL_DEADLINE" ] || stop_here "the step ran out of time"; }

ready_in_time() { require_time && node_is_ready; }

# `upgrade apply` drops this annotation some time before it writes the file that replaces it. Cut off in between, it could never run again.
keep_cri_socket() {
	[ ! -f "$kubelet_dir/instance-config.yaml" ] || return 0
	if [ ! -s "$work/cri-socket" ]; then
		as_node get node "$NODEROLL_NODE" -o 'jsonpath={.metadata.annotations.kubeadm\.alpha\.kubernetes\.io/cri-socket}' >"$work/cri-socket" || return 1
		sync "$work/cri-socket" "$work"
	fi
	[ ! -s "$work/cri-socket" ] || annotate_cri_socket
}

run_kubeadm() {
	# Before it changes anything, kubeadm gives a test Job as little as 15 s, which a cluster that is busy with this very drain can miss.
	for _ in 1 2 3; do
		kubeadm_upgrade "$(cat "$work/verb")" 2>"$work/complaints" && code=0 || code=$?
		cat "$work/complaints" >&2 || true
		[ "$code" -ne 0 ] || break
		# A worker's kubeadm only writes a few files, so it can be asked again once an API server that went away is back.
		grep -qF '[ERROR CreateJob]' "$work/complaints" || { ! control_plane && ! node_is_ready && persist 600 node_is_ready; } || break
	done
	return "$code"
}

# Each version's kubeadm migrates only from the one before it, so a worker runs them all.
run_each_kubeadm() {
	for hop in $via ''; do
		[ -z "$via" ] || say "Running kubeadm ${hop:-$version}."
		run_kubeadm || return
	done
}

undo_kubeadm() {
	[ -d "$work/kubelet-before" ] || return 0
	for file in "$work"/kubelet-before/*; do
		if [ -f "$file" ] && ! cmp -s "$file" "$kubelet_dir/${file##*/}"; then
			say "Putting back the configuration that the old kubelet can start with."
			restore_configuration
			restart_kubelet
		fi
	done
	restore_cri_socket
	sync -f "$kubelet_dir"
	# A later try saves the configuration anew, with whatever was mended by hand.
	forget kubelet-before kept
}

configure() {
	undo_kubeadm
	persist 600 ready_in_time || die "the node was not Ready, or the API server did not answer, for 10 minutes; nothing was changed"
	[ "$(cat "$work/staged")" = binaries ] || persist 300 packages_unlocked || die "$(package_lock), so nothing was changed"
	! control_plane || persist 300 read_cluster || die "could not read the ConfigMap kubeadm-config, so nothing was changed"
	! control_plane || snapshot_etcd
	{ persist 600 ready_in_time && persist 30 job_exists; } || stop_here "the step was given up"
	require_time
	persist 60 keep_cri_socket || die "could not keep the Node's CRI socket annotation"
	mark verb "$(upgrade_verb)"
	forget kept
	save kept copy_installed
	save kubelet-before copy_configuration
	if ! run_each_kubeadm; then
		undo_kubeadm >/dev/null
		die "kubeadm ${hop:+$hop }upgrade $(cat "$work/verb") failed, and the kubelet has its old binary and configuration: $(complaint <"$work/complaints")"
	fi
	attempt mark configured
	if [ "$failed" -ne 0 ]; then
		rm -f "$work/configured"
		undo_kubeadm
		die "$work cannot be written, so the kubelet has its old binary and configuration"
	fi
}

# give_up REASON writes the reason first, so that it outlasts a power cut on the way back. On a full disk the way back goes ahead all the same.
give_up() {
	[ -d "$work/kept" ] || die "$1. The release of noderoll that began this upgrade did not keep the old kubelet"
	rm -f "$work/kept/reserve"
	say "$1" >"$work/why" || true
	attempt mark going-back "$NODEROLL_JOB"
	go_back
	conclude "$1"
}

conclude() {
	outcome="is Ready again"
	trouble=$(await_kubelet "$NODEROLL_FROM_VERSION") || outcome="was put back, but $trouble"
	[ ! -s "$work/last-lines" ] || say "$(echo "The last lines of the new kubelet:" && cat "$work/last-lines")"
	die "the old kubelet $outcome, because $1"
}

lock
if [ -f "$work/going-back" ]; then
	go_back
	[ "$(cat "$work/going-back")" != "$NODEROLL_JOB" ] || conclude "$(cat "$work/why")"
	rm -f "$work/going-back" "$work/last-lines"
fi
if [ -f "$work/done" ]; then
	echo "This node was switched to $version already."
	exit 0
fi
[ -f "$work/staged" ] || die "nothing is staged in $work; release the node and run the rollout again"
[ -f "$work/configured" ] || configure
# The first release kept no binaries, and may have got this far.
[ -d "$work/kept" ] || cmp -s "$work/bin/kubelet" "$(kubelet_path)" || save kept copy_installed

say "Installing $version."
set +e
said=$(set -e && "install_$(cat "$work/staged")" 9>&- 2>&1)
failed=$?
set -e
say "$said"
[ "$failed" -eq 0 ] || give_up "$version could not be installed: $(say "$said" | tail -n 3 | tr '\n' ' ' | cut -c 1-300)"

restarted=$(now)
restart_kubelet
if ! trouble=$(await_kubelet "$version"); then
	log=$(journalctl -u kubelet --since "@$restarted" -o cat -n 2000 --no-pager | grep -vE '^(kubelet\.service: |St[a-z]+ kubelet\.service)' || true)
	printf '%s\n' "$log" | tail -n 7 | cut -c 1-300 >"$work/last-lines" || true
	give_up "kubelet $version $trouble: $(printf '%s\n' "$log" | complaint | cut -c 1-330)"
fi
attempt mark 'done'
# kubectl stays, for the way back. The ways back of earlier upgrades lead nowhere now.
rm -rf "$work/staged" "$work/bin/kubeadm" "$work/bin/kubelet" "$work/packages" "$work/other"
printf '%s\n' "$state"/kubeadm/v* | sort -V | while read -r folder && [ "$folder" != "$work" ]; do rm -rf "$folder"; done
say "The kubelet has restarted as $version."
