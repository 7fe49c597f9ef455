# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=dash disable=SC2154 # the settings come from tools/run/machine.sh
# InfiniBand: a switch with a port for each host, and OpenSM on host1. Each host adds IPoIB, in guest/host.

is_cabled() {
	[ "$(within switch /first/ternctl switch list | grep -c 'state Init')" -ge "$hosts" ]
}

make_fabric() {
	modprobe -a ib_umad ib_ipoib
	[ "$kernel" = 1 ] || return 0
	# shellcheck disable=SC2046 # a list of names
	within switch /first/ternctl switch add switch $(seq "$hosts" | sed s/^/port1-/)
	# OpenSM's first sweep then finds the whole subnet.
	await "the cables' links" is_cabled
	mkdir /run/opensm
	# A busy machine may take far longer to answer than a card.
	OSM_CACHE_DIR=/run/opensm OSM_TMP_DIR=/run/opensm /usr/sbin/opensm --timeout 2000 --log_file /dev/null \
		</dev/null >/dev/null 2>&1 &
}
