# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A scripted peer at the far end of the wire.
# To run only the cases whose names contain some text, set TERN_CASE to it.

. "$TOP/tests/protocols/roce/lib.sh"

test_responder() { play responder; }
test_requester() { play requester; }
test_framing() { play framing; }
test_dcqcn() { tern_only; play dcqcn; }
test_selective() { tern_only; play selective; }
test_wide() { tern_only; play wide; }
test_reasons() { tern_only; play reasons; }
test_flush() { tern_only; play flush; }
