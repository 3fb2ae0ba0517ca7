# The main process of an action's unit: unit.sh RUN_DIR MOST_STARTS UNIT_DIR UNIT
run=$1 most_starts=$2 unit_dir=$3 unit=$4
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root

if [ ! -f "$run/result" ] && [ "$(wc -l <"$run/starts")" -lt "$most_starts" ]; then
	echo "$(cat /proc/sys/kernel/random/boot_id) $$" >>"$run/starts"
	sync "$run/starts" "$run" "$run/.."
	(
		# shellcheck source=/dev/null # launch.sh writes it on the host.
		. "$run/env"
		cd /
		# The interpreter is called by name, because /var may be mounted noexec.
		first=$(head -n 1 "$run/script")
		case $first in
		'#!'*) set -f; exec ${first#??} "$run/script" ;;
		*) exec /bin/sh -e "$run/script" ;;
		esac
	) </dev/null >>"$run/output" 2>&1
	code=$?
	# A failure during shutdown is the shutdown's doing, and no result.
	if [ "$code" -ne 0 ] && [ "$(systemctl is-system-running 2>/dev/null)" = stopping ]; then
		exit 0
	fi
	# What the script wrote must be on disk before anything says that it succeeded.
	sync -f "$run" / 2>/dev/null
	printf '{"format":1,"state":"exited","exitCode":%d}\n' "$code" >"$run/result.draft"
	sync "$run/result.draft"
	mv "$run/result.draft" "$run/result"
	sync "$run"
fi
rm -f "$unit_dir/$unit" "$unit_dir/multi-user.target.wants/$unit"
