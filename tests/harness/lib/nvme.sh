# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The kernel's NVMe-oF target and host.

NVMET=/sys/kernel/config/nvmet
NQN=nqn.2014-08.org.example:tern
NVME_SUBSYSTEM=$NVMET/subsystems/$NQN NVME_PORT=$NVMET/ports/1

# nvme_serve ADDRESS [rdma|tcp]: offers a 256 MiB RAM disk.
nvme_serve() {
	local subsystem=$NVME_SUBSYSTEM

	modprobe "nvmet-${2:-rdma}"
	ram_disk
	mkdir $subsystem{,/namespaces/1}
	defer rmdir $subsystem{/namespaces/1,}

	echo 1 >$subsystem/attr_allow_any_host
	echo /dev/ram0 >$subsystem/namespaces/1/device_path
	echo 1 >$subsystem/namespaces/1/enable
	nvme_listen $NVME_PORT "$@"
}

# nvme_listen PORT_FOLDER ADDRESS [rdma|tcp]: adds a port to the target that nvme_serve made.
nvme_listen() {
	local port=$1 family=ipv4

	[[ $2 != *:* ]] || family=ipv6
	mkdir "$port"
	defer rmdir "$port"

	echo $family >"$port/addr_adrfam"
	echo "$2" >"$port/addr_traddr"
	echo "${3:-rdma}" >"$port/addr_trtype"
	echo 4420 >"$port/addr_trsvcid"
	ln -s $NVME_SUBSYSTEM "$port/subsystems"
	defer rm "$port/subsystems/$NQN"
	# If a port is closed while it listens, nvmet takes its configuration lock and rdma_cm's handler
	# lock in both orders, on any adapter. Removing the device first ends the listening.
	defer remove_links
}

# nvme_reopen: makes the target listen again. nvmet's listener is destroyed with its device, and does not
# come back by itself.
nvme_reopen() {
	rm $NVME_PORT/subsystems/$NQN
	ln -s $NVME_SUBSYSTEM $NVME_PORT/subsystems
}

# nvme_connect FROM TO [rdma|tcp]
nvme_connect() {
	modprobe "nvme-${3:-rdma}"
	defer nvme_disconnect
	nvme connect -t "${3:-rdma}" -w "$1" -a "$2" -s 4420 -n $NQN >/dev/null
	wait_for nvme_disk >/dev/null
}

nvme_disconnect() {
	nvme disconnect -n $NQN >/dev/null
}

nvme_disk() {
	compgen -G '/dev/nvme*n1'
}

# nvme_verify MEBIBYTES [FIO OPTION...]: runs disk_verify on the NVMe disk. It also fails if the host has
# reconnected, since that would hide a broken QP.
nvme_verify() {
	disk_verify "$(nvme_disk)" "$@"
	refused logged 'starting error recovery'
}
