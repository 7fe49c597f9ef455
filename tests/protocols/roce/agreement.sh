# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Two QPs agree on extensions, and their connection outlives the agreement.
# long run: *_with_loss
# without checkers

# With the server's offers dropped, the client can learn of bursts only from an answer.
test_one_answered_offer_is_enough() {
	tern_only
	wire
	links
	# Bit offsets, from the UDP header, of the opcode, the MAD's class and the offer's flags.
	nft -f - <<-END
		table inet offers {
			chain prerouting {
				type filter hook prerouting priority 0
				iif wa udp dport 4791 @th,64,8 0x64 @th,232,8 0x4e @th,552,8 0 counter drop
			}
		}
	END
	pair "ib_write_bw -R -F -d db -s 65536 -n 200 -N" \
		"$HEAD_START ib_write_bw -R -F -d da -s 65536 -n 200 -N $B"
	nft list table inet offers | grep 'counter packets [1-9]'
	expect 'bursts sent' "$(counter da sent_bursts)" -gt 0
}

# reconnections PATTERN [NETEM_OPTION...]: the delay lets requests leave before an offer is answered.
reconnections() {
	local interface

	tern_only
	wire
	links
	option selective_repeat Y
	option bursts Y
	for interface in wa wb; do
		tc qdisc add dev $interface root netem delay 1ms "${@:2}"
	done
	verbs-cases da "$A" db "$B" "reconnect.$1"
}

test_one_end_is_reset() {
	reconnections '*'
}

test_one_end_is_reset_with_loss() {
	reconnections 'either_end*' loss 1%
}
