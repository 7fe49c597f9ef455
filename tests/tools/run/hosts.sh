# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016 # the shells inside expand these
# The hosts and devices of tern-run, and the wire between them.
# on the host
# long run: *_in_kernels iwarp* srd* loss* delay* provider* sixteen* capture_of_i* tern_on* parameters* injected*

. "$TOP/tests/applications/hosts.sh"
. "$TOP/tests/tools/run/lib.sh"

is_listening() {
	tern-on "$1" rdma resource show cm_id | grep -q LISTEN
}

# rping_to HOST: checked READs, WRITEs and SENDs between host1 and that host.
rping_to() {
	local address

	address=$(tern-on "$1" printenv RDMA_ADDRESS)
	tern-on "$1" rping -s -a "$address" -C 20 -S 30000 -V &
	wait_for is_listening "$1"
	rises_on "$1" rcvd_bytes 600000 rping -c -a "$1-rdma" -C 20 -S 30000 -V
	wait $!
}

has_port() {
	tern-on "$1" ss -Hltn sport = 18515 | grep -q .
}

own_perftest() {
	"$1" -F -d "$RDMA_DEVICE" -x "$RDMA_GID_INDEX" "${@:2}"
}

# perftest PROGRAM ARG...: from host1 to host2.
perftest() {
	on host2 own_perftest "$@" >/dev/null &
	wait_for has_port host2
	own_perftest "$@" host2
	wait $!
}

three_hosts() {
	expect hosts "$TERN_HOSTS" = 'host1 host2 host3'
	expect 'each host and its only device' "$(tern-on all sh -c \
		'[ "$(ls /sys/class/infiniband)" = $RDMA_DEVICE ] && uname -n' | sort | xargs)" = "$TERN_HOSTS"
	expect kernels "$(tern-on all cat /proc/sys/kernel/random/boot_id | sort -u | wc -l)" -eq "$1"
	rping_to host3
}

# packets FILE FILTER: counts those that tshark finds.
packets() {
	tshark -r "$1" -Y "$2" --disable-protocol rpcordma --disable-protocol smb_direct 2>/dev/null | wc -l
}

# captured LINK [OPTION...]: each of rping's 20 WRITEs is in the capture once, and nothing is malformed.
captured() {
	on_hosts "$SYSTEM" --link "$1" --hosts 3 --capture 'the wire.pcap' "${@:3}" -- three_hosts "$2"
	on_hosts "$SYSTEM" -- check_capture "$1"
}

check_capture() {
	local write='infiniband.bth.opcode == 6'

	[[ $1 != iwarp ]] || write='iwarp_rdma.opcode == 0 && iwarp_ddp.last_flag == 1'
	expect WRITEs "$(packets 'the wire.pcap' "$write")" -ge 20
	expect 'malformed packets' "$(packets 'the wire.pcap' '_ws.malformed || frame.len > 9100')" -eq 0
}

test_roce_in_namespaces() {
	on_hosts "$SYSTEM" --hosts 3 -- three_hosts 1
}

test_infiniband_in_namespaces() {
	on_hosts "$SYSTEM" --link ib --hosts 3 -- three_hosts 1
}

test_roce_in_kernels() {
	captured roce 3 --kernels
}

test_infiniband_in_kernels() {
	captured ib 3 --kernels
}

test_capture_of_infiniband() {
	captured ib 1
}

test_capture_of_ip() {
	captured roce 1
}

test_iwarp() {
	captured iwarp 1
	on_hosts "$SYSTEM" --link iwarp --hosts 3 --kernels -- three_hosts 3
}

test_srd() {
	on_hosts "$SYSTEM" --link srd --hosts 2 -- rises_on host2 rcvd_bytes 100000 perftest ib_send_bw -c SRD -s 1000 -n 100
	on_hosts "$SYSTEM" --link srd --hosts 2 --kernels -- rises_on host2 rcvd_bytes 100000 perftest ib_send_bw -c SRD -s 1000 -n 100
}

test_sixteen_hosts() {
	on_hosts "$SYSTEM" --link ib --hosts 16 -- rping_to host16
}

test_loss() {
	local link

	for link in roce ib; do
		on_hosts "$SYSTEM" --link $link --hosts 2 --loss 2% -- \
			rises_on host1 resent_pkts 1 perftest ib_write_bw -n 100 -u 14
	done
}

# A busy machine can only add to a delay, and lower a rate.
slowed() {
	local start

	expect 'shortest round trip, in ms' "$(ping -qc 5 -i 0.1 host2-rdma | awk -F'[ /.]' '/^rtt/ { print $7 }')" -ge 40
	start=$SECONDS
	perftest ib_write_bw -n 200 -u 22
	expect 'seconds for 105 Mb' $((SECONDS - start)) -ge 10
}

test_delay_and_rate() {
	on_hosts "$SYSTEM" --hosts 2 --delay 20ms --rate 10mbit -- slowed
	on_hosts "$SYSTEM" --link ib --hosts 2 --kernels --delay 20ms --rate 10mbit -- slowed
}

# is_served_by_libtern [COMMAND...]: only libtern offers XRC.
is_served_by_libtern() {
	"$@" /usr/bin/python3 -c 'if True:
		import os, pyverbs.device, pyverbs.xrcd
		pyverbs.xrcd.XRCD(pyverbs.device.Context(name="tern0"), pyverbs.xrcd.XRCDInitAttr(3, os.O_CREAT, -1))'
}

has_libtern() {
	is_served_by_libtern
	is_served_by_libtern env -i
}

lacks_libtern() {
	ibv_devinfo -d tern0 | grep PORT_ACTIVE
	refused is_served_by_libtern
}

test_providers() {
	on_hosts "$SYSTEM" -- has_libtern
	on_hosts "$SYSTEM" --provider stock -- lacks_libtern
}

test_parameters() {
	expect bursts "$(tern-run --param tern_roce.bursts=N cat /sys/module/tern_roce/parameters/bursts)" = N
	exits 125 tern-run --param tern_roce.nothing=1 true 2>errors
	says errors 'there is no parameter tern_roce.nothing'
}

on_other_hosts() {
	local word=$'a  "b\' $c\n*'

	expect word "$(V=$word tern-on host2 sh -c 'printf %s "$1$V"' sh "$word")" = "$word$word"
	head -c 500000 /dev/urandom >/tmp/data
	tern-on host2 tern-on host3 cat </tmp/data >/tmp/copy
	cmp /tmp/data /tmp/copy
	exits 3 env --ignore-signal=CHLD tern-on all sh -c '[ $TERN_HOST != host2 ] || exit 3'
	timeout 100 sh -c 'sleep 1000 >/dev/null 2>&1 & exec tern-on all true'
	exits 125 tern-on host4 true
	expect 'through a shell' "$(tern-rsh -x -l root host3 echo '$TERN_HOST' '|' tr a-z A-Z)" = HOST3
	expect 'what was left behind' "$(tern-on host2 sh -c '(sleep 0.5; echo late) &')" = late

	tern-on host3 sh -c 'echo $$ >pid; exec sleep 1000' &
	wait_for test -s pid
	kill -KILL $!
	wait_for tern-on host3 test ! -e "/proc/$(<pid)"

	# A peer that is frozen and thawed on its own host must not leave its tern-on stopped.
	tern-on host3 sh -c 'echo $$ >frozen; kill -STOP $$; exit 4' &
	wait_for test -s frozen
	wait_for tern-on host3 grep -q stopped "/proc/$(<frozen)/status"
	tern-rsh host3 kill -CONT "$(<frozen)"
	wait_for test ! -e /proc/$!
	exits 4 wait $!

	tern-on all modprobe -a brd nvmet-rdma
}

test_tern_on() {
	on_hosts "$SYSTEM" --hosts 3 --kernels -- on_other_hosts
}

# The fault is at host2 alone, and both hosts say what came of it.
test_injected_fault_and_its_reasons() {
	local layout

	for layout in --hosts=2 --kernels; do
		refused on_hosts "$SYSTEM" --hosts 2 $layout --inject ' host2: fail recv loc_prot_err nth 5' -- \
			perftest ib_send_bw -n 100 2>errors
		says errors 'tern-run: what failed on host1'
		expect 'injected faults' "$(grep -ci 'inject' errors)" -ge 1
		[[ $layout != --kernels ]] || says errors 'tern-run: what failed on host2'
	done
	exits 125 tern-run --inject 'fail nothing *' true 2>errors
	says errors nothing
	tern-run --strict ternctl inject list | grep strict
}
