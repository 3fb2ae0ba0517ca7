# Every script begins with this file. Tests put their own in its place, and so never touch the machine's folders.
set -eu
export PATH="$PATH:/opt/bin" LC_ALL=C
# shellcheck disable=SC2034 # Not every script reads all three.
state=/var/lib/noderoll kubernetes=/etc/kubernetes kubelet_dir=/var/lib/kubelet
