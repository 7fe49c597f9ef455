# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# A million messages for each parser.
# kernels: fuzz
# boot arguments: nr_cpus=1
# time limit: 86400 s
# long run

. "$TOP/tests/fuzz/lib.sh"

export TERN_FUZZ_MESSAGES=${TERN_FUZZ_MESSAGES:-1000000}

test_packets() { fuzz_packets; }
test_extensions() { fuzz_extensions; }
test_xrc() { fuzz_xrc; }
test_cable_frames() { fuzz_cable_frames; }
test_mads() { fuzz_mads; }
test_mpa() { fuzz_mpa; }
test_ddp() { fuzz_ddp; }
test_srd() { fuzz_srd; }
test_rings() { fuzz_rings; }
test_raw() { fuzz_raw; }
test_commands() { fuzz_commands; }
