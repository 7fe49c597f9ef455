# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Runs the commands of a page in Documentation/users/guides, as they stand.

guide_folder=/tmp

# guide NAME: picks the page. tests/applications/guides/NAME.sh must name each of its sections that has commands.
guide() {
	local section

	tern_only
	page=$TOP/Documentation/users/guides/$1.md
	while read -r section; do
		[[ $section == Variables ]] || grep -qF "$section" "$TOP/tests/applications/guides/$1.sh" ||
			fail "no test follows '$section'"
	done < <(awk '/^## / { section = substr($0, 4) } /^    / && !seen[section]++ { print section }' "$page")
}

# commands SECTION: its indented blocks.
commands() {
	awk -v heading="## $1" '
		/^#/ { inside = $0 == heading }
		inside && sub(/^    /, "") { print; found = 1 }
		END { exit !found }' "$page" || fail "$page has no commands under '$1'"
}

# follow SECTION [VARIABLE=VALUE...]: runs it in a new shell, after the page's variables and these.
# It runs in $guide_folder, and what it prints stays in guide.log there. $within may name a command to run it under.
follow() {
	local script setting

	script=$(commands Variables)
	for setting in "${@:2}"; do
		[[ $'\n'$script == *$'\n'"${setting%%=*}="* ]] || fail "$page has no variable ${setting%%=*}"
		script+=$'\n'$setting
	done
	script+=$'\n'$(commands "$1")
	echo "+ $*"
	${within-} env -C "$guide_folder" bash -eu -o pipefail -c "$script" &>"$guide_folder/guide.log" ||
		fail "$1: $(<"$guide_folder/guide.log")"
}

# printed TEXT: by the section last followed.
printed() {
	grep -qF "$1" "$guide_folder/guide.log" || fail "'$1' is not in: $(<"$guide_folder/guide.log")"
}

# second_host: a host called second at $B, which is a set of namespaces that the ssh in this folder
# enters. Its wb is joined to wa at $A.
second_host() {
	ip netns add second
	ip link add name wa up type veth peer name wb netns second
	ip address add "$A/24" dev wa
	printf '%s\n' "address add $B/24 dev wb" 'link set dev wb up' 'link set dev lo up' | ip -n second -batch -
	set_value /etc/hosts "$(</etc/hosts)"$'\n'"$B second"
	PATH=$TOP/tests/applications/guides:$PATH
	wait_for reaches "$B"
}
