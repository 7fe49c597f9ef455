# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The commands that make fabrics, and what they say to mistakes.
# kernels in the long run: every
# without checkers

. "$TOP/tests/protocols/ib/lib.sh"

# says TEXT COMMAND...: it fails, with that.
says() {
	refused "${@:2}" 2>/tmp/why
	grep -qF "$1" /tmp/why || fail "'${*:2}' said: $(</tmp/why)"
}

test_a_fabric_comes_and_goes() {
	local before

	tern_only
	before=$(ls /sys/class/net)
	subnet star 2
	says 'is up already' tern-fabric up pair
	delivers ib-h2 80000 lid_pair ib-h1 ib-h2 ibv_rc_pingpong -c -n 20
	tern-fabric down
	expect 'what is left' "$(ternctl switch list; ls /sys/class/net; ls /sys/class/infiniband)" = "$before"

	# What was in its way is not its to remove.
	ip link add name ib-h2 type bridge
	says 'undoing it' tern-fabric up star
	expect 'what is left' "$(ls /sys/class/net)" = "$(printf '%s\n' "$before" ib-h2 | sort)"
	says 'from 1 to 254' tern-fabric up star 0
}

test_mistakes_get_an_answer() {
	tern_only
	unload_driver
	wire
	ternctl switch add s wa - -
	defer ternctl switch del s
	expect ports "$(ternctl switch list s | cut -d' ' -f1-5 | xargs)" = \
		's port 1 interface wa s port 2 interface - s port 3 interface -'

	says 'has that name already' ternctl router add s wb
	says "another InfiniBand port's cable" ternctl switch add t wb wa
	says "another InfiniBand port's cable" ternctl switch add t wb wb
	says 'not an Ethernet interface' ternctl switch add t lo
	says "no interface 'x'" ternctl switch add t x
	says 'needs an interface' ternctl switch add t -
	says 'no such port' ternctl switch plug s 4 wb
	says 'of the other type' ternctl router del s
	says 'no switch or router' ternctl switch del t
	says "no router 's'" ternctl route list s
	says 'only a router' ternctl route add s fec0::/64 port 1 lid 1
	says 'only root' setpriv --reuid 65534 "$(cp "$(type -P ternctl)" /tmp && echo /tmp/ternctl)" switch del s
	refused rdma link add h type tern-ib netdev wa
	expect 'what was made' "$(ternctl switch list | wc -l)" -eq 3
}

test_routes_are_kept_longest_first() {
	local n

	tern_only
	wire
	# shellcheck disable=SC2046 # the most ports
	ternctl router add r wa wb $(printf -- '- %.0s' {1..252})
	defer ternctl router del r
	expect ports "$(ternctl router list | wc -l)" -eq 254

	ternctl route add r fec0:0:0:1::5/64 port 1 lid 1
	ternctl route add r fec0:0:0:1::5 lid 0x10 port 2
	ternctl route add r ::/0 port 3 lid 3
	ternctl route add r fec0:0:0:1::/64 port 4 lid 4
	expect routes "$(ternctl route list | xargs)" = \
		'r fec0:0:0:1::5/128 port 2 lid 16 r fec0:0:0:1::/64 port 4 lid 4 r ::/0 port 3 lid 3'
	for n in fec0:0:0:1::5 ::/0; do
		ternctl route del r $n
		says 'no such route' ternctl route del r $n
	done
	says 'a LID must be' ternctl route add r ::/0 port 1 lid 0xc000
	says 'like an IPv6 address' ternctl route add r 10.0.0.1 port 1 lid 1
	expect routes "$(ternctl route list r | wc -l)" -eq 1
}
