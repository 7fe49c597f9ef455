# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/encryption.md
# long run: ipsec_ipv6 ipsec_ipv4
# without checkers

. "$TOP/tests/applications/guides/lib.sh"
. "$TOP/tests/harness/lib/two_hosts.sh"

# watch: counts the RoCE that reaches wa or wb in clear, and from now on.
watch() {
	watcher wa | nft -f -
	watcher wb | far nft -f -
}

watcher() {
	cat <<-END
		flush ruleset
		table netdev watch {
			chain in {
				type filter hook ingress device $1 priority 0
				udp dport { 4791, 6081 } counter
			}
		}
	END
}

in_clear() {
	{ nft list ruleset; far nft list ruleset; } | awk '/counter packets/ { sum += $(NF - 2) } END { print sum }'
}

# drops_unprotected: the far host's policy has refused more packets than so many.
drops_unprotected() {
	# shellcheck disable=SC2016 # awk's fields
	far awk -v least="$1" '$1 == "XfrmInTmplMismatch" { exit $2 <= least }' /proc/net/xfrm_stat
}

# ipsec HERE PEER: the policies come while a QP is running, and before there are keys.
ipsec() {
	local received

	guide encryption
	hosts
	defer ip xfrm policy flush
	defer ip xfrm state flush
	mkdir /tmp/keys
	od -An -N40 -w20 -tx1 /dev/urandom | tr -d ' ' >/tmp/keys/esp
	stream "$1" "$2" -u 20

	follow 'IPsec policy' here="$1" peer="$2"
	within=far follow 'IPsec policy' here="$2" peer="$1"
	watch
	follow 'IPsec keys' here="$1" peer="$2" keys=/tmp/keys
	within=far follow 'IPsec keys' here="$1" peer="$2" keys=/tmp/keys
	rises da sent_bursts 1 unharmed
	far_rping "$1" "$2"
	expect 'packets in clear' "$(in_clear)" -eq 0

	# A UC QP needs no answers, so it goes on sending bursts once its host no longer protects them.
	kill "$writer"
	wait_for test -s /tmp/server.status
	stream "$1" "$2" -c UC
	grows da sent_bursts 2
	ip xfrm policy flush
	wait_for drops_unprotected 0
	received=$(counter db rcvd_pkts)
	grows da sent_bursts 20
	refused timeout 1 rping -c -I "$1" -a "$2"
	expect 'packets accepted' "$(counter db rcvd_pkts)" -eq "$received"
}

test_ipsec_ipv4() { ipsec "$A" "$B"; }
test_ipsec_ipv6() { ipsec "$A6" "$B6"; }

test_wireguard() {
	guide encryption
	span
	addresses wa "$A" "$A6" | ip -batch -
	addresses wb "$B" "$B6" | far ip -batch -
	modprobe -a ib_uverbs rdma_ucm
	umask 077
	mkdir /tmp/1 /tmp/2
	wg genkey | tee /tmp/1/private | wg pubkey >/tmp/2/peer
	wg genkey | tee /tmp/2/private | wg pubkey >/tmp/1/peer
	watch

	follow WireGuard keys=/tmp/1
	within=far follow WireGuard keys=/tmp/2 peer="$A" us=2 them=1
	await_gids tern1 10.99.1.1
	await_gids tern2 10.99.1.2
	wait_for reaches 10.99.1.2
	carries wa tx 100000 rises tern1 sent_bursts 1 far_rping 10.99.1.1 10.99.1.2
	expect 'packets in clear' "$(in_clear)" -eq 0
	expect 'bad ICRCs' "$(counter tern2 rx_icrc_encapsulated)" -eq 0
}
