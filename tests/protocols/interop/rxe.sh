# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The stock rxe in a second guest, as server and as client.
# long run: rping_ipv6 perftest nvme_target rping_through_loss

# rxe knows no extension, and neither end may find fault with the other's packets.
standard_packets_only() {
	[[ $TERN_DRIVER == tern ]] || return 0
	expect 'bursts sent' "$(counter dev sent_bursts)" -eq 0
	expect 'starts of selective repeat' "$(counter dev selective_starts)" -eq 0
	expect 'bad ICRCs' "$(counter dev rx_icrc_encapsulated)" -eq 0
	expect 'malformed packets' "$(counter dev rx_malformed)" -eq 0
}

# rping_both_ways OUR_ADDRESS ITS_ADDRESS
rping_both_ways() {
	local options='-C 10 -S 40001 -V'

	meet_peer
	carries eth0 tx 400010 to_peer "rping -s -a $2 $options" "every_ping rping -c -a $2 $options"
	carries eth0 rx 400010 from_peer "rping -s -a $1 $options" "every_ping rping -c -a $1 $options"
	standard_packets_only
}

test_rping_ipv4() { rping_both_ways "$HERE" "$PEER"; }
test_rping_ipv6() { rping_both_ways "$HERE6" "$PEER6"; }

test_perftest() {
	local run program bytes ours its

	meet_peer
	ours="-F -n 10 -d dev -x $(gid dev "$HERE")"
	its="-F -n 10 -d dev -x $(on_peer gid dev "$PEER")"
	for run in ib_{send,write,read}_bw:655360 ib_atomic_bw:80; do
		program=${run%:*} bytes=${run#*:}
		exchanges "$bytes" to_peer "$program $its" "$program $ours $PEER >/tmp/client.log"
		exchanges "$bytes" from_peer "$program $ours" "$program $its $HERE >/tmp/client.log"
	done
	standard_packets_only
}

test_nvme_host() {
	meet_peer
	on_peer nvme_serve "$PEER"
	nvme_connect "$HERE" "$PEER"
	carries eth0 tx $((4 << 20)) carries eth0 rx $((4 << 20)) nvme_verify 4
	standard_packets_only
}

test_nvme_target() {
	meet_peer
	nvme_serve "$HERE"
	on_peer nvme_connect "$PEER" "$HERE"
	defer on_peer nvme_disconnect
	carries eth0 tx $((4 << 20)) carries eth0 rx $((4 << 20)) on_peer nvme_verify 4
	standard_packets_only
}

# Go-back-N, in both roles.
test_rping_through_loss() {
	local options='-C 30 -S 20001 -V'

	meet_peer
	nft -f - <<-END
		table inet loss {
			chain prerouting {
				type filter hook prerouting priority 0
				udp dport 4791 @th,64,8 < 0x20 numgen inc mod 97 50 counter drop
			}
			chain postrouting {
				type filter hook postrouting priority 0
				udp dport 4791 @th,64,8 < 0x20 numgen inc mod 89 50 drop
			}
		}
	END
	to_peer "rping -s -a $PEER $options" "every_ping rping -c -a $PEER $options"
	from_peer "rping -s -a $HERE $options" "every_ping rping -c -a $HERE $options"
	expect 'packets lost' "$(lost)" -gt 10
	standard_packets_only
}
