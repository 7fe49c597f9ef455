# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# tern-run's command line. Each of its processes reads the options anew.

MOST_HOSTS=16

usage() {
	cat <<-END
		Usage: tern-run [OPTION...] COMMAND [ARG...]
		Runs COMMAND in this folder, with your files and environment, beside ready RDMA devices.
		It needs no root and no module. \$RDMA_DEVICE, \$RDMA_ADDRESS and \$RDMA_GID_INDEX are set.

		  --link TYPE       roce (the default), iwarp, srd, or ib with a switch and OpenSM
		  --provider P      tern (the default), or rdma-core's stock one
		  --param M.P=V     set a module's parameter, such as tern_roce.bursts=N
		  --inject RULE     add a rule of "ternctl inject", such as 'fail write rem_access_err nth 3';
		                    with "host2: " before it, only for that host
		  --strict          do what a card may and Tern usually does not, such as reading buffers late

		  --hosts N         host1 to hostN on one switch, as namespaces. COMMAND runs on host1,
		                    "tern-on HOST|all COMMAND" on others, and mpirun on all
		  --kernels         give each host a kernel of its own
		  --loss PERCENT    of the packets between hosts, such as 0.5%
		  --delay TIME      one way, such as 200us or 5ms
		  --rate RATE       toward each host, such as 100mbit
		  --mtu BYTES       of the Ethernet (9000)
		  --capture FILE    save the packets between hosts, for Wireshark

		  --root DIR        use DIR as the root file system; changes to it are thrown away
		  --share DIR       with --root, keep this folder of yours too
		  --memory SIZE     of each kernel (2G)
		  --cpus N          of each kernel (as many as here, from 2 to 8)
		  --engine E        auto (the default), uml, kvm or tcg
		  --logs DIR        keep the kernels' logs
		  --prepare         build what these options need, and run nothing

		The exit status is COMMAND's, or 125 if tern-run fails or a kernel reports a fault.
	END
	exit "$1"
}

refuse() {
	echo "tern-run: $*" >&2
	exit 125
}

# check_word OPTION VALUE PATTERN DESCRIPTION
check_word() {
	[[ $2 =~ ^($3)$ ]] || refuse "$1 takes $4, not ${2@Q}"
}

# check_number OPTION VALUE LEAST MOST
check_number() {
	[[ $2 =~ ^[1-9][0-9]{0,5}$ ]] && (($2 >= $3 && $2 <= $4)) && return
	refuse "$1 takes a number from $3 to $4, not ${2@Q}"
}

# resolve VARIABLE PATH: sets the variable to the absolute path, with no links. It may end in a newline.
resolve() {
	IFS= read -rd '' "$1" < <(realpath -zm -- "$2") || refuse "cannot find ${2@Q}"
}

# resolve_folder VARIABLE OPTION PATH
resolve_folder() {
	[[ -d $3 ]] || refuse "$2 takes a folder, and ${3@Q} is not one"
	resolve "$1" "$3"
}

# set_option OPTION VALUE
set_option() {
	local number='[0-9]{1,6}([.][0-9]{1,6})?' positive='([1-9][0-9]{0,6}([.][0-9]{1,6})?|0[.]0*[1-9][0-9]*)' path

	case $1 in
	--link) check_word "$@" 'roce|iwarp|ib|srd' 'roce, iwarp, ib or srd'; link=$2 ;;
	--provider) check_word "$@" 'tern|stock' 'tern or stock'; provider=$2 ;;
	--param) check_word "$@" '[a-z0-9_]+[.][a-z0-9_]+=[[:graph:]]+' MODULE.NAME=VALUE; parameters+=("$2") ;;
	--inject) check_word "$@" '[[:space:]]*[[:alpha:]].*' 'a rule of ternctl inject'; rules+=("${2#"${2%%[[:alpha:]]*}"}") ;;
	--hosts) check_number "$@" 1 $MOST_HOSTS; hosts=$2 ;;
	--loss) check_word "$@" '(100|[0-9]{1,2}([.][0-9]{1,6})?)%?' 'a percentage, such as 0.5%'; loss=${2%\%}% ;;
	--delay) check_word "$@" "$number(us|ms|s)" 'a time in us, ms or s, such as 5ms'; delay=$2 ;;
	--rate) check_word "$1" "${2,,}" "${positive}[kmg]bit" 'a rate above 0 in kbit, mbit or gbit'; rate=${2,,} ;;
	--mtu) check_number "$@" 1280 9216; mtu=$2 ;;
	--capture) check_word "$@" '.+' 'the name of a file'; resolve capture "$2" ;;
	--root) resolve_folder root "$@" ;;
	--share) resolve_folder path "$@"; shares+=("$path") ;;
	--memory) check_word "$1" "${2^^}" '[1-9][0-9]{0,2}G|(25[6-9]|2[6-9][0-9]|[3-9][0-9]{2}|[1-9][0-9]{3,5})M' \
		'a size from 256M, such as 4G'; memory=${2^^} ;;
	--cpus) check_number "$@" 1 32; cpus=$2 ;;
	--engine) check_word "$@" 'auto|uml|kvm|tcg' 'auto, uml, kvm or tcg'; engine=$2 ;;
	--logs) check_word "$@" '.+' 'the name of a folder'; resolve logs "$2" ;;
	*) refuse "there is no option $1; see tern-run --help" ;;
	esac
}

# parse_options WORD...: sets a variable for each option, and the array command.
parse_options() {
	local rule

	link=roce provider=tern parameters=() hosts=1 kernel_each='' loss='' delay='' rate='' mtu=9000 capture=''
	root='' shares=() memory=2G cpus='' engine=auto logs='' prepare='' rules=()

	while [[ ${1-} == -* ]]; do
		case $1 in
		--) shift; break ;;
		-h | --help) usage 0 ;;
		--kernels) kernel_each=yes ;;
		--prepare) prepare=yes ;;
		--strict) rules+=(strict) ;;
		--kernels=* | --prepare=* | --strict=*) refuse "${1%%=*} takes no value" ;;
		--*=*) set_option "${1%%=*}" "${1#*=}" ;;
		*) set_option "$1" "${2-}"; shift ;;
		esac
		shift
	done
	command=("$@")

	for rule in "${rules[@]}"; do
		[[ $rule != host*:* ]] || { rule=${rule%%:*}; check_number "the host of --inject" "${rule#host}" 1 "$hosts"; }
	done
	[[ $root != / ]] || root=''
	((hosts > 1)) || [[ -z $loss$delay$rate$capture ]] ||
		refuse "--loss, --delay, --rate and --capture act between hosts, so they need --hosts 2 or more"
}
