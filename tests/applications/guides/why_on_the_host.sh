# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The section of Documentation/users/guides/why.md that starts tern-run.
# on the host
# long run

. "$TOP/tests/applications/guides/lib.sh"

test_failed_command_is_explained() {
	"$TOP/tools/vm/need" gcc libibverbs-dev
	page=$TOP/Documentation/users/guides/why.md
	bash -eu -c "$(commands 'Under tern-run')" 2>&1 | tee log
	grep -x 'ibv_reg_mr: Invalid argument' log
	grep 'EINVAL: a region with IBV_ACCESS_REMOTE_WRITE must have IBV_ACCESS_LOCAL_WRITE too$' log
	grep -x 'status 1' log
}
