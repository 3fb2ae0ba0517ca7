
# room_needed prints lines for require_room. The download is on the disk already.
room_needed() {
	for name in kubeadm kubectl kubelet; do
		path=$(binary_path $name) || continue
		# The old program is kept, and the new one is written beside it before it takes its place.
		[ -d "$work/kept" ] || echo "$(kilobytes "$path") $state"
		[ $name != kubelet ] || echo "$(($(kilobytes "$work/bin/kubelet") * 3 / 2)) ${path%/*}"
	done
	control_plane || return 0
	! find_etcd || echo "$(($(printf '%s' "$etcd_status" | sed -n 's/.*"dbSize": *"\([0-9]*\)".*/\1/p') / 1024)) $state"
	# kubeadm copies all of etcd's folder. Its earlier copies are removed first.
	! rewrites_etcd ||
		echo "$(($(kilobytes "$(manifest_flag etcd data-dir)") - $(kilobytes /dev/null "$kubernetes"/tmp/kubeadm-backup-etcd-*))) $kubernetes/tmp"
}

check_install() {
	for name in kubeadm kubectl kubelet; do binary_path $name || true; done | sed 's#/[^/]*$##' | sort -u | while read -r folder; do
		[ -w "$folder" ] || fail "$folder" '' "$folder is read-only, so the new programs cannot be installed there" "Make it writable, by hand or in a step"
	done
	room_needed >"$scratch/room"
	require_room <"$scratch/room"
	[ "$(cat "$work/staged")" != binaries ] || return 0
	# Unattended upgrades hold the lock for a while on a healthy host too.
	persist 60 packages_unlocked || fail '' '' "The package manager is locked: $(package_lock)" "Let that program finish, or end it"
	[ -d "$work/old-packages" ] || warn '' '' "The installed packages could not be downloaded, so a way back would restore only their programs" \
		"Keep the old version's repository, beside the new one's"
}

healthy_member() { health=$(etcd_call "$1/health" -m 5 2>&1); }

check_etcd() {
	command -v curl >/dev/null || cannot "the host has no curl, so no snapshot will be taken either" "Install curl"
	if ! persist 10 find_etcd; then
		case $etcd_status in *'returned error: 4'*) cannot "etcd's JSON gateway is off, so no snapshot will be taken either" "Take one by hand" ;; esac
		fail '' '' "etcd does not answer: $etcd_status" "Repair etcd first"
		return 0
	fi
	alarms=$(etcd_call "$etcd/v3/maintenance/alarm" -m 10 -d '{"action":"GET"}')
	alarms=$(printf '%s' "$alarms" | grep -o '"alarm": *"[A-Z]*' | cut -d'"' -f4 | sort -u | tr '\n' ' ')
	if [ -n "$alarms" ]; then
		fail '' '' "etcd has an alarm: ${alarms% }" "Mend its cause, and then run \`etcdctl alarm disarm\`"
		return 0
	fi
	# An external etcd is asked at the addresses that the API server has. Its members' own may be out of reach.
	members=$(etcd_servers)
	if [ -f "$manifests/etcd.yaml" ]; then
		members=$(etcd_call "$etcd/v3/cluster/member/list" -m 10 -d '{}')
		members=$(printf '%s' "$members" | grep -o '"clientURLs": *\["[^"]*' | cut -d'"' -f4 | sort)
	fi
	for member in $members; do
		persist 6 healthy_member "$member" || fail '' '' "The etcd member at $member is not healthy: $(echo "$health" | sed 's/ after [0-9]* ms//')" \
			"Repair it, or remove it with \`etcdctl member remove\`"
	done
}
