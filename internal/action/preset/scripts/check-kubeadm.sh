
# kubeadm leaves files in its tmp folder even in a dry run, so it gets one of its own.
# shellcheck disable=SC2016 # The inner shell expands them.
in_scratch='mkdir -p "$1" && mount --bind "$0" "$1" && shift && exec timeout 90 "$@"'

require_cluster() {
	[ -f "$scratch/api-answers" ] || cannot "the API server does not answer this node: $(complaint <"$scratch/api-error")"
}

# A kubeadm speaks only to a cluster that is at most one minor version behind it. So choose_hop sets $hop to the newest
# on the way that will, or leaves it empty if that of $version does, and warns of those that must wait.
choose_hop() {
	hop='' later=$final
	if [ -n "$via" ]; then
		reached=$(as_node -n kube-system get configmap kubeadm-config -o 'jsonpath={.data.ClusterConfiguration}' | sed -n 's/^kubernetesVersion: *//p')
		if [ "$(minor "$version")" -gt $(($(minor "$reached") + 1)) ]; then
			later=${final:-$version}
			for earlier in $via; do [ "$(minor "$earlier")" -gt $(($(minor "$reached") + 1)) ] || hop=$earlier; done
			[ -n "$hop" ] || cannot "the control plane is still at $reached, and kubeadm ${via%% *} will not speak to it"
		fi
	fi
	[ -z "$later" ] || warn '' '' "The kubeadm of each version after ${hop:-$version}, up to $later, can be asked only in its turn" ''
}

check_kubeadm() {
	require_cluster
	choose_hop
	mkdir "$scratch/tmp"
	verb=$(upgrade_verb) extra=--dry-run
	for _ in 1 2 3; do
		if kubeadm_upgrade "$verb" unshare --mount sh -c "$in_scratch" "$scratch/tmp" "$kubernetes/tmp" >/dev/null 2>"$scratch/complaints"; then
			find "$scratch/tmp" -path '*dryrun*' -name config.yaml -exec cp {} "$scratch/config.yaml" \;
			return 0
		fi
		# Any other error may be an API server that has only just come back.
		! grep -qF '[ERROR' "$scratch/complaints" || break
		sleep 2
	done
	sed -n 's/^[[:space:]]*\[ERROR \([^]]*\)\]: */\1 /p' "$scratch/complaints" | while read -r name cause; do
		fail '' "$name" "kubeadm's preflight check $name fails: $cause" "Mend that, or add --ignore-preflight-errors=$name to upgrade.kubeadm.args"
	done | grep . || fail '' '' "The dry run of \`kubeadm upgrade $verb\` fails: $(complaint <"$scratch/complaints")" \
		"Mend that. If it names an argument, move that to upgrade.kubeadm.applyArgs or nodeArgs"
}

# read_yaml FILE OUTPUT has kubectl parse a file, so that its layout and its quoting do not matter.
read_yaml() { "$work/bin/kubectl" --kubeconfig /dev/null patch --local -f - --type merge -p '{}' -o "$2" <"$1"; }

# settings FILE prints a line PATH=VALUE for each value in a file. It leaves out what kubeadm writes for "not set", and what differs by design.
settings() {
	read_yaml "$1" json | awk '
		{ sub(/^ */, ""); sub(/,$/, ""); key = "" }
		match($0, /^"[^"]*": /) { key = substr($0, 2, RLENGTH - 4); $0 = substr($0, RLENGTH + 1) }
		{ path = paths[depth] (paths[depth] != "" && key != "" ? "." : "") key }
		/^[[{]$/ { paths[++depth] = path; next }
		/^[]}]$/ { depth--; next }
		!/^(0|"0s"|""|null|\{\}|\[\])$/ { gsub(/^"|"$/, ""); print path "=" $0 }' |
		sed -E 's/^spec\.containers\.command=//; s/^(spec\.containers\.image=[^@]*):[^:/]*$/\1/' |
		grep -vE '^(containerRuntimeEndpoint=|--initial-cluster)'
}

# generate KUBEADM VERSION FOLDER writes the manifests that a kubeadm would.
generate() {
	[ ! -d "$3" ] || return 0
	mkdir "$3"
	init_configuration "$2" >"$3/configuration"
	for phase in "control-plane all" "etcd local"; do
		[ "$phase" != "etcd local" ] || rewrites_etcd || continue
		# shellcheck disable=SC2086
		KUBEADM_INIT_DRYRUN_DIR=$3 "$1" init phase $phase --dry-run --config "$3/configuration" >"$3/log" 2>&1 || cannot "$(complaint <"$3/log")"
	done
	# Before 1.32, kubeadm makes a folder of its own inside that one.
	find "$3" -mindepth 2 -name '*.yaml' -exec mv {} "$3" \;
}

rewrites_etcd() {
	[ -f "$manifests/etcd.yaml" ] && ! printf '%s\n' "$cluster" | grep -q '^  external:' &&
		! { user_args "$(upgrade_verb)" && user_config "$(upgrade_verb)"; } | grep -qE -- '--etcd-upgrade=false|etcdUpgrade: *false'
}

# judge_drift FILE NEW BEFORE HOME COMMAND... fails if the file has a setting that kubeadm did not put there, and would not put there now.
# The command prints what the new program refuses in the file. No upgrade could keep those settings.
judge_drift() {
	file=$1 home=$4
	settings "$file" >"$scratch/present" || cannot "$file cannot be parsed"
	{ settings "$2" && settings "$3"; } >"$scratch/kubeadm-settings"
	grep -vxFf "$scratch/kubeadm-settings" "$scratch/present" >"$scratch/dropped" || return 0
	shift 4
	"$@" | refused_settings >"$scratch/refused"
	list() { awk '{ if (/env\.value=|URLHeader/) sub(/=.*/, "=***"); printf "%s%s", (NR > 1 ? ", " : ""), $0 }'; }
	doomed=$(grep -Ff "$scratch/refused" "$scratch/dropped" | list) dropped=$(grep -vFf "$scratch/refused" "$scratch/dropped" | list)
	[ -z "$doomed" ] || warn "$file" '' "kubeadm will drop this from $file, and $version would refuse it anyway: $doomed" ''
	[ -z "$dropped" ] || fail "$file" '' "kubeadm would drop this from $file: $dropped" \
		"To keep it, put it in the ConfigMap kube-system/$home, or in a patch for --patches. To let it go, take it out of the file"
}

new_kubelet_refuses() { new_arguments | refusals start_kubelet "$work/bin/kubelet" ''; }

check_drift() {
	require_cluster
	if [ "$(kubelet_flag config)" = "$kubelet_dir/config.yaml" ]; then
		[ -f "$scratch/config.yaml" ] || cannot "kubeadm's dry run must pass first"
		as_node -n kube-system get configmap kubelet-config -o 'jsonpath={.data.kubelet}' >"$scratch/cluster-config.yaml"
		judge_drift "$kubelet_dir/config.yaml" "$scratch/config.yaml" "$scratch/cluster-config.yaml" kubelet-config new_kubelet_refuses
	fi
	control_plane || return 0
	installed=$(binary_path kubeadm) || cannot "the node has no kubeadm of its own, to tell what it wrote from what was added"
	generate "$installed" "$("$installed" version -o short)" "$scratch/old"
	generate "$work/bin/kubeadm" "$version" "$scratch/new"
	for new in "$scratch"/new/*.yaml; do
		name=${new##*/}
		[ ! -f "$manifests/$name" ] ||
			judge_drift "$manifests/$name" "$new" "$scratch/old/$name" kubeadm-config image_refuses "$new" "$manifests/$name"
	done
}

ctr_cri() { ctr --address "$(runtime_endpoint | sed 's#^unix://##')" --namespace k8s.io "$@"; }

# start_image IMAGE takes a command on standard input, and prints why it refuses its flags, if it does.
# It is only asked for its version, and has no network and none of the host's files.
start_image() {
	set -- "$1" "noderoll-rehearsal-$$"
	while IFS= read -r argument; do set -- "$@" "$argument"; done
	said=$(ctr_cri run --rm --read-only "$@" --version </dev/null 2>&1) || printf '%s\n' "$said" | complaint
}

# image_refuses NEW MANIFEST tries the image of the one with the command of the other.
image_refuses() {
	read_yaml "$2" 'jsonpath={range .spec.containers[0].command[*]}{@}{"\n"}{end}' |
		refusals start_image "$(read_yaml "$1" 'jsonpath={.spec.containers[0].image}')"
}

# The kubelet reads every file in the folder whose name does not begin with a dot.
judge_twins() {
	for file in "$manifests"/*; do
		! pod=$(read_yaml "$file" 'jsonpath={.metadata.namespace}/{.metadata.name}' 2>/dev/null) || printf '%s\t%s\n' "$pod" "$file"
	done | awk -F '\t' '$1 in first { print $1 FS first[$1] FS $2; next } { first[$1] = $2 }' | while IFS=$(printf '\t') read -r pod one other; do
		fail "$other" '' "$one and $other both define the pod $pod, and the kubelet may keep running the old one" "Move the copy out of $manifests"
	done
}

# judge_images FOLDER WHICH tries the image of each manifest in the folder with its flags.
judge_images() {
	for new in "$1"/*.yaml; do
		image_refuses "$new" "$new" | while IFS= read -r refusal; do
			case $refusal in ctr:*) cannot "$refusal" ;; esac
			setting=$(printf '%s\n' "$refusal" | refused_settings | head -n 1)
			fail "$manifests/${new##*/}" "$setting" "$2 $(basename "$new" .yaml) would not start with the flags that kubeadm gives it: $refusal" \
				"Remove ${setting:-that} from the ConfigMap kube-system/kubeadm-config, or from your patches"
		done
	done
}

check_control_plane() {
	judge_twins
	require_cluster
	ctr_cri version >/dev/null 2>&1 || cannot "the new images are tried with containerd's ctr, which does not work on this node"
	generate "$work/bin/kubeadm" "$version" "$scratch/new"
	judge_images "$scratch/new" "The new"
	[ -n "$final" ] || return 0
	generate "$work/other/$final/kubeadm" "$final" "$scratch/final"
	judge_images "$scratch/final" "At $final,"
}
