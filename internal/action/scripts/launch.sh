# Starts the action's unit unless that has happened, then follows it to its end.
unit=noderoll-$NODEROLL_RUN.service
# The script's secrets and files stay in memory, unless it may have to resume at boot.
unit_dir=/run/systemd/system inputs=/run/noderoll/$NODEROLL_RUN
[ "$NODEROLL_STARTS" -eq 1 ] || unit_dir=/etc/systemd/system inputs=$run/inputs
# Descriptor 4 is the root of the pod's own container.
mounted=/proc/self/fd/4/noderoll-inputs

[ -s "$run/starts" ] || require_wanted

# must FUNCTION ends the pod with a report if the function fails, which means that a disk is full or read-only.
must() {
	set +e
	complaint=$(set -e && "$1" 2>&1)
	failed=$?
	set -e
	[ "$failed" -ne 0 ] || return 0
	rm -rf "$runs/.draft.$NODEROLL_RUN" "$inputs.draft" "$inputs" || true
	report unwritable "$(df -Ph "$runs" 2>/dev/null | awk 'NR == 2 { printf "%s has %s free: ", $6, $4 }')$(echo "$complaint" | tail -n 1)"
}

write_run() {
	draft=$runs/.draft.$NODEROLL_RUN
	mkdir -p "$draft"
	find "$runs" -mindepth 1 -maxdepth 1 -mtime +90 -exec rm -rf {} +
	printf '%s' "$NODEROLL_SCRIPT" >"$draft/script"
	printf '%s' "$NODEROLL_EXPORTS" >"$draft/env"
	printf '%s' "$NODEROLL_UNIT" >"$draft/unit.sh"
	echo "$NODEROLL_EXPIRES" >"$draft/expires"
	chmod 700 "$draft/script"
	: >"$draft/output"
	: >"$draft/starts"
	head -c 65536 /dev/urandom >"$draft/reserve"
	sync "$draft"/* "$draft"
	mv -T "$draft" "$run"
}

write_inputs() {
	[ -d "$mounted" ] && [ ! -d "$inputs" ] || return 0
	rm -rf "$inputs.draft"
	for volume in "$mounted"/*/*; do
		folder=${volume#"$mounted"/}
		mkdir -p "$inputs.draft/$folder" "$inputs.draft/files"
		cp -R "$volume/..data/." "$inputs.draft/$folder"
		[ "$folder" = variables/all ] || ln -s "../$folder" "$inputs.draft/files/"
	done
	sync -f "$inputs.draft"
	mv -T "$inputs.draft" "$inputs"
}

write_unit() {
	cat >"$unit_dir/$unit" <<UNIT
[Unit]
Description=noderoll action $NODEROLL_RUN
Wants=network-online.target
After=network-online.target
# needrestart would otherwise restart a script that has updated libc.
RefuseManualStop=yes
[Service]
ExecStart=/bin/sh $run/unit.sh $run $NODEROLL_STARTS $unit_dir $unit $inputs
ExecStopPost=/bin/rm -rf /run/noderoll/$NODEROLL_RUN
UNIT
	chmod 644 "$unit_dir/$unit"
	if [ "$NODEROLL_STARTS" -gt 1 ]; then
		mkdir -p "$unit_dir/multi-user.target.wants"
		ln -sf "../$unit" "$unit_dir/multi-user.target.wants/$unit"
		sync "$unit_dir/$unit" "$unit_dir/multi-user.target.wants" "$unit_dir" "$runs"
	fi
}

[ -d "$run" ] || must write_run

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
		if [ "$starts" -ge "$NODEROLL_STARTS" ]; then
			rm -rf "$inputs"
			report interrupted
		fi
		must write_inputs
		must write_unit
		systemctl start "$unit"
	fi
	sleep 0.5
	show_output
done
rm -rf "$inputs"
show_output
cat "$run/result" >&3
tail -c 3200 "$run/output" >&3
