# Shared by the scripts that a pod runs in the host's root. Descriptor 3 is the pod's
# termination message. A pod exits 0 once it has reported; any other end means "ask again".
set -eu
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin SYSTEMD_IGNORE_CHROOT=1
umask 077
runs=/var/lib/noderoll/runs
run=$runs/$NODEROLL_RUN
# shellcheck disable=SC2034 # probe.sh does not read it, but the other scripts do.
boot=$(cat /proc/sys/kernel/random/boot_id)

# report STATE
report() {
	printf '{"format":1,"state":"%s"}\n' "$1" >&3
	tail -c 3200 "$run/output" >&3 2>/dev/null || true
	exit 0
}

[ -d /run/systemd/system ] || report no-systemd
