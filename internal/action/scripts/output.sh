# Prints what an action's script has written, up to what a kubelet keeps of a pod's log.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
file=/var/lib/noderoll/runs/$NODEROLL_RUN/output most=8000000
[ -f "$file" ] || { echo "the host has no $file" && exit 1; }
[ "$(wc -c <"$file")" -le "$most" ] || echo "(These are the last 8 MB of $file.)"
tail -c "$most" "$file"
