
# Whether even today's kubelet would come back as this Node, after a restart and after a boot.

lower() { tr '[:upper:]' '[:lower:]' | tr -d '[:space:]'; }

# What was there when the boot ended was made by the boot, or got past it, and will again.
changed_after_boot() { [ "$(stat -c %Y "$1")" -gt "$(date -d "$(TZ=UTC unit_property multi-user.target ActiveEnterTimestamp)" +%s)" ]; }

# boot_name prints the hostname after a boot, or nothing if something other than /etc/hostname sets it.
boot_name() {
	stored=$(grep -v '^#' /etc/hostname 2>/dev/null | lower)
	if [ "$stored" = "$NODEROLL_NODE" ] || { [ -n "$stored" ] && changed_after_boot /etc/hostname; }; then echo "$stored"; fi
}

judge_name() {
	name=$(kubelet_flag hostname-override | lower) file=$(file_with --hostname-override)
	if [ -z "$name" ]; then
		file=/etc/hostname
		[ "$NODEROLL_PRESET_REBOOT" = false ] || name=$(boot_name)
		[ -n "$name" ] || name=$(uname -n | lower)
	fi
	[ "$name" = "$NODEROLL_NODE" ] ||
		fail "$file" hostname-override "The kubelet would come back under the hostname $name, which is not this Node" \
			"Set the hostname back to $NODEROLL_NODE, in $file too, or give the kubelet --hostname-override=$NODEROLL_NODE"
}

# A kubelet that runs has its rotated certificate in memory. One that starts needs the one that its kubeconfig names.
judge_credentials() {
	kubeconfig=$(kubelet_flag kubeconfig)
	[ -n "$kubeconfig" ] || return 0
	pki=$(kubelet_flag cert-dir)
	rotated=${pki:-$kubelet_dir/pki}/kubelet-client-current.pem
	fix="Make a new one with \`kubeadm kubeconfig user\`, as Kubernetes' guide to troubleshooting kubeadm describes"
	! openssl x509 -noout -checkend 3600 -in "$rotated" >/dev/null 2>&1 || fix="Point client-certificate and client-key in $kubeconfig at $rotated, which is valid"
	trouble=$(credential_trouble)
	case $trouble in
	'') ;;
	'no openssl') warn "$kubeconfig" '' "It could not be made in full: the host has no openssl, to read the kubelet's certificate" "Install openssl" ;;
	*)
		: >"$scratch/no-credentials"
		# With a bootstrap kubeconfig the kubelet asks for a new certificate, if the token in that is still good.
		if [ -f "$(kubelet_flag bootstrap-kubeconfig)" ]; then severity=warn; else severity=fail; fi
		$severity "$kubeconfig" '' "The kubelet could not log in after a restart: $trouble" "$fix"
		;;
	esac
}

credential_trouble() {
	[ -f "$kubeconfig" ] || { echo "$kubeconfig is missing" && return 0; }
	value() { sed -nE "s/^ *(- )?$1: *\"?([^\" ]+).*/\\2/p" "$kubeconfig" | head -n 1; }
	# Its paths may be relative to it.
	cd "${kubeconfig%/*}"
	for file in $(value client-certificate) $(value client-key); do
		[ -s "$file" ] || { echo "$kubeconfig names $file, which is missing" && return 0; }
	done
	file=$(value client-certificate)
	certificate=$(if [ -n "$file" ]; then cat "$file"; else value client-certificate-data | base64 -d; fi)
	# A token or a login program has no date to look at.
	[ -n "$certificate" ] || return 0
	command -v openssl >/dev/null || { echo no openssl && return 0; }
	if ! ends=$(printf '%s\n' "$certificate" | openssl x509 -noout -enddate 2>/dev/null); then
		echo "the certificate in ${file:-$kubeconfig} cannot be read"
	elif [ "$(date -d "${ends#*=}" +%s)" -le "$(now)" ]; then
		echo "$kubeconfig ${file:+names $file, which }has a certificate that expired on $(date -u -d "${ends#*=}" +%F)"
	fi
}

# judge_policies WHAT compares the managers' policies with their state files. The kubelet exits if they differ.
judge_policies() {
	root=$(kubelet_flag root-dir)
	for manager in cpu memory; do
		file=${root:-$kubelet_dir}/${manager}_manager_state
		[ -f "$file" ] || continue
		policy=$(kubelet_setting "$manager-manager-policy" "${manager}ManagerPolicy" none | lower)
		stored=$(sed -n 's/.*policyName\\*" *: *\\*"\([A-Za-z]*\).*/\1/p' "$file" | lower)
		if [ -z "$stored" ]; then
			fail "$file" '' "The kubelet would not start, because $file is damaged" "Delete $file"
		elif [ "$stored" != "$policy" ]; then
			fail "$file" "${manager}ManagerPolicy" "The kubelet would not start: $file is for the policy $stored, and $1 has ${manager}ManagerPolicy $policy" \
				"Make the two agree. To change the policy, delete that file in a step"
		fi
	done
}

check_restart() {
	[ -n "$kubelet_args" ] || cannot "systemd could not work out the kubelet's arguments" "Look for an EnvironmentFile that is missing in \`systemctl cat kubelet\`"
	judge_name
	judge_credentials
	judge_policies "its configuration"
	[ -f "$scratch/no-credentials" ] || printf '%s\n' "$kubelet_args" | judge_kubelet "Today's kubelet" "$(kubelet_path)" ''
}

starts_at_boot() {
	case $(systemctl is-enabled "$1" 2>/dev/null) in masked* | enabled-runtime) return 1 ;; esac
	# shellcheck disable=SC2046 # A socket that starts it will do too.
	systemctl list-dependencies --reverse --all --plain "$1" $(unit_property "$1" TriggeredBy) | tr -d ' ' | grep -qxF "$(systemctl get-default)"
}

check_boot() {
	case $(runtime_endpoint) in
	*/crio.sock) runtime=crio ;;
	*/cri-dockerd.sock) runtime=cri-docker ;;
	*) runtime=containerd ;;
	esac
	for unit in kubelet.service $runtime.service; do
		systemctl is-active --quiet "$unit" || continue
		starts_at_boot "$unit" || fail "$(unit_property "$unit" FragmentPath)" "enable ${unit%.*}" "$unit is running, but would not start at boot" "Run \`systemctl enable $unit\` on the host"
		for file in $(unit_property "$unit" DropInPaths) $(unit_property "$unit" EnvironmentFiles); do
			case $file in /run/* | /tmp/*) [ ! -f "$file" ] || ! changed_after_boot "$file" || warn "$file" '' "$unit uses $file, which a boot would lose" "Move it to /etc" ;; esac
		done
	done
	for folder in "$kubelet_dir" /var/lib/containerd /var/lib/containers /var/lib/etcd; do
		unit=$(systemd-escape --path --suffix=mount "$folder")
		if mountpoint -q "$folder" && [ -z "$(unit_property "$unit" FragmentPath)" ] && ! findmnt --fstab "$folder" >/dev/null &&
			[ "$(unit_property "$unit" ActiveEnterTimestampMonotonic)" -gt "$(unit_property multi-user.target ActiveEnterTimestampMonotonic)" ]; then
			warn /etc/fstab '' "$folder was mounted after the boot, and nothing would mount it at the next" "Add it to /etc/fstab"
		fi
	done
	if [ "$(kubelet_setting fail-swap-on failSwapOn true)" = true ] && findmnt --fstab -n -t swap -O nonoauto >/dev/null &&
		[ "$(systemctl is-enabled swap.target 2>/dev/null)" != masked ] && ! systemctl cat kubelet | grep -q swapoff; then
		warn /etc/fstab '' "/etc/fstab would turn swap on at boot, and the kubelet does not start with swap" "Remove the swap line from /etc/fstab"
	fi
}
