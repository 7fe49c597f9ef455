# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The comparison between two hosts, which are the two ends of this guest's wire.
# long run: compares* interrupt* says*
# The NVMe-oF row closes a port that listens, which can trip lockdep in nvmet on any adapter.
# on a stock kernel: compares*

two_hosts() {
	wire
	unload_driver
	mkdir /tmp/bin
	cp "$TOP"/tests/tools/bench/{ssh,sudo} /tmp/bin
	PATH=/tmp/bin:$PATH
	bench=("$TOP/tools/bench/run" --rounds 1 --seconds 0.05 --out /tmp/out
	       --tcp-ping "$TOP/build/tests/bench/tcp-ping")
}

# All that a run changes on a host.
state() {
	cut -d' ' -f1 /proc/modules | sort
	shopt -s nullglob
	printf '%s\n' /sys/class/{infiniband,nvme,block}/* /sys/kernel/config/nvmet/*/* /{tmp,dev/shm}/tern-bench.*
	grep -s '' /sys/module/tern_roce/parameters/bursts || true
	grep -shE '^(ib_.*_(bw|lat)|iperf3|tcp-ping|fio|python3)$' /proc/[0-9]*/comm || true
}

# reports LINE FIGURES: that line of the table begins with so many figures above zero.
reports() {
	grep -qE "^$1( +[0.]*[1-9][0-9.,]*){$2} " /tmp/table || fail "no figures for '$1' in: $(</tmp/table)"
}

test_compares_and_leaves_no_trace() {
	local before

	two_hosts
	before=$(state)
	"${bench[@]}" --hosts root@one:wa admin@two:wb --rows latency nvme-read >/tmp/table
	reports '64 B latency, median, µs' 5
	reports 'NVMe-oF 128 KiB reads, MB/s' 5
	grep -q 'come from two hosts' /tmp/table
	grep -q 'come from two hosts, across wa and wb' /tmp/out/chart.svg
	expect samples "$(grep -c '"failure": ""' /tmp/out/results.json)" -eq 6
	diff <(echo "$before") <(state)
}

test_interrupt_leaves_no_trace() {
	local before job status=0

	two_hosts
	modprobe tern_roce
	before=$(state)
	# With a process group of its own, the job gets the signal as it would from a terminal.
	set -m
	"${bench[@]}" --hosts root@one:wa root@two:wb --rows write --peers no-bursts --rounds 1000 &
	job=$!
	set +m
	wait_for has_device bench1
	kill -INT -- -$job
	wait $job || status=$?
	expect status $status -eq 130
	diff <(echo "$before") <(state)
}

test_lost_connection_leaves_no_trace() {
	echo old >/tmp/setting
	printf '%s\n' '[1, "adjust", "/tmp/setting", "new"]' '[2, "read", "/tmp/setting"]' |
		python3 "$TOP/tools/bench/benchmark/machine.py" >/tmp/answers
	grep -q '"result": "new"' /tmp/answers
	expect setting "$(</tmp/setting)" = old
}

# complains 'CLIENT SERVER' TEXT...
complains() {
	local text

	# shellcheck disable=SC2086 # two words
	refused "${bench[@]}" --hosts $1 --rows nvme-read --peers tern 2>/tmp/errors
	for text in "${@:2}"; do
		grep -qF "$text" /tmp/errors || fail "no '$text' in: $(</tmp/errors)"
	done
	refused test -e /tmp/out
}

test_says_what_is_missing() {
	two_hosts
	complains 'nowhere:wa root@two:wb' 'nowhere: ssh failed'
	complains 'root@one:lo root@two:wb' "root@one: the route to $B does not go through lo"
	link da wa "$A"
	ip -4 address flush dev wb
	complains 'bare:wc visitor@two:wb' 'bare: fio is missing: install fio' \
		'bare: there is no interface wc' 'bare: the module nvme-rdma is missing' \
		'visitor@two: root is needed' 'visitor@two: wb has no IPv4 address' 'UDP port 4791 is in use'
}
