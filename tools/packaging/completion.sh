# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# bash's completion of ternctl, tern-fabric and tern-provider.

_tern_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$*" -- "${COMP_WORDS[COMP_CWORD]}")
}

_tern_interfaces() {
	ls /sys/class/net
}

# Asking would load the module.
_tern_nodes() {
	[[ ! -d /sys/module/tern_ib ]] || ternctl "$1" list 2>/dev/null | cut -d' ' -f1 | grep -x '[[:alnum:]_.-]*'
}

_ternctl() {
	local word words=()

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -?* ]] || words+=("$word")
	done
	[[ ${COMP_WORDS[COMP_CWORD]} != -* ]] || words=(option)

	case ${#words[@]}/${words[*]} in
	0/) _tern_offer top doctor why switch router route capture ;;
	1/option) _tern_offer --help --json ;;
	1/switch | 1/router) _tern_offer add del list plug unplug ;;
	1/why) _tern_offer code clear ;;
	1/route) _tern_offer add del list ;;
	1/doctor) _tern_offer "$(compgen -A hostname)" ;;
	2/doctor*) _tern_offer gid ;;
	2/capture*) compopt -o default ;;
	'2/route '*) _tern_offer "$(_tern_nodes router)" ;;
	'4/route add '*) _tern_offer port ;;
	'6/route add '*) _tern_offer lid ;;
	*'/route '* | '2/'*' add') ;;
	2/switch* | 2/router*) _tern_offer "$(_tern_nodes "${words[0]}")" ;;
	1/capture | *' add '* | '4/'*' plug '*) _tern_offer "$(_tern_interfaces)" ;;
	esac
}

_tern_fabric() {
	case ${COMP_WORDS[COMP_CWORD - 1]} in
	up) _tern_offer pair star fat-tree ;;
	--name | --mtu) ;;
	*) _tern_offer up down --name --mtu --help ;;
	esac
}

_tern_provider() {
	((COMP_CWORD > 1)) || _tern_offer on off --help
}

complete -F _ternctl ternctl
complete -F _tern_fabric tern-fabric
complete -F _tern_provider tern-provider
