
# existing PATH prints the path, or the nearest folder above it that exists.
existing() {
	while [ ! -e "$1" ]; do set -- "$(dirname "$1")"; done
	echo "$1"
}

kilobytes() { du -skc "$@" 2>/dev/null | tail -n 1 | cut -f1; }

# require_room reads lines of KILOBYTES FOLDER, and fails for each disk that lacks room for all of its folders together.
require_room() {
	while read -r size folder; do
		df -Pk "$(existing "$folder")" | awk -v size="$size" -v folder="$folder" 'NR == 2 { print size, $4, $6, folder }'
	done | awk '{ need[$3] += $1; free[$3] = $2; if (!seen[$4]++) folders[$3] = folders[$3] ? folders[$3] " and " $4 : $4 }
		END { for (disk in need) if (need[disk] > free[disk]) printf "%s %d %d %s\n", disk, need[disk] / 1024 + 1, free[disk] / 1024, folders[disk] }' |
		while read -r disk need free folders; do
			fail "${folders%% *}" '' "The disk at $disk has $free MiB free, and the upgrade needs $need MiB there, for $folders" "Make room on $disk"
		done
}

mounted_with() { findmnt -no OPTIONS -T "$(existing "$2")" | tail -n 1 | tr , '\n' | grep -qx "$1"; }
