# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Valkey over RDMA: clients on host1, and on host2 a server that has no TCP port. Debian builds Valkey
# without RDMA, so the tests build its source package. The clients have RDMA from version 9 on.
# on the host
# long run
# time limit: 1500 s

. "$TOP/tests/applications/trees.sh"
. "$TOP/tests/applications/hosts.sh"

test_roce() { with_valkey -- store_values; }
test_roce_with_loss() { with_valkey --loss 1% -- rises_on host1 resent_pkts 1 store_values; }
test_roce_with_the_stock_provider() { with_valkey --provider stock -- store_values; }
test_iwarp() { with_valkey --link iwarp -- store_values; }

# with_valkey [OPTION...] -- FUNCTION [ARG...]
with_valkey() {
	local root built

	root=$(debian_tree valkey libc6-dev librdmacm-dev)
	built=$(from_source "$root" valkey/sid build_valkey)
	PATH=$built:$PATH on_hosts "$root" --hosts 2 --share "$built" "$@"
}

build_valkey() {
	local programs=(valkey-server valkey-cli valkey-benchmark)

	make -C src -j"$(nproc)" CC="$CC" BUILD_RDMA=yes BUILD_LUA=no MALLOC=libc USE_SYSTEMD=no \
		OPTIMIZATION=-O1 DEBUG= "${programs[@]}"
	cp "${programs[@]/#/src/}" "$1"
}

store_values() {
	local server

	cd /tmp || exit
	tern-on host2 valkey-server --port 0 --rdma-bind host2-rdma --rdma-port 6379 --protected-mode no \
		--save '' &>valkey.log &
	server=$!
	wait_for grep -q 'Ready to accept connections rdma' valkey.log

	# Each side offers the other a buffer of 1 MiB, and offers it again once it is used up.
	keeps_value 1
	keeps_value $((8 << 20))

	# Valkey signals one WRITE in 1,024, in a send queue of that length. Each client goes round it twice.
	rises_on host2 rx_write_requests 8400 increment 8400 -c 4
	increment 16000 -c 4 -P 16
	expect 'the counter' "$(cli get counter:__rand_int__)" -eq 24400

	# The server forks to save, while its connections' buffers are registered.
	cli bgsave
	wait_for grep -q 'Background saving terminated with success' valkey.log
	keeps_value 100000

	expect 'failed sends' $(($(host_counter host1 req_cqe_error) + $(host_counter host2 req_cqe_error))) -eq 0
	cli shutdown nosave
	wait $server
}

cli() {
	valkey-cli --rdma -h host2-rdma -e --raw "$@"
}

# keeps_value BYTES
keeps_value() {
	head -c "$1" /dev/urandom >written
	rises_on host2 rcvd_bytes "$1" cli -x set value <written
	rises_on host1 rcvd_bytes "$1" cli -D '' get value >got
	cmp written got
}

# increment TIMES [OPTION...]
increment() {
	valkey-benchmark --rdma -h host2-rdma -t incr -n "$1" --csv "${@:2}"
}
