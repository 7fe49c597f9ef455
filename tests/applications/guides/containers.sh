# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Documentation/users/guides/containers.md
# without checkers

. "$TOP/tests/applications/guides/lib.sh"

# start_container MODE: on wa. The second host is db, on wb.
start_container() {
	guide containers
	# Start in the other mode, so that the guide's command has something to change.
	exclusive_mode
	[[ $1 == shared ]] || netns_mode shared
	ip link add name wa up type veth peer name wb
	ip address add "$B/24" dev wb
	ip link set dev wb up
	link db wb "$B"
	follow 'Choose the mode' mode="$1"
	follow 'Add an interface and a device' interface=wa
	wait_for inside box reaches "$B"
}

reaches_the_server_and_goes() {
	serve 'rping -s -C 10 -S 60000 -V'
	delivers db 600000 follow 'Run a program'
	served
	follow 'Remove it'
	wait_for only_one_device
}

# A device has a node whichever namespace it is in.
only_one_device() {
	local nodes=(/dev/infiniband/uverbs*)

	((${#nodes[@]} == 1))
}

test_shared_mode() {
	start_container shared
	has_device tern1
	inside box has_device db
	reaches_the_server_and_goes
}

test_exclusive_mode() {
	start_container exclusive
	inside box no_device tern1
	follow 'Hand the device over'
	no_device tern1
	inside box no_device db
	reaches_the_server_and_goes
}
