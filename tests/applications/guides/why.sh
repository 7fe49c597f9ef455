# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/why.md. why_on_the_host.sh follows 'Under tern-run'.

. "$TOP/tests/applications/guides/lib.sh"

test_each_mistake_is_explained() {
	guide why
	wire
	links

	libtern follow 'A verb is refused' device=da
	printed "Couldn't create QP"
	printed 'EINVAL: cap.max_recv_wr is 100,000, but this device allows at most 32,768'

	libtern follow 'A request fails' device=da gid="$(gid da "$A")"
	printed '(vendor_err 0x501): SEND of 800 bytes is longer than the receive, which has room for 500 bytes'
	printed 'SEND with wr_id 0x2 failed with "remote invalid request error" (vendor_err 0x522)'

	follow 'Look up a vendor_err'
	printed 'is longer than the receive'

	libtern follow 'Have the program print its reasons' device=da
	grep '^libtern: da QP .*: ah_attr.is_global is 0, but RoCE has no LIDs' /tmp/guide.log
	printed 'Failed to modify QP to RTR'
}
