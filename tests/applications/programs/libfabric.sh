# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# libfabric's verbs provider.
# long run: rdm
# through libtern in the long run
# without checkers

# pingpong ENDPOINT SIZE [DOMAIN_SUFFIX]: ten round trips, with the data checked.
pingpong() {
	local command="fi_pingpong -p verbs -e $1 -S $2 -I 10 -c"

	both_ways $((10 * $2)) pair "$command -d db${3-}" "$command -d da${3-} $B"
}

has_cq_of() {
	rdma resource show cq | awk -v wanted="$1" '
		{ for (i = 1; i < NF; i++) if ($i == "cqe" && $(i + 1) >= wanted) found = 1 }
		END { exit !found }'
}

# It finds the limit on inline data by creating QPs until one is refused.
test_probing_leaves_the_log_quiet() {
	wire
	links
	dmesg --clear
	fi_info -p verbs -d da -t FI_EP_MSG -v | grep -E 'inject_size: [1-9]'
	log_is_quiet
}

test_rdm_is_granted_its_large_cq() {
	local command='fi_pingpong -p verbs -e rdm -S 64 -I 100000000'

	wire
	links
	serve "$command -d db"
	$command -d da "$B" &
	wait_for has_cq_of 262144
}

test_msg() {
	wire
	links
	pingpong msg 65537
}

test_dgram() {
	wire
	links
	pingpong dgram 900 -dgram
}

# On any adapter, libfabric 1.17's rxm crashes if it hears of a disconnection before it has polled
# the last message: it closes the endpoint, and then posts a receive to it. fi_pingpong
# disconnects right after its last message, so drop the DREQs: QP1's MADs of attribute 0x15.
hide_disconnections() {
	nft -f - <<-END
		table inet dreq {
			chain prerouting {
				type filter hook prerouting priority 0
				udp dport 4791 @th,104,24 1 @th,352,16 0x15 counter drop
			}
		}
	END
}

test_rdm() {
	wire
	links
	hide_disconnections
	pingpong rdm 61
	pingpong rdm 1048577
}
