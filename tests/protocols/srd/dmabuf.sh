# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Regions in a dma-buf. Only Debian's kernels from 6.12 on have udmabuf.
# kernels: newest

. "$TOP/tests/protocols/srd/lib.sh"

test_udmabuf() {
	srd_pair
	[[ -e /dev/udmabuf ]] || skip 'the kernel has no udmabuf'
	carries wa rx 65536 cases 'dmabuf.*'
}
