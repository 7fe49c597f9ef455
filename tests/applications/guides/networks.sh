# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/networks.md
# without checkers

. "$TOP/tests/applications/guides/lib.sh"
. "$TOP/tests/harness/lib/two_hosts.sh"

# classified DSCP PRIORITY: counts the bytes of RC packets, standard or wide, that reach wb so, and of
# those that do not.
classified() {
	far nft -f - <<-END
		flush ruleset
		table netdev classes {
			counter right {}
			counter wrong {}
			chain in {
				type filter hook ingress device wb priority 0
				${2:+vlan pcp $2} ip dscp $1 udp dport 4791 @th,64,8 != 0x20-0xdf counter name right accept
				udp dport 4791 @th,64,8 != 0x20-0xdf counter name wrong
			}
		}
	END
}

class_bytes() {
	far nft list counter netdev classes "$1" | awk '$3 == "bytes" { print $4 }'
}

all_in_class() {
	expect 'bytes in the class' "$(class_bytes right)" -gt 100000
	expect 'bytes outside it' "$(class_bytes wrong)" -eq 0
}

test_classes_reach_the_wire() {
	guide networks
	hosts
	far ip link add link wb name wb.100 up type vlan id 100
	far ip address add "$D/24" dev wb.100
	defer rmdir /sys/kernel/config/rdma_cm/da
	follow 'A lossless class' device=da interface=wa address="$C/24"
	await_gids da "$C"
	await_gids db "$D"

	classified 26 3
	perftest "$C" "$D" ib_write_bw -n 5 --sl=3 --tclass=104
	all_in_class
	classified 26
	far_rping "$C" "$D"
	all_in_class

	follow 'Ordinary Ethernet' device=da
	grep -E 'selective_starts [1-9]' /tmp/guide.log
}
