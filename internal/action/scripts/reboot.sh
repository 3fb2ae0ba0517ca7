# The boot ID on disk is what makes it one reboot, however often this pod starts.
if [ ! -s "$run/boot" ]; then
	require_wanted
	mkdir -p "$run"
	echo "$boot" >"$run/boot"
	sync
fi
[ "$(cat "$run/boot")" = "$boot" ] || report exited
# A pod that starts again in the same boot asks again, so it must still be wanted.
[ "$(systemctl is-system-running 2>/dev/null)" = stopping ] || require_wanted
if ! systemctl reboot >"$run/output" 2>&1 && [ "$(systemctl is-system-running 2>/dev/null)" != stopping ]; then
	report refused
fi
while sleep 60; do :; done
exit 1
