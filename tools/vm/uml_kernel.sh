# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# User-mode kernels, built from the newest source with the options in tools/vm/configs.
# The patches are to user-mode Linux itself, which needs them to run its checkers on two CPUs.

# uml_kernel debug|native
uml_kernel() {
	local configs=("$TOP"/tools/vm/configs/{uml,"$1"}.config) series key

	series=$(newest_series)
	# The host's gcc builds this kernel, and its modules must come from the same gcc.
	key=$({ gcc --version | sed -n 1p; entries "${configs[@]}" "$TOP"/tools/vm/patches/*.patch; } | digest)
	cached "uml-$1-$series-$key" build_uml "$1" "${configs[@]}"
}

# patched_source: makes the folder "source", of hard links to the files that no patch changes.
patched_source() {
	local source patch

	source=$(kernel_source)
	cp -al "$source" source
	for patch in "$TOP"/tools/vm/patches/*.patch; do
		patch -s -p1 -d source <"$patch" || die "$patch does not apply to $source"
	done
}

# build_uml NAME CONFIG...
build_uml() {
	local make=(nice make -C source ARCH=um O="$PWD/objects" INSTALL_MOD_PATH="$PWD/root" -j"$(nproc)")

	need flex bison bc patch perl
	patched_source
	entries "${@:2}" >config
	"${make[@]}" -s KCONFIG_ALLCONFIG="$PWD/config" allnoconfig
	! grep -vxFf objects/.config config || die "the kernel refused those options"
	progress "building the $1 kernel, once" build.log "${make[@]}" linux modules
	"${make[@]}" -s modules_install

	ln -s objects/linux linux
	cp objects/include/config/kernel.release release
	ln -s "root/lib/modules/$(<release)" modules
	# Like a distribution's KDIR, this one knows its own architecture.
	ln -s objects build
	sed -i '1i export ARCH = um' objects/Makefile
}
