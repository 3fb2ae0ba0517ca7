# Runs in the node's directory, as PID 1 of its new namespaces, and becomes its systemd.
set -eu
name=$1 boot_id=$2 image=$3 share=$4
shift 4

mkdir -p root work containerd kubelet
mount -t overlay -o "lowerdir=$image,upperdir=$PWD/disk,workdir=$PWD/work" overlay root
# An overlay cannot hold the overlays of containers.
mount --mkdir --bind containerd root/var/lib/containerd
mount --mkdir --bind kubelet root/var/lib/kubelet
mount --mkdir --bind -o ro "$share" root/share
cd root

mount -t tmpfs -o mode=755 tmpfs dev
device() { mknod -m 666 "dev/$1" c "$2" "$3"; }
device null 1 3
device zero 1 5
device full 1 7
device random 1 8
device urandom 1 9
device tty 5 0
# The machine's kernel log and console are not the node's to use.
device kmsg 1 3
device console 1 3
mount --mkdir -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx

mount -t sysfs -o ro sysfs sys
mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
for hierarchy; do
	case $hierarchy in
	name=*) mount --mkdir -t cgroup -o "none,$hierarchy" cgroup "sys/fs/cgroup/${hierarchy#name=}" ;;
	*) mount --mkdir -t cgroup -o "$hierarchy" cgroup "sys/fs/cgroup/$hierarchy" ;;
	esac
done

# The kernel is the machine's, so of its settings only the node's own network can be written.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount --bind /proc/sys/net proc/sys/net
pretend() {
	echo "$2" >"../sysctl.${1##*/}"
	mount --bind "../sysctl.${1##*/}" "proc/sys/$1"
}
# The kubelet insists on writing these.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
	[ ! -e "/proc/sys/$setting" ] || pretend $setting "$(cat /proc/sys/$setting)"
done
pretend kernel/random/boot_id "$boot_id"
echo 1 >proc/sys/net/ipv4/ip_forward
hostname "$name"

pivot_root . mnt
export PATH=/usr/sbin:/usr/bin
hash -r
umount --lazy /mnt
mount --make-rshared /
# Left to itself, systemd would also mount the cgroup v2 hierarchy, at the root that all nodes share.
exec env -i container=noderoll-test /lib/systemd/systemd systemd.unified_cgroup_hierarchy=0 systemd.legacy_systemd_cgroup_controller=1
