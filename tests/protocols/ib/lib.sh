# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # manager and streamer are for the tests
# InfiniBand fabrics, with the stock OpenSM and infiniband-diags. HCAs are ib-h1, ib-h2 and so on.

# fabric [--name NAME] [--mtu BYTES] TOPOLOGY...
fabric() {
	local name=ib

	tern_only
	[[ $1 != --name ]] || name=$2
	defer tern-fabric --name "$name" down
	tern-fabric up "$@" >/dev/null
}

# port_file DEVICE NAME
port_file() {
	echo "$(<"/sys/class/infiniband/$1/ports/1/$2")"
}

lid() { echo $(($(port_file "$1" lid))); }

guid() {
	local text

	read -r text <"/sys/class/infiniband/$1/node_guid"
	echo "0x${text//:/}"
}

# in_state DOWN|INIT|ACTIVE DEVICE...
in_state() {
	local device text

	for device in "${@:2}"; do
		read -r text <"/sys/class/infiniband/$device/ports/1/state" || return
		[[ $text == *" $1" ]] || return
	done
}

# linked DEVICE...: a manager that is running may take a port beyond INIT at any time.
linked() {
	local device

	for device; do
		has_device "$device" && ! in_state DOWN "$device" || return
	done
}

# start_manager DEVICE [LINE...]: OpenSM on that HCA, with those lines in its configuration.
# It never sweeps unless a trap tells it to. Sets manager to its process.
start_manager() {
	local dir=/tmp/sm-$1

	[[ -d /sys/module/ib_umad ]] || modprobe ib_umad
	mkdir -p "$dir"
	printf '%s\n' "guid $(guid "$1")" "log_file /tmp/sm-$1.log" 'force_log_flush TRUE' "dump_files_dir $dir" \
		'transaction_timeout 2000' 'sweep_interval 0' "${@:2}" >"$dir/conf"
	OSM_CACHE_DIR=$dir opensm -F "$dir/conf" &>"$dir/output" &
	manager=$!
	disown
}

# sweeps DEVICE: how often that manager has brought its subnet up.
sweeps() {
	grep -c 'SUBNET UP' "/tmp/sm-$1.log" 2>/dev/null || true
}

has_swept() {
	(($(sweeps "$1") + 0 > ${2:-0}))
}

# manage DEVICE [LINE...]: as start_manager, and waits for all HCAs of its fabric.
manage() {
	local devices=("/sys/class/infiniband/${1%-*}"-*)

	wait_for in_state INIT "${devices[@]##*/}"
	wait_for switches_are_cabled
	start_manager "$@"
	wait_for has_swept "$1"
	wait_for in_state ACTIVE "${devices[@]##*/}"
}

switches_are_cabled() {
	! ternctl switch list | grep -v 'interface - ' | grep -q 'state Down'
}

# subnet ARGUMENT...: a fabric, managed from ib-h1.
subnet() {
	fabric "$@"
	manage ib-h1
}

# single_frames INTERFACE...: a veth with a qdisc carries no merged frames, and so stands for a wire.
single_frames() {
	local interface

	for interface; do
		tc qdisc add dev "$interface" root pfifo limit 10000
	done
}

# manager_is_content DEVICE
manager_is_content() {
	refused grep -E 'ERR [0-9A-F]{4}' "/tmp/sm-$1.log"
}

switch_lid() {
	ternctl switch list "$1" | awk '{ print $9; exit }'
}

# field NAME: the value on the line "NAME:....VALUE" of a diagnostic tool's output.
field() {
	sed -n "s/^$1:\.*//p" | grep .
}

# port_counter LID PORT NAME: asked through the fabric.
port_counter() {
	perfquery -C ib-h1 "$1" "$2" | field "$3"
}

# switch_total NAME: the sum of a counter over every port of every switch.
switch_total() {
	local lid sum=0

	for lid in $(ternctl switch list | awk '!seen[$9]++ { print $9 }'); do
		sum=$((sum + $(perfquery -C ib-h1 -a "$lid" | field "$1")))
	done
	echo $sum
}

# lid_pair FROM TO PROGRAM [OPTION...]: a program that picks its device by -d, and meets by TCP on lo.
lid_pair() {
	pair "${*:3} -d $2" "${*:3} -d $1 127.0.0.1"
}

# ipoib DEVICE NAME: renames that HCA's IPoIB interface.
ipoib() {
	local path

	[[ -d /sys/module/ib_ipoib ]] || consumer ib_ipoib
	path=("/sys/class/infiniband/$1/device/net"/*)
	ip link set dev "${path[0]##*/}" name "$2"
}

# ipoib_wire FROM TO [datagram|connected]: as wire, with those HCAs' interfaces as wa and wb.
ipoib_wire() {
	ipoib "$1" wa
	ipoib "$2" wb
	echo "${3:-datagram}" | tee /sys/class/net/w[ab]/mode >/dev/null
	wire_ends
	wait_for reaches "$B"
}

# no_port_errors ARG...: in the whole subnet, by ibqueryerrors with these arguments.
no_port_errors() {
	ibqueryerrors -C ib-h1 "$@" | tee /tmp/errors
	grep -q ' 0 bad nodes found' /tmp/errors || fail 'some ports have errors'
}

# Linux queries the SA one second after a port gets its LID. If the first sweep takes longer than that,
# a port that is not yet active rightly discards the query.
clear_early_discards() {
	no_port_errors --clear-errors --suppress PortXmitWait,PortXmitDiscards
}

# slow_cable INTERFACE RATE: in one direction. The queue is too long to drop.
slow_cable() {
	tc qdisc add dev "$1" root tbf rate "$2" burst 70000 limit 4000000
}

listens() {
	[[ $(ss -Hltn "sport = $1") ]]
}

# stream FROM TO PORT [OPTION...]: endless WRITEs in the background. Sets streamer to its process.
stream() {
	# shellcheck disable=SC2207 # an option and its value
	local command=(ib_write_bw -F --run_infinitely -D 1000 -s 262144 -t 8 $(unless_given -u 21 "$@") -p "${@:3}")

	"${command[@]}" -d "$2" &>"/tmp/sink-$3.log" &
	disown
	wait_for listens "$3"
	# It polls, and would keep the softirqs from the CPU.
	nice -n 19 "${command[@]}" -d "$1" 127.0.0.1 &>"/tmp/stream-$3.log" &
	streamer=$!
	disown
}

# loose_ends COUNT: cables from c1, c2... to d1, d2..., whose far ends a test drives by hand. The HCA ib-h1
# is on the first, and the switch s on the next two.
loose_ends() {
	local n

	for ((n = 1; n <= $1; n++)); do
		ip link add name "c$n" mtu 9000 up type veth peer name "d$n" mtu 9000
		ip link set dev "d$n" up
		wait_for operational "c$n"
		wait_for operational "d$n"
	done
	TERN_DRIVER=tern-ib link ib-h1 c1
	ternctl switch add s c2 - c3
	defer ternctl switch del s
}
