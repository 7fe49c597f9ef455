# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The functions that tests, the demo and the benchmarks call in the guest. The other files in harness/lib
# are loaded by the tests that need them. See Documentation/maintainers/testing.md.

: "${TERN_DRIVER:=tern}"

. "$TOP/tests/harness/lib/check.sh"
. "$TOP/tests/harness/lib/net.sh"
. "$TOP/tests/harness/lib/routers.sh"
. "$TOP/tests/harness/lib/rdma.sh"
. "$TOP/tests/harness/lib/provider.sh"
. "$TOP/tests/harness/lib/programs.sh"
. "$TOP/tests/harness/lib/consumer.sh"
. "$TOP/tests/harness/lib/disk.sh"
. "$TOP/tests/harness/lib/nvme.sh"
. "$TOP/tests/harness/lib/scsi.sh"
. "$TOP/tests/harness/lib/nfs.sh"
. "$TOP/tests/harness/lib/peer.sh"
