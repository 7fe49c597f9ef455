# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The choice of a program's provider. The guests have only rdma-core's stock providers installed.

LIBTERN=$TOP/build/tests/bin/libtern.so

# use_libtern: from now on, programs get Tern's own provider, and post by system calls.
use_libtern() {
	export RDMAV_DRIVERS=${LIBTERN%.so}
}

# libtern COMMAND...: the same for one command.
libtern() {
	RDMAV_DRIVERS=${LIBTERN%.so} "$@"
}

# stock COMMAND...
stock() {
	(unset RDMAV_DRIVERS; "$@")
}

# bypassing COMMAND...: the command gets Tern's own provider, and posts with no system call.
bypassing() {
	LD_PRELOAD=$LIBTERN "$@"
}

[[ ${TERN_PROVIDER-} != libtern ]] || use_libtern
