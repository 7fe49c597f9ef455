# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Re-registration, prefetch, the null region, device memory and dma-bufs, through Tern's provider.
# Only Debian's kernels from 6.12 on have udmabuf.
# on a stock kernel: dmabuf*
# long run: iwarp infiniband one_device dmabuf_on_iwarp

. "$TOP/tests/verbs/lib.sh"
. "$TOP/tests/protocols/ib/lib.sh"

CASES=('rereg.*' 'prefetch.[!r]*' 'null_region.*' 'device_memory.*')

test_roce() {
	tern_only
	use_libtern
	with_bursts "$A" "$B" "${CASES[@]}"
	cases da "$A" db "$B" 'prefetch.removal*'
}

test_one_device() {
	tern_only
	use_libtern
	on_one_device "$A" "${CASES[@]}"
}

test_infiniband() {
	tern_only
	use_libtern
	subnet star 2
	carries ib-h1 tx 1000000 cases ib-h1 lid ib-h2 lid "${CASES[@]}"
}

# Without the CRC, an RNIC sends long messages in place wherever it may.
test_iwarp() {
	tern_only
	use_libtern
	wire
	iwarp_option crc N
	rnics
	carries wa tx 1000000 cases da "$A" db "$B" "${CASES[@]}"
}

test_dmabuf() {
	tern_only
	[[ -e /dev/udmabuf ]] || skip 'the kernel has no udmabuf'
	use_libtern
	with_bursts "$A" "$B" 'dmabuf.*'
}

test_dmabuf_on_iwarp() {
	tern_only
	[[ -e /dev/udmabuf ]] || skip 'the kernel has no udmabuf'
	wire
	iwarp_option crc N
	rnics
	libtern carries wa tx 200000 cases da "$A" db "$B" 'dmabuf.*'
}
