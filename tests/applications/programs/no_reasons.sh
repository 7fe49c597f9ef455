# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Healthy programs and kernel consumers leave no reasons, apart from the flushes that end a connection.
# long run

# leaves_no_reason COMMAND...
leaves_no_reason() {
	ternctl why clear
	"$@"
	ternctl why >/tmp/why
	! grep -v 'a request was flushed' /tmp/why || fail "$* left the reasons above"
}

disk_is_used() {
	nvme_connect "$A" "$B"
	nvme_verify 1
	nvme_disconnect
}

through_both_providers() {
	local provider

	for provider in stock libtern; do
		leaves_no_reason $provider ibv_devinfo
		leaves_no_reason $provider rping_pair "$A" "$B" 5 1000
	done
}

# With -R, perftest destroys one of its QPs without rdma_disconnect(). On iWARP that does fail the peer's QP.
perftest_by_rdma_cm() {
	pair "ib_send_bw -F -R -n 20 -d db" "$HEAD_START ib_send_bw -F -R -n 20 -d da $B"
}

test_roce() {
	tern_only
	wire
	modprobe tern_core
	leaves_no_reason links
	through_both_providers
	leaves_no_reason stock perftest_by_rdma_cm
	leaves_no_reason libtern perftest_by_rdma_cm
	leaves_no_reason stock perftest "$A" "$B" ib_write_bw -n 20
	leaves_no_reason libtern perftest "$A" "$B" ib_read_lat -n 20
	nvme_serve "$B"
	leaves_no_reason disk_is_used
}

test_iwarp() {
	tern_only
	wire
	modprobe tern_core
	leaves_no_reason rnics
	through_both_providers
	nvme_serve "$B"
	leaves_no_reason disk_is_used
}
