# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the host-side scripts share: the cache, progress reports and the host's packages.

set -euo pipefail
shopt -s inherit_errexit

# shellcheck disable=SC2034 # for the scripts that source this
TOP=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
CACHE=${XDG_CACHE_HOME:-${HOME-}/.cache}/tern
PATH=$PATH:/usr/sbin:/sbin

# The kernel's build system must not inherit the variables of our own make.
unset MAKEFLAGS MFLAGS MAKELEVEL

say() {
	echo "${SPEAKER:-tern}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# digest: a short hash of standard input, for cache keys.
digest() {
	sha256sum | cut -c1-12
}

# entries FILE...: their lines, without comments and blank lines.
entries() {
	sed -e '/^#/d' -e '/^$/d' "$@"
}

# locked NAME COMMAND...: one process at a time for each NAME.
locked() {
	mkdir -p "$CACHE/locks"
	(
		flock -n 9 || { say "waiting for another run to finish $1"; flock 9; }
		"${@:2}" 9>&-
	) 9>"$CACHE/locks/$1"
}

# cached NAME MAKER [ARG...]: prints the cache folder NAME. If that is missing or
# half made, MAKER first fills it, as its working directory.
cached() {
	[[ -e $CACHE/$1/.done ]] || locked "$1" fill "$CACHE/$1" "${@:2}" >&2
	echo "$CACHE/$1"
}

fill() {
	[[ ! -e $1/.done ]] || return 0
	rm -rf "$1"
	mkdir -p "$1"
	cd "$1"
	"${@:2}"
	touch "$1/.done"
}

# progress WHAT LOG COMMAND...: runs a long step into LOG, with signs of life.
progress() {
	local what=$1 log=$2 start=$SECONDS next=30 pid

	say "$what"
	"${@:3}" >"$log" 2>&1 &
	pid=$!
	while kill -0 $pid 2>/dev/null; do
		sleep 0.2
		((SECONDS - start >= next)) || continue
		say "  $next s: $(tail -n1 "$log" | tr -s ' ' | cut -c1-70)"
		next=$((next + 30))
	done
	wait $pid || { tail -n30 "$log" >&2; die "failed while $what; see $(realpath "$log")"; }
}

# need PACKAGE...: installs the build tools that the host lacks.
need() {
	local have package missing=()

	have=$(dpkg-query -Wf '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
	for package; do
		grep -qxF "installed $package" <<<"$have" || missing+=("$package")
	done
	((${#missing[@]} == 0)) || locked host-packages install_on_host "${missing[@]}"
}

install_on_host() {
	local root=(env DEBIAN_FRONTEND=noninteractive)

	if ((EUID)); then
		say "asking sudo, to install $*"
		sudo -v || die "install these as root and try again: $*"
		root=(sudo "${root[@]}")
	fi
	progress "updating the host's package lists" "$CACHE/host.log" "${root[@]}" apt-get update
	progress "installing on the host: $*" "$CACHE/host.log" "${root[@]}" \
		apt-get -y -o DPkg::Lock::Timeout=300 --no-install-recommends install "$@"
}
