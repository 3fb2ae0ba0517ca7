# Starts the action's unit unless that has happened, then follows it to its end.
unit=noderoll-$NODEROLL_RUN.service
unit_dir=/run/systemd/system
[ "$NODEROLL_STARTS" -eq 1 ] || unit_dir=/etc/systemd/system

[ -s "$run/starts" ] || require_wanted

if [ ! -d "$run" ]; then
	mkdir -p "$runs"
	find "$runs" -mindepth 1 -maxdepth 1 -mtime +90 -exec rm -rf {} +
	draft=$(mktemp -d "$runs/.draft.XXXXXX")
	printf '%s' "$NODEROLL_SCRIPT" >"$draft/script"
	printf '%s' "$NODEROLL_EXPORTS" >"$draft/env"
	printf '%s' "$NODEROLL_UNIT" >"$draft/unit.sh"
	echo "$NODEROLL_EXPIRES" >"$draft/expires"
	chmod 700 "$draft/script"
	: >"$draft/output"
	: >"$draft/starts"
	sync "$draft"/* "$draft"
	mv -T "$draft" "$run"
fi

start_unit() {
	cat >"$unit_dir/$unit" <<UNIT
[Unit]
Description=noderoll action $NODEROLL_RUN
Wants=network-online.target
After=network-online.target
[Service]
ExecStart=/bin/sh $run/unit.sh $run $NODEROLL_STARTS $unit_dir $unit
UNIT
	chmod 644 "$unit_dir/$unit"
	if [ "$NODEROLL_STARTS" -gt 1 ]; then
		mkdir -p "$unit_dir/multi-user.target.wants"
		ln -sf "../$unit" "$unit_dir/multi-user.target.wants/$unit"
		sync "$unit_dir/$unit" "$unit_dir/multi-user.target.wants" "$unit_dir" "$runs"
	fi
	systemctl start "$unit"
}

# systemctl is no witness here: it fails for a moment while a script upgrades systemd itself.
running() {
	last=$(tail -n 1 "$run/starts")
	[ "${last% *}" = "$boot" ] && grep -qaF "$run" "/proc/${last#* }/cmdline" 2>/dev/null
}

shown=0
show_output() {
	size=$(wc -c <"$run/output")
	[ "$size" -eq "$shown" ] || tail -c "+$((shown + 1))" "$run/output" | head -c "$((size - shown))"
	shown=$size
}

while [ ! -f "$run/result" ]; do
	# Counted first, so that a start between the two looks is not taken for one that has died.
	starts=$(wc -l <"$run/starts")
	if ! running && [ ! -f "$run/result" ] && [ "$(systemctl is-system-running 2>/dev/null)" != stopping ]; then
		[ "$starts" -lt "$NODEROLL_STARTS" ] || report interrupted
		start_unit
	fi
	sleep 0.5
	show_output
done
show_output
cat "$run/result" >&3
tail -c 3200 "$run/output" >&3
