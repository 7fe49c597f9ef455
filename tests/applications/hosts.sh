# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that start on the host and go on inside tern-run. The file that loads this one is loaded again
# inside, after tests/lib.sh, so that a test's two halves can be functions of one file.

export TOP
# shellcheck disable=SC2016 # the inner shell expands these
CALL=(bash -c '. "$TOP/tests/lib.sh"; . "$0"; strict; "$@"' "$(realpath "${BASH_SOURCE[1]}")")

# on_hosts ROOT [OPTION...] -- FUNCTION [ARG...]: calls the function on host1 of a tern-run that has these
# options, and ROOT as its root file system.
on_hosts() {
	local options=(--root "$1" --share "$TOP")

	shift
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	tern-run "${options[@]}" -- "${CALL[@]}" "${@:2}"
}

# on HOST|all FUNCTION [ARG...]: inside, calls the function on another host.
on() {
	tern-on "$1" "${CALL[@]}" "${@:2}"
}

# host_counter HOST NAME: prints a counter of that host's device.
host_counter() {
	on "$1" own_counter "$2" </dev/null
}

own_counter() {
	counter "$RDMA_DEVICE" "$1"
}

# rises_on HOST COUNTER AMOUNT COMMAND...: that host's counter must rise by at least AMOUNT while the
# command runs.
rises_on() {
	gains host_counter "$@"
}
