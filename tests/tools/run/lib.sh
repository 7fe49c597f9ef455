# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the tests of tern-run share. They run on the host.

# exits STATUS COMMAND...
exits() {
	local status=0

	"${@:2}" || status=$?
	expect "status of ${*:2}" "$status" -eq "$1"
}

# says FILE TEXT
says() {
	grep -qF -- "$2" "$1" || fail "'$2' is not in $1: $(<"$1")"
}

# restricted SYSTEM_CALL... -- COMMAND...: those calls fail with EPERM, as in a strict container.
restricted() {
	python3 "$TOP/tests/tools/run/restricted.py" "$@"
}

# processes_of FOLDER: prints the processes whose working directory is in a run's folder. Those are its
# cluster, relays and kernels, and a user-mode kernel's helpers.
processes_of() {
	find /proc/[0-9]*/cwd -maxdepth 0 -lname "$1/*" -printf '%h\n' 2>/dev/null || true
}

# folder_of PID: prints the folder of the run that this tern-run leads.
folder_of() {
	tr '\0' '\n' <"/proc/$1/cmdline" | sed -n '3s|/[^/]*/sockets/host1$||p'
}

# is_gone FOLDER
is_gone() {
	[[ ! -e $1 && -z $(processes_of "$1") ]]
}
