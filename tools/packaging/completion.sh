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

# _tern_inject WORD...: those after "inject".
_tern_inject() {
	local requests='request send write read atomic flush bind invalidate fast-reg recv' help

	[[ ${1-} != add ]] || shift
	case $#/${*: -1} in
	0/*)
		_tern_offer add list del clear port-up revive fail rnr drop delay repeat damage strict qp-fatal \
			cq-error srq-error srq-limit port-down device-fatal {gid,lid,pkey,sm}-change reregister ;;
	1/fail)
		help=$(ternctl inject --help | sed -n 's/^VERB: //p')
		_tern_offer "$requests ${help//,/}" ;;
	1/list | 1/clear | 1/delay) ;;
	1/port-up | 1/revive) _tern_offer dev ;;
	*/dev) _tern_offer "$(ls /sys/class/infiniband 2>/dev/null)" ;;
	*/on) _tern_offer "$requests" ;;
	*/to) _tern_offer reset init rtr rts sqd err ;;
	*/type) _tern_offer rc uc ud xrc-send xrc-recv raw srd gsi smi ;;
	*/per) _tern_offer qp process ;;
	*/kernel) _tern_offer any nvme_rdma nvmet_rdma rpcrdma ib_ipoib ib_iser ib_isert ib_srp ib_srpt ;;
	*/comm) mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}") ;;
	*/qp | */nth-qp | */pid | */nth | */after | */every | */probability | */seed | */count | */for) ;;
	*)
		if [[ $1 == del ]]; then
			_tern_offer "$(ternctl inject list 2>/dev/null | cut -d: -f1)"
		elif [[ $#/$1 == 2/fail && " $requests " == *" ${2%%,*} "* ]]; then
			help=$(ternctl inject --help | sed -n 's/^STATUS: //p')
			_tern_offer "${help//,/}"
		elif [[ $#/$1 == 2/fail ]]; then
			_tern_offer ENOMEM EINVAL EIO EAGAIN EBUSY EPERM ETIMEDOUT EOPNOTSUPP
		else
			_tern_offer dev qp nth-qp type pid comm kernel on to nth after every probability seed count for per
		fi ;;
	esac
}

_ternctl() {
	local word words=()

	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -?* ]] || words+=("$word")
	done
	[[ ${COMP_WORDS[COMP_CWORD]} != -* ]] || words=(option)

	case ${#words[@]}/${words[*]} in
	0/) _tern_offer top doctor why inject switch router route capture ;;
	1/option) _tern_offer --help --json ;;
	[1-9]/inject* | [1-9][0-9]/inject*) _tern_inject "${words[@]:1}" ;;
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
