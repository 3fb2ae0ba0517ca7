
version=$NODEROLL_TO_VERSION
work=$state/kubeadm/$version
# A check must not disturb what a rollout has staged, nor wait for its lock.
[ "${NODEROLL_PRESET_CHECK_ONLY-}" != true ] || work=$state/check/$NODEROLL_NODE_UPGRADE
manifests=$kubernetes/manifests

# On a path of several versions, via holds those that a worker crosses on the way to $version, and final the end of the path, if that is still to come.
# shellcheck disable=SC2034 # Not every script reads both.
via=$(echo "${NODEROLL_VIA_VERSIONS-}" | tr , ' ') final=${NODEROLL_FINAL_VERSION-}

die() {
	say "$*" >&2
	exit 1
}

# say goes on when the output's disk is full, which must not stop the way back.
say() { printf '%s\n' "$*" || true; }

now() { date +%s; }

minor() { echo "$1" | cut -d. -f2; }

control_plane() { [ -f "$manifests/kube-apiserver.yaml" ]; }

ignored() { case $NODEROLL_PRESET_IGNORED_CHECKS in *"'$1'"*) true ;; *) false ;; esac }

# is_version REPORTED WANTED allows for a vendor's suffix.
is_version() { case $1 in *"$2" | *"$2"[-+]*) true ;; *) false ;; esac }

# persist SECONDS COMMAND... outlasts an API server that is away, or that answers 403 as it returns.
persist() {
	give_up=$(($(now) + $1))
	shift
	until "$@"; do
		[ "$(now)" -lt "$give_up" ] || return 1
		sleep 2
	done
}

# attempt COMMAND... sets $failed to its exit status. Under `if` or `||`, sh would run on past a failure inside a function.
attempt() {
	set +e
	(
		set -e
		"$@"
	)
	failed=$?
	set -e
}

# lock keeps two runs from overlapping, as they could when one was given up for lost.
lock() {
	mkdir -p "$state/kubeadm"
	exec 9>"$state/kubeadm/lock"
	flock 9
}

# replace SOURCE TARGET is a rename in the end, so that the file is whole at every moment.
replace() {
	if cp -p "$1" "$2.noderoll" && sync "$2.noderoll" && mv -f "$2.noderoll" "$2"; then
		! command -v restorecon >/dev/null || restorecon "$2"
	else
		rm -f "$2.noderoll"
		return 1
	fi
}

as_node() { "$work/bin/kubectl" --kubeconfig "$kubernetes/kubelet.conf" --cache-dir= --request-timeout 10s "$@"; }

# package_lock prints who holds the lock of dpkg or rpm, and fails if no one does.
package_lock() {
	lslocks --noheadings --raw -o COMMAND,PATH 2>/dev/null |
		awk '$2 ~ /\/dpkg\/lock(-frontend)?$|\/\.rpm\.lock$/ && !found { found = 1; print $1 " holds " $2 } END { exit !found }'
}

packages_unlocked() { ! package_lock >/dev/null; }

# complaint prints why a Kubernetes program gave up, from its output on standard input. It leaves out what differs from node to node.
complaint() {
	awk '/ err=<$/ { getline; cause = $0; next }
		/^(panic|[Ee]rror): |"command failed"|^flag provided but|^F[0-9][0-9][0-9][0-9] |"Failed to start / { cause = $0 }
		/^[ \t]*\[ERROR / && preflight == "" { preflight = $0 }
		NF { last = $0 }
		END { print preflight != "" ? preflight : cause != "" ? cause : last }' |
		sed -E 's/^[IWEF][0-9]{4} [^]]*\] //; s/^"command failed" err="(.*)"$/\1/; s/^([Ee]rror|panic): //; s/\\"/"/g; s/^[[:space:]]+//'
}
