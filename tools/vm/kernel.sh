# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guests' kernels. Each is a cache folder that holds:
#   release   its uname -r      modules   its /lib/modules/RELEASE
#   build     its KDIR          vmlinuz   its image for QEMU, or
#                               linux     the program that is a user-mode kernel

. "$TOP/tools/vm/debian.sh"
. "$TOP/tools/vm/stock_kernel.sh"
. "$TOP/tools/vm/uml_kernel.sh"

# kernel NAME: prints that folder, making it if need be.
# fuzz is the debug kernel too, with Tern built for tests/fuzz.
kernel() {
	local series

	need make gcc libc6-dev kmod xz-utils
	case $1 in
	debug | fuzz) uml_kernel debug ;;
	native | run) uml_kernel "$1" ;;
	newest) series=$(newest_series); stock_kernel "$series" ;;
	[0-9]*.[0-9]*) stock_kernel "$1" ;;
	*) die "no kernel '$1': choose debug, native, run, newest, or a series of Debian's such as 6.12" ;;
	esac
}

# siw_modules KERNEL_FOLDER: prints the folder of the kernel's own siw, which Debian may leave out.
# siw has no switch for the CRC, so siw_crc.ko is the same source with that one constant changed.
siw_modules() {
	cached "siw-${1##*/}-$(<"$1/release")" build_siw "$1"
}

build_siw() {
	local source name

	source=$(kernel_source "$(grep -oE '^[0-9]+\.[0-9]+' "$1/release")")
	cp -r "$source/drivers/infiniband/sw/siw" siw
	cp -r siw siw_crc
	sed -i 's/^const bool mpa_crc_required;/const bool mpa_crc_required = true;/' siw_crc/siw_main.c
	! cmp -s siw{,_crc}/siw_main.c || die "siw's source has no mpa_crc_required"
	sed -i 's/ siw\.o/ siw_crc.o/; s/^siw-y/siw_crc-y/' siw_crc/Makefile
	for name in siw siw_crc; do
		progress "building $name" log make -s -j"$(nproc)" -C "$(realpath "$1/build")" M="$PWD/$name" \
			CONFIG_RDMA_SIW=m modules
		strip --strip-debug -o $name.ko $name/$name.ko
	done
}
