# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guests' software: a cache folder with the tree, root, and its disk image, root.img.

# rootfs SUITE: prints that folder. Only the main suite's has more than the smoke tests need.
rootfs() {
	local lists=("$TOP/tools/vm/packages/smoke") key

	need e2fsprogs gcc
	[[ $1 != "$MAIN_SUITE" ]] || lists+=("$TOP/tools/vm/packages/main")
	key=$(cat "${lists[@]}" "$TOP"/tools/vm/{rootfs.sh,rping_exit.c,head_start.c,steady_clock.c,tsc.h} | digest)
	cached "rootfs-$1-$key" build_rootfs "$1" "${lists[@]}"
}

# build_rootfs SUITE PACKAGE_LIST...
build_rootfs() {
	# shellcheck disable=SC2046 # a list of names
	unpack_with_dependencies "$1" "$PWD/root" $(entries "${@:2}")
	configure_rootfs root
	wrap_rping root/usr
	wrap_perftest root/usr
	gcc -shared -nostdlib -fPIC -o root/usr/lib/head_start.so "$TOP/tools/vm/head_start.c"
	[[ $1 != "$MAIN_SUITE" ]] || configure_main "$PWD/root"
	progress "making the guest's disk" log mke2fs -t ext2 -b 4096 -d root root.img 3G
}

# The little that the packages' own scripts would have done.
configure_rootfs() (
	cd "$1" || exit
	mkdir -p dev mnt proc root run sys tmp
	cp usr/share/base-passwd/passwd.master etc/passwd
	cp usr/share/base-passwd/group.master etc/group
	printf '%s:x:%d:65534::/run:/bin/false\n' _rpc 101 statd 102 tcpdump 103 >>etc/passwd
	printf '%s localhost tern\n' 127.0.0.1 ::1 >etc/hosts
	echo 00000000000000000000000000000001 >etc/machine-id
	echo 7e280000-0000-4000-8000-000000000002 >etc/nvme/hostid
	echo "nqn.2014-08.org.nvmexpress:uuid:$(<etc/nvme/hostid)" >etc/nvme/hostnqn
	touch etc/exports
	ln -s gawk usr/bin/awk
	ln -s ../proc/self/mounts etc/mtab
	ln -sfn ../run var/run

	# The files belong to whoever unpacked them, so set-uid would demote root.
	find . -type f -perm /6000 -exec chmod ug-s {} +
	ldconfig -r .
)

# configure_main ROOT: the same, for the packages that only the main system has.
configure_main() {
	echo InitiatorName=iqn.2014-08.org.example:guest >"$1/etc/iscsi/initiatorname.iscsi"
	ln -s mpirun.openmpi "$1/usr/bin/mpirun"
	gunzip -r "$1/usr/share/doc/rdma-core/tests"
	progress "compiling the guest's Python library" log compile_python "$1"
}

wrap_rping() {
	gcc -shared -nostdlib -fPIC -o "$1/lib/rping_exit.so" "$TOP/tools/vm/rping_exit.c"
	install -Dt "$1/libexec" "$1/bin/rping"
	cat >"$1/bin/rping" <<-'END'
		#!/bin/sh
		LD_PRELOAD="/usr/lib/rping_exit.so $LD_PRELOAD" exec /usr/libexec/rping "$@"
	END
}

# Only a user-mode kernel has /proc/exitcode.
wrap_perftest() {
	local program

	gcc -shared -nostdlib -fPIC -o "$1/lib/steady_clock.so" "$TOP/tools/vm/steady_clock.c"
	for program in "$1"/bin/{ib,raw_ethernet}_*{bw,lat}; do
		install -Dt "$1/libexec" "$program"
		cat >"$program" <<-'END'
			#!/bin/sh
			[ ! -e /proc/exitcode ] || export LD_PRELOAD="/usr/lib/steady_clock.so $LD_PRELOAD"
			exec "/usr/libexec/${0##*/}" "$@"
		END
	done
}

compile_python() {
	local lib=$1/usr/lib/x86_64-linux-gnu

	PYTHONHOME=$1/usr "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$1/usr/bin/python3" \
		-m compileall -q -s "$1" -p / "$1"/usr/lib/python3* "$1/usr/share/doc/rdma-core/tests"
}
