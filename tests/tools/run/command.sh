# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2016 # the shells inside expand these
# What passes between the caller of tern-run and the command.
# on the host
# long run: terminal signals_* closed_* background_* faults_* statuses

. "$TOP/tests/tools/run/lib.sh"

AWKWARD=$'a b,c:d=e\t"f\' $g `h` \\ * %s \xff\n'

test_words_streams_and_files() {
	mkdir -- "-$AWKWARD"
	cd -- "./-$AWKWARD" || exit
	head -c 1000000 /dev/urandom >input
	umask 027
	exits 42 env "odd name=$AWKWARD" SHLVL=7 TMOUT=0.1 LC_ALL=C.UTF-8 tern-run --logs "$AWKWARD" sh -c '
		cat
		printf "%s\0" "$@" >&2
		cp /proc/$$/environ environment
		pwd >folder
		stat -c %u folder >owner
		exit 42' sh "$AWKWARD" '' --help <input >output 2>errors

	cmp input output
	test -e "$AWKWARD/host1.log"
	printf '%s\0' "$AWKWARD" '' --help | cmp - errors
	pwd | cmp - folder
	expect 'owner and mode' "$(stat -c '%u %g %a' folder)" = "$(id -u) $(id -g) 640"
	expect 'owner, seen from inside' "$(<owner)" -eq 0
	python3 - "$AWKWARD" <<-'END'
		import os, sys
		got = dict(entry.split(b"=", 1) for entry in open("environment", "rb").read().split(b"\0")[:-1])
		assert got[b"odd name"] == os.fsencode(sys.argv[1]) and got[b"SHLVL"] == b"7", got
		assert (got[b"RDMA_DEVICE"], got[b"RDMA_ADDRESS"]) == (b"tern0", b"198.18.0.1"), got
		assert os.environb[b"HOME"] == got[b"HOME"], got
	END
}

test_statuses() {
	echo text >unrunnable
	exits 127 tern-run no-such-program 2>errors
	says errors 'tern-run: no-such-program: No such file'
	exits 126 env --ignore-signal=CHLD tern-run ./unrunnable
	python3 -c 'import subprocess; assert subprocess.call(["tern-run", "sh", "-c", "kill -SEGV $$"]) == -11'
}

test_bad_options() {
	local words

	for words in '' '--link foo true' '--hosts 0 true' '--hosts 17 true' '--hosts' '--loss 1 true' '--frob true' \
		'--hosts 2 --loss 101 true' '--hosts 2 --delay 5 true' '--hosts 2 --rate 0mbit true' '--kernels=1 true' \
		'--memory 255M true' '--hosts 2 --rate 0.15.5mbit true' \
		'--root nowhere true' '--param bursts true' '--hosts 2 --capture no/folder true'; do
		# shellcheck disable=SC2086 # a list of words
		exits 125 tern-run $words >output 2>errors
		[[ -s errors && ! -s output ]] || fail "no complaint about '$words'"
	done
	tern-run --help | grep -q '^Usage'
}

# The command's output is not being read, and its input is full.
test_signals_pass_a_blocked_stream() {
	local signal

	mkfifo unread
	exec 5<>unread
	for signal in INT TERM HUP USR1; do
		rm -f ready caught
		env --default-signal tern-run bash -c 'trap "echo $0 >caught; exit 9" $0; yes & : >ready; wait' $signal \
			</dev/zero >unread &
		wait_for test -e ready
		kill -$signal $!
		wait_for test -s caught
		timeout 100 cat unread >/dev/null &
		exits 9 wait %env
		kill $!
		wait
		expect 'caught' "$(<caught)" = $signal
	done
}

test_killed_leaves_nothing() {
	local folder

	tern-run --hosts 2 --kernels sh -c 'tern-on host2 sleep 1000 & : >ready; wait' &
	wait_for test -e ready
	folder=$(folder_of $!)
	expect 'processes of the run' "$(processes_of "$folder" | wc -l)" -ge 5
	expect name "$(</proc/$!/comm)" = tern-run
	kill -KILL $!
	exits 137 wait $!
	wait_for is_gone "$folder"
}

test_closed_output_and_input() {
	tern-run yes | head -n1 >output
	expect 'status of the writer' "${PIPESTATUS[0]}" -eq 141
	tern-run sh -c 'cat; for i in $(seq 100); do echo out; echo error >&2; done' <&- >output 2>&1
	expect 'lines that kept their order' "$(uniq output | wc -l)" -eq 200
	exits 125 tern-run echo text >/dev/full
}

test_background_processes_are_ended() {
	local folder

	tern-run python3 -c 'if True:
		import mmap, os, time
		with open("mapped", "w+b") as file:
			file.truncate(4)
			memory = mmap.mmap(file.fileno(), 4)
		if not os.fork():
			memory[:] = b"kept"
			open("ready", "w").close()
			time.sleep(1000)
		while not os.path.exists("go"):
			time.sleep(0.1)' &
	wait_for test -e ready
	folder=$(folder_of $!)
	: >go
	wait $!
	is_gone "$folder" || fail "left behind: $(processes_of "$folder")"
	expect 'the mapped file' "$(<mapped)" = kept
}

test_terminal() {
	python3 "$TOP/tests/tools/run/terminal.py"
}

test_a_warning_fails_the_run() {
	exits 125 tern-run --logs logs sh -c 'echo "<4>WARNING: made up" >/dev/kmsg' 2>errors
	says errors 'the kernel of host1 reported a fault'
	says errors 'WARNING: made up'
	says logs/host1.log 'WARNING: made up'
}

test_faults_that_stop_a_kernel() {
	exits 125 tern-run sh -c 'echo c >/proc/sysrq-trigger' 2>errors
	says errors 'Kernel panic'
	exits 125 tern-run --hosts 2 --kernels sh -c 'tern-on host2 sh -c "echo c >/proc/sysrq-trigger"; true' 2>errors
	says errors 'the kernel of host2 reported a fault'
	exits 125 tern-run --memory 256M python3 -c '[b"x" * (1 << 20) for _ in range(1000)]' 2>errors
	says errors 'give it more with --memory'
}
