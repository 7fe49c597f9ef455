# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# User-mode kernels, built from the newest source with the options in tools/vm/configs.
# The patches are to user-mode Linux itself, which needs them to run its checkers on two CPUs.
# Those in a folder are only for the kernel of that name.

# uml_kernel debug|native|run
uml_kernel() {
	local configs=("$TOP"/tools/vm/configs/{uml,full,"$1"}.config) patches=("$TOP"/tools/vm/patches/*.patch) series key

	[[ $1 != native ]] || unset 'configs[1]'
	[[ ! -d $TOP/tools/vm/patches/$1 ]] || patches+=("$TOP/tools/vm/patches/$1"/*.patch)
	series=$(newest_series)
	# The host's gcc builds this kernel, and its modules must come from the same gcc.
	key=$({ gcc --version | sed -n 1p; entries "${configs[@]}" "${patches[@]}"; } | digest)
	cached "uml-$1-$series-$key" build_uml "$1" "${configs[@]}"
}

# patched_source PATCH...: makes the folder "source", of hard links to the files that no patch changes.
patched_source() {
	local source patch

	source=$(kernel_source)
	cp -al "$source" source
	for patch; do
		patch -s -p1 -d source <"$patch" || die "$patch does not apply to $source"
	done
}

# build_uml NAME CONFIG...: its caller sets the array patches.
build_uml() {
	local make=(nice make -C source ARCH=um O="$PWD/objects" INSTALL_MOD_PATH="$PWD/root" -j"$(nproc)")

	need flex bison bc patch perl
	patched_source "${patches[@]}"
	# A later line takes the place of an earlier one, and "=n" leaves the option out.
	entries "${@:2}" | tac | awk -F= '!seen[$1]++ && $2 != "n"' | tac >config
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
