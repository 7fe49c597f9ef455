# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/infiniband.md: from nothing to a running fabric.
# long run: a_fat_tree
# without checkers

. "$TOP/tests/applications/guides/lib.sh"

test_a_fat_tree() {
	guide infiniband
	defer wait_for unload ib_ipoib
	defer tern-fabric down
	follow 'Build it'
	follow 'Start the subnet manager'
	follow 'Look around'
	printed 'To ca'
	delivers ib-h8 6553600 follow 'Send something'
	follow 'Carry IP'
	follow 'Watch a cable'
	expect 'pings in the capture' "$(tshark -r /tmp/cable.pcap -Y 'infiniband && icmp' 2>/dev/null | wc -l)" -ge 10
	follow 'Pull a cable'
	printed 'interface ib-l1p3 state Down'
	follow 'Remove it'
	no_device ib-h1
}

test_a_router() {
	guide infiniband
	follow 'Join two subnets'
	expect 'reports of 100 WRITEs' "$(grep -cE '^ 65536 +100 ' /tmp/guide.log)" -eq 2
}
