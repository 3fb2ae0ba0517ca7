
# etcd_call URL [CURL-ARGUMENT...] asks etcd's JSON gateway with the API server's own certificate, which an external etcd takes too.
etcd_call() {
	for pair in cacert=cafile cert=certfile key=keyfile; do
		file=$(manifest_flag kube-apiserver "etcd-${pair#*=}")
		[ -z "$file" ] || set -- "$@" "--${pair%=*}" "$file"
	done
	curl -fsS --noproxy '*' --connect-timeout 5 "$@"
}

etcd_servers() { manifest_flag kube-apiserver etcd-servers | tr , ' '; }

# find_etcd sets $etcd to a server whose gateway answers, and $etcd_status to its answer.
find_etcd() {
	for etcd in $(etcd_servers); do
		! etcd_status=$(etcd_call "$etcd/v3/maintenance/status" -m 10 -d '{}' 2>&1) || return 0
	done
	return 1
}

# save_snapshot FOLDER also saves the manifests, which a restore needs as they were.
save_snapshot() {
	rm -rf "$1.draft"
	# A snapshot holds every Secret.
	(umask 077 && mkdir -p "$1.draft")
	snapshot=$1.draft/snapshot.db
	etcd_call "$etcd/v3/maintenance/snapshot" -m 1200 -d '{}' | grep -o '"blob": *"[^"]*' | cut -d'"' -f4 | base64 -d >"$snapshot"
	# Its last 32 bytes are the SHA-256 of the rest, so this also finds one that was cut off.
	[ "$(head -c -32 "$snapshot" | sha256sum | cut -d' ' -f1)" = "$(tail -c 32 "$snapshot" | od -An -v -tx1 | tr -d ' \n')" ]
	cp -Rp "$manifests" "$1.draft/manifests"
	sync -f "$1.draft"
	rm -rf "$1"
	mv "$1.draft" "$1"
}

images_in() { grep -hs ' image:' "$1"/kube-*.yaml "$1/etcd.yaml" || true; }

# snapshot_etcd keeps the snapshots from before this upgrade and the one before it.
snapshot_etcd() {
	folder=$state/etcd/before-$version
	if [ -d "$folder" ] && [ "$(images_in "$folder/manifests")" != "$(images_in "$manifests")" ]; then
		echo "An earlier try has got part of the way, so its etcd snapshot in $folder stays."
		return 0
	fi
	if ! persist 20 find_etcd; then
		# The rehearsal has warned of these two: no curl, and an etcd that answers but has no gateway.
		case $etcd_status in *'not found'* | *'returned error: 4'*) ;; *) ignored etcd || die "etcd does not answer, so nothing was changed: $etcd_status" ;; esac
		echo "No etcd snapshot can be taken here: $etcd_status"
		return 0
	fi
	attempt save_snapshot "$folder"
	if [ "$failed" -ne 0 ]; then
		rm -rf "$folder.draft"
		ignored etcd || die "could not save a whole etcd snapshot in $state/etcd, so nothing was changed"
		return 0
	fi
	echo "Saved an etcd snapshot in $folder."
	printf '%s\n' "$state"/etcd/before-* | grep -vxF "$folder" | sort -V | sed '$d' | while read -r old; do rm -rf "$old"; done
	# kubeadm copies all of etcd on each upgrade, and never removes a copy.
	rm -rf "$kubernetes"/tmp/kubeadm-backup-etcd-*
}
