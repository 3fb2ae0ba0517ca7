
# The way back to the old kubelet. $work/kubelet-before has its configuration, and $work/kept the rest.

configuration="config.yaml kubeadm-flags.env instance-config.yaml"

# mark NAME [TEXT] is written only after everything before it.
mark() {
	sync -f "$kubelet_dir" "$kubernetes" "$work" "$(kubelet_path)"
	echo "${2-}" >"$work/$1.draft"
	sync "$work/$1.draft"
	mv "$work/$1.draft" "$work/$1"
	sync "$work"
}

# save FOLDER FUNCTION has the function fill a draft, so that the folder appears whole or not at all.
save() {
	rm -rf "$work/$1.draft"
	mkdir "$work/$1.draft"
	attempt "$2" "$work/$1.draft"
	if [ "$failed" -ne 0 ]; then
		rm -rf "$work/$1.draft"
		die "could not keep the old kubelet in $work, so nothing was changed"
	fi
	sync -f "$work"
	mv "$work/$1.draft" "$work/$1"
	sync "$work"
}

forget() {
	for folder; do
		rm -rf "$work/forgotten"
		[ ! -d "$work/$folder" ] || mv "$work/$folder" "$work/forgotten"
	done
	sync "$work"
	rm -rf "$work/forgotten"
}

copy_configuration() {
	for file in $configuration; do
		[ ! -f "$kubelet_dir/$file" ] || cp -p "$kubelet_dir/$file" "$1"
	done
}

# A later kubelet may convert these files to a form that the old one cannot read.
checkpoints() { find "$kubelet_dir" -maxdepth 2 -type f \( -path "$kubelet_dir/*_state" -o -name kubelet_internal_checkpoint \); }

# copy_installed FOLDER numbers each file, and lists their places in the file index.
copy_installed() {
	{
		for name in kubeadm kubectl kubelet; do binary_path $name || true; done
		[ ! -f "$work/repos.index" ] || cat "$work/repos.index"
		checkpoints
	} | awk '{ print NR, $0 }' >"$1/index"
	while read -r number place; do cp -p "$place" "$1/$number"; done <"$1/index"
	cp "$work/staged" "$1/source"
	# Removing this makes room for the small files of the way back, on a disk that has filled up.
	head -c 1048576 /dev/urandom >"$1/reserve"
	[ "$(cat "$1/source")" = binaries ] || "installed_$(cat "$1/source")" >"$1/packages"
}

restore_configuration() {
	rm -f "$work/kept/reserve"
	for file in "$work"/kubelet-before/*; do
		[ ! -f "$file" ] || cmp -s "$file" "$kubelet_dir/${file##*/}" || replace "$file" "$kubelet_dir/${file##*/}"
	done
}

restore_installed() {
	[ -d "$work/kept" ] || return 0
	checkpoints | while read -r place; do
		cut -d' ' -f2- "$work/kept/index" | grep -qxF "$place" || rm "$place"
	done
	while read -r number place; do
		# A full disk has no room for a second copy, but writing over the file frees its own. Only the kubelet must be back.
		cmp -s "$work/kept/$number" "$place" || replace "$work/kept/$number" "$place" || cp -p "$work/kept/$number" "$place" ||
			[ "$place" != "$(kubelet_path)" ]
	done <"$work/kept/index"
}

restore_packages() {
	[ -f "$work/kept/packages" ] || return 0
	source=$(cat "$work/kept/source")
	[ "$("installed_$source")" != "$(cat "$work/kept/packages")" ] || [ -f "$work/downgrading" ] || return 0
	[ -d "$work/old-packages" ] || return 1
	mark downgrading
	"downgrade_$source" 9>&-
	rm "$work/downgrading"
}

annotate_cri_socket() {
	as_node annotate --overwrite node "$NODEROLL_NODE" "kubeadm.alpha.kubernetes.io/cri-socket=$(cat "$work/cri-socket")" >/dev/null
}

# kubeadm moves the CRI socket from the Node's annotation to instance-config.yaml, and needs one of the two. So the file goes only once the annotation is back.
restore_cri_socket() {
	if [ -s "$work/cri-socket" ] && [ ! -f "$work/kubelet-before/instance-config.yaml" ] && persist 20 annotate_cri_socket; then
		rm -f "$kubelet_dir/instance-config.yaml"
	fi
}

restart_kubelet() {
	# await_kubelet is the judge of how this went.
	systemctl daemon-reload || true
	systemctl reset-failed kubelet || true
	systemctl restart kubelet || true
}

booted() { case $(systemctl is-system-running 2>/dev/null) in initializing | starting) false ;; esac }

# await_kubelet VERSION waits until one process of the kubelet has lasted, and the Node shows it Ready at that version.
# /healthz would not do: it says "ok" in a crash loop. If the kubelet does not come up, this prints why and fails.
await_kubelet() {
	# While the machine boots, the runtime may not be there yet.
	persist 120 booted || true
	began=$(now) pid=$(unit_property kubelet MainPID) exits=0
	steady_since=$began answered_since=$began
	shows="{.status.nodeInfo.kubeletVersion}|{.status.nodeInfo.bootID}|{range .status.conditions[?(@.type==\"Ready\")]}{.status}|{.message}{end}"
	while sleep 1; do
		node=$(as_node get node "$NODEROLL_NODE" -o "jsonpath=$shows" 2>/dev/null) || answered_since=$(now)
		last=$pid pid=$(unit_property kubelet MainPID)
		if [ "$pid" != "$last" ]; then
			steady_since=$(now)
			[ "$last" = 0 ] || exits=$((exits + 1))
		fi
		steady=$(($(now) - steady_since))
		if [ "$exits" -ge 3 ] || { [ "$pid" = 0 ] && [ "$steady" -ge 25 ]; }; then
			echo "does not stay up"
			return 1
		fi
		# The network agent may be off the node until the fence is lifted, which is no fault of the kubelet's.
		case ${node#*|} in
		"$(cat /proc/sys/kernel/random/boot_id)|"True* | "$(cat /proc/sys/kernel/random/boot_id)|False|container runtime network not ready"*)
			! is_version "${node%%|*}" "$1" || [ "$pid" = 0 ] || [ "$steady" -lt 10 ] || return 0
			;;
		esac
		# Only time with an API server counts against the kubelet.
		if [ $(($(now) - answered_since)) -ge 120 ]; then
			echo "did not report Ready within two minutes"
			return 1
		fi
		# After an hour without one, noderoll is left to judge when it is back.
		[ $(($(now) - began)) -lt 3600 ] || return 0
	done
}

# go_back puts the old kubelet back, with no need of the cluster. It may be cut off anywhere, and run again.
go_back() {
	[ -d "$work/kubelet-before" ] || return 0
	rm -f "$work/done"
	say "Putting back the old kubelet and its configuration."
	systemctl stop kubelet || true
	attempt restore_packages
	[ "$failed" -eq 0 ] || say "The old packages could not be installed, so only their programs are put back. The package manager may still list $version."
	attempt restore_installed
	[ "$failed" -ne 0 ] || attempt restore_configuration
	restart_kubelet
	[ "$failed" -eq 0 ] || die "the old kubelet could not be put back; $work/kept and $work/kubelet-before have its files"
	restore_cri_socket
	sync -f "$kubelet_dir" "$kubernetes" "$(kubelet_path)"
	rm -f "$work/configured"
	forget kubelet-before kept
}
