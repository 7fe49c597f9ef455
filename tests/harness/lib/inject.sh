# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Rules of "ternctl inject".

# injecting: the test's rules go when it ends. A rule that names no device would outlast the devices.
injecting() {
	tern_only
	defer ternctl inject clear
}

# rule_shows PATTERN: a line of the list of rules matches.
rule_shows() {
	ternctl inject list | grep -E -- "$1" || fail "wanted '$1', but the rules are: $(ternctl inject list)"
}
