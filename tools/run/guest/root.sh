# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=dash disable=SC2154 # the settings come from tools/run/machine.sh
# A host's root file system: the user's own, or the tree that --root names. Nothing here changes the user's files.

# Both are in a tmpfs that only this host has.
OWN=/run/own NEW=/run/own/root

# overlay FOLDER MOUNT_POINT: the options cannot name the folder itself, which may have commas in its path.
overlay() {
	mkdir $OWN/lower $OWN/upper $OWN/work
	mount --bind "$1" $OWN/lower
	mount -t overlay -o lowerdir=$OWN/lower,upperdir=$OWN/upper,workdir=$OWN/work overlay "$2"
}

# is_hidden FOLDER: this host has a throwaway file system where the user has that folder.
is_hidden() {
	case $1/ in
	// | [!/]* | /proc/* | /sys/* | /dev/ | /run/ | /etc/) return 1 ;;
	/dev/* | /run/* | /etc/*) return 0 ;;
	*) [ "$root" ] && [ "$1" ] ;;
	esac
}

share_folder() {
	! is_hidden "$1" || { mkdir -p "$NEW$1" && mount --bind "/host$1" "$NEW$1"; }
}

make_folder() {
	! is_hidden "$1" || mkdir -p "$NEW$1" || true
}

mount_kernel_file_systems() {
	mount -t proc proc $NEW/proc
	# perftest wants a line that a user-mode kernel leaves out.
	[ ! -e /run/cpuinfo ] || mount --bind /run/cpuinfo $NEW/proc/cpuinfo
	mount -t sysfs sysfs $NEW/sys
	mount -t cgroup2 cgroup2 $NEW/sys/fs/cgroup
	mount -t configfs configfs $NEW/sys/kernel/config
	mount -t debugfs debugfs $NEW/sys/kernel/debug
	mount -t tracefs tracefs $NEW/sys/kernel/tracing
	mount --rbind /dev $NEW/dev
	mount -t tmpfs -o size=100% tmpfs $NEW/dev/shm
	mount -t tmpfs -o mode=755 tmpfs $NEW/run
	mkdir $NEW/run/tern-kit $NEW/run/tern-hosts $NEW/run/modprobe.d $NEW/run/lock
	for name in tern-kit tern-hosts modprobe.d; do
		mount --bind "/run/$name" "$NEW/run/$name"
	done
}

write_names() {
	printf '%s localhost\n' 127.0.0.1 ::1 | cat - /run/tern-hosts/names >$OWN/hosts
	[ ! -f $NEW/etc/hosts ] || grep -vwE 'localhost|host[0-9]+' $NEW/etc/hosts >>$OWN/hosts || true
	rm -f $NEW/etc/hosts $NEW/etc/hostname
	cp $OWN/hosts $NEW/etc
	hostname >$NEW/etc/hostname
}

# The first provider to be loaded gets the device, and a program may have lost RDMAV_DRIVERS. So libtern goes
# on both sides of each stock provider, whichever way libibverbs reads these files.
install_provider() {
	local folder=$NEW/etc/libibverbs.d libtern=/run/tern-kit/providers/libtern name

	mkdir -p $folder
	case $link/$provider in
	srd/*) name=efa ;;
	iwarp/stock) name=siw ;;
	*/stock) name=rxe ;;
	*) name='' ;;
	esac
	[ "$number" != 1 ] || [ -z "$name" ] || [ -e "$folder/$name.driver" ] ||
		echo "tern-run: this device needs rdma-core's $name provider; install ibverbs-providers" >&2
	[ "$provider" = tern ] || return 0

	echo "driver $libtern" >$folder/tern.driver
	for name in rxe siw; do
		[ -e $folder/$name.driver ] || continue
		rm $folder/$name.driver
		printf 'driver %s\n' $libtern $name $libtern >$folder/$name.driver
	done
}

make_root() {
	local name

	mkdir -p $OWN
	mount -t tmpfs -o size=100% tmpfs $OWN
	mkdir $NEW
	if [ "$root" ]; then
		overlay "/host$root" $NEW
		mkdir -p $NEW/dev $NEW/etc $NEW/proc $NEW/run $NEW/sys $NEW/tmp
		mount -t tmpfs tmpfs $NEW/tmp
	else
		mount --bind /host $NEW
		overlay /host/etc $NEW/etc
	fi
	mount_kernel_file_systems
	write_names
	install_provider
	each_usual_folder make_folder
	each_share share_folder
}

# After chroot(), a program could make no user namespace.
enter_root() {
	cd $NEW || exit
	mkdir run/old
	pivot_root . run/old
	cd /
	umount -l /run/old
	rmdir /run/old
}
