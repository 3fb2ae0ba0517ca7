
# unit_arguments prints the arguments that the kubelet would get at its next start, one to a line.
# systemd itself expands them, in a unit with the kubelet's own lines, so quoting and drop-ins count as they will then.
unit_arguments() {
	unit=noderoll-arguments-$$.service
	cat >"$scratch/arguments.sh" <<'PRINTER'
printf '%s\n' "$@" >"${0%.sh}"
PRINTER
	{
		printf '[Service]\nType=oneshot\n'
		systemctl cat kubelet | sed '/^[[:space:]]*[#;]/d' | sed -e ':join' -e '/\\$/{N;s/\\\n/ /;bjoin' -e '}' |
			grep -E '^[[:space:]]*(Environment|EnvironmentFile|ExecStart)[[:space:]]*=' |
			sed -E "s#^[[:space:]]*ExecStart[[:space:]]*=[[:space:]]*[^[:space:]]+#ExecStart=/bin/sh $scratch/arguments.sh#"
	} >"/run/systemd/system/$unit"
	systemctl start "$unit" || systemctl reset-failed "$unit"
	rm "/run/systemd/system/$unit"
	cat "$scratch/arguments"
}

# The runtime's socket is made up, so a kubelet that gets as far as asking for it has accepted its flags and its configuration.
no_runtime=/run/noderoll-no-runtime.sock

# start_kubelet BINARY CONFIGURATION takes the arguments on standard input, and prints why the kubelet refuses them, if it does.
# It starts in a sandbox without the network, /run, any capability or anything writable, and checks that before it starts.
start_kubelet() {
	cat >"$scratch/sandbox-arguments"
	cat >"$scratch/sandbox.sh" <<'SANDBOX'
if [ "$(readlink /proc/self/ns/net)" = "$3" ] || [ -e /run/systemd/system ] || [ -w /var/lib ] || [ -w "$4" ] || ! grep -q '^CapBnd:.0*$' /proc/self/status; then
	echo "error: systemd did not set the sandbox up"
	exit 1
fi
arguments=$1 last=$2
shift 4
while IFS= read -r argument; do set -- "$@" "$argument"; done <"$arguments"
timeout 15 "$@" "$last"
[ $? -ne 124 ] || echo "error: the kubelet came to no verdict in the sandbox"
SANDBOX
	said=$(systemd-run --quiet --wait --pipe --collect -p RuntimeMaxSec=30 -p PrivateNetwork=yes -p PrivateTmp=yes -p TemporaryFileSystem=/run \
		-p ProtectSystem=strict -p ProtectControlGroups=yes -p ProtectKernelTunables=yes -p CapabilityBoundingSet= -p NoNewPrivileges=yes \
		${2:+-p "BindReadOnlyPaths=$2:$kubelet_dir/config.yaml"} /bin/sh "$scratch/sandbox.sh" "$scratch/sandbox-arguments" \
		"--container-runtime-endpoint=unix://$no_runtime" "$(readlink /proc/self/ns/net)" "$kubelet_dir" "$1" </dev/null 2>&1) || true
	said=$(printf '%s\n' "$said" | complaint)
	case $said in *"$no_runtime"*) ;; *) echo "${said:-it said nothing in the sandbox}" ;; esac
}

# refusals COMMAND... runs the command on the arguments on standard input, and prints what it refuses.
# A program names only the first flag that it does not know, so it is asked again without that one.
refusals() {
	arguments=$(cat)
	for _ in 1 2 3 4 5; do
		refusal=$(printf '%s\n' "$arguments" | "$@")
		[ -n "$refusal" ] || return 0
		printf '%s\n' "$refusal"
		flag=$(printf '%s\n' "$refusal" | sed -nE 's/.*(unknown flag|not defined): -+([^ "]+).*/--\2/p')
		[ -n "$flag" ] || return 0
		arguments=$(printf '%s\n' "$arguments" | awk -v flag="$flag" '$0 == flag { value = 1; next }
			value && !/^-/ { value = 0; next } { value = 0 } index($0, flag "=") != 1')
	done
}

# refused_settings prints the flags and the gates that the refusals on standard input name.
refused_settings() {
	grep -oE '(unknown flag: |not defined: |feature gate:? )-*[A-Za-z0-9][A-Za-z0-9.-]*' | sed -E 's/.* -*//' || true
}

# file_with SETTING prints the first of the kubelet's files that has the setting.
file_with() {
	{
		unit_property kubelet EnvironmentFiles | sed 's/ (ignore_errors=.*//'
		unit_property kubelet DropInPaths | tr ' ' '\n'
		unit_property kubelet FragmentPath
		kubelet_config_files
	} | while read -r file; do
		if [ -f "$file" ] && grep -v '^[[:space:]]*#' "$file" | grep -qF -- "$1"; then echo "$file"; fi
	done | head -n 1
}

# judge_kubelet WHICH BINARY CONFIGURATION takes the arguments on standard input.
judge_kubelet() {
	refusals start_kubelet "$2" "$3" | while IFS= read -r refusal; do
		case $refusal in
		*sandbox* | *'ransient service'* | *'Unknown assignment'* | *'unrecognized option'* | *'ead-only file system'* | *'ermission denied'* | *'peration not permitted'* | *' /run/'*)
			cannot "$refusal"
			;;
		esac
		setting=$(printf '%s\n' "$refusal" | refused_settings | head -n 1)
		file=$([ -z "$setting" ] || file_with "$setting")
		if [ -n "$3" ] && [ "${file:-$kubelet_dir/config.yaml}" = "$kubelet_dir/config.yaml" ] && grep -qF -- "$setting" "$3"; then
			fail '' "$setting" "$1 would not start with the configuration that kubeadm gives it: $refusal" \
				"Correct ${setting:-that} in the ConfigMap kube-system/kubelet-config, or in your patches"
		elif [ -n "$file" ]; then
			fail "$file" "$setting" "$1 would not start with $setting, which $file sets: $refusal" "Remove $setting from $file"
		else
			fail '' "$setting" "$1 would not start: $refusal" "Correct the kubelet's configuration, or its flags; \`systemctl cat kubelet\` shows where those are"
		fi
	done
}

# new_arguments leaves out the one flag that kubeadm writes itself, and takes out again in the version that drops it.
new_arguments() {
	own=$(grep -oE -- '--pod-infra-container-image=[^ "]*' "$kubelet_dir/kubeadm-flags.env" 2>/dev/null | head -n 1)
	printf '%s\n' "$kubelet_args" | awk -v own="$own" '$0 != own || dropped++'
}

check_kubelet() {
	[ ! -f "$scratch/no-credentials" ] || cannot "the kubelet's credentials must be mended first"
	new=$scratch/config.yaml
	[ -f "$new" ] || new=
	new_arguments | judge_kubelet "Kubelet $version" "$work/bin/kubelet" "$new"
	[ -z "$final" ] || new_arguments | judge_kubelet "Kubelet $final" "$work/other/$final/kubelet" "$new"
	[ -n "$new" ] && [ "$(kubelet_flag config)" = "$kubelet_dir/config.yaml" ] || return 0
	kubelet_args=$(printf '%s\n' "$kubelet_args" "--config=$new")
	judge_policies "the configuration that kubeadm gives it"
}
