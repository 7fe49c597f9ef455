# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guests' software: a cache folder with the tree, root, and its disk image, root.img.

rootfs() {
	need e2fsprogs gcc
	cached "rootfs-$(cat "$TOP"/tools/vm/{packages,rootfs.sh,keep_channel.c,head_start.c} | digest)" build_rootfs
}

build_rootfs() {
	local wanted all dir

	mapfile -t wanted < <(entries "$TOP/tools/vm/packages" | xargs -n1)
	fresh_apt
	private_apt apt-get --simulate install "${wanted[@]}" usr-is-merged >plan
	mapfile -t all < <(awk '$1 == "Inst" { print $2 }' plan)

	for dir in bin sbin lib lib64; do
		mkdir -p root/usr/$dir
		ln -s usr/$dir root/$dir
	done
	unpack root "${all[@]}"
	configure_rootfs root
	wrap_rping root/usr
	gcc --sysroot=root -shared -fPIC -o root/usr/lib/head_start.so "$TOP/tools/vm/head_start.c"
	progress "compiling the guest's Python library" log compile_python "$PWD/root"
	progress "making the guest's disk" log mke2fs -t ext2 -b 4096 -d root root.img 3G
}

# The little that the packages' own scripts would have done.
configure_rootfs() (
	local link target

	cd "$1" || exit
	mkdir -p dev mnt proc root run sys tmp
	cp usr/share/base-passwd/passwd.master etc/passwd
	cp usr/share/base-passwd/group.master etc/group
	printf '%s:x:%d:65534::/run:/bin/false\n' _rpc 101 statd 102 tcpdump 103 >>etc/passwd
	printf '%s localhost tern\n' 127.0.0.1 ::1 >etc/hosts
	echo 00000000000000000000000000000001 >etc/machine-id
	echo 7e280000-0000-4000-8000-000000000002 >etc/nvme/hostid
	echo "nqn.2014-08.org.nvmexpress:uuid:$(<etc/nvme/hostid)" >etc/nvme/hostnqn
	echo InitiatorName=iqn.2014-08.org.example:guest >etc/iscsi/initiatorname.iscsi
	touch etc/exports
	ln -s ../libpsm1/libpsm_infinipath.so.1.16 usr/lib/x86_64-linux-gnu/libpsm_infinipath.so.1
	ln -s gawk usr/bin/awk
	ln -s mpirun.openmpi usr/bin/mpirun
	ln -s ../proc/self/mounts etc/mtab
	ln -sfn ../run var/run
	gunzip -r usr/share/doc/rdma-core/tests

	# The files belong to whoever unpacked them, so set-uid would demote root.
	find . -type f -perm /6000 -exec chmod ug-s {} +

	# Relative links let the tree serve as a compiler's sysroot.
	find . -type l -lname '/*' -printf '%p %l\n' | while read -r link target; do
		ln -sfn "$(realpath -ms --relative-to="${link%/*}" ".$target")" "$link"
	done
	ldconfig -r .
)

wrap_rping() {
	gcc -shared -nostdlib -fPIC -o "$1/lib/keep_channel.so" "$TOP/tools/vm/keep_channel.c"
	install -Dt "$1/libexec" "$1/bin/rping"
	cat >"$1/bin/rping" <<-'END'
		#!/bin/sh
		LD_PRELOAD="/usr/lib/keep_channel.so $LD_PRELOAD" exec /usr/libexec/rping "$@"
	END
}

compile_python() {
	local lib=$1/usr/lib/x86_64-linux-gnu

	PYTHONHOME=$1/usr "$lib/ld-linux-x86-64.so.2" --library-path "$lib" "$1/usr/bin/python3" \
		-m compileall -q -s "$1" -p / "$1"/usr/lib/python3* "$1/usr/share/doc/rdma-core/tests"
}
