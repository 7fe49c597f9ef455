# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NVMe-oF between the kernel's own host and target, checked by fio.
# long run: ipv6_jumbo without_bursts
# without checkers

# verified_disk MTU FROM TO
verified_disk() {
	wire "$1"
	links
	nvme_serve "$3"
	nvme_connect "$2" "$3"
	carries wa tx $((8 << 20)) carries wa rx $((8 << 20)) nvme_verify 8
}

test_ipv4() { verified_disk 1500 "$A" "$B"; }
test_ipv6_jumbo() { verified_disk 9000 "$A6" "$B6"; }

# A deep queue of short requests is tried corked. Then the queue is shallow, and no post may be left waiting.
test_short_requests_deep_and_then_shallow() {
	wire
	links
	nvme_serve "$B"
	nvme_connect "$A" "$B"
	carries wa tx $((8 << 20)) nvme_verify 8 --bsrange=4k-4k --iodepth=32
	carries wa tx $((1 << 20)) nvme_verify 1 --bsrange=4k-4k --iodepth=1
}

test_without_bursts() {
	tern_only
	bursts N
	verified_disk 1500 "$A" "$B"
	expect 'bursts sent' $(($(counter da sent_bursts) + $(counter db sent_bursts))) -eq 0
}
