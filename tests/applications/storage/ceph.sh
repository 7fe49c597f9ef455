# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Ceph's RDMA messenger: a client on host1, a monitor and an OSD on host2, and a second OSD on host3. Each
# object has a replica on both OSDs.
# on the host
# long run
# time limit: 900 s

. "$TOP/tests/applications/trees.sh"
. "$TOP/tests/applications/hosts.sh"

FSID=7e280000-0000-4000-8000-0000000000c0
MONITOR='[v2:198.18.0.2:3300]'

test_roce() { with_ceph roce; }
test_infiniband() { with_ceph ib; }

with_ceph() {
	local root

	root=$(debian_tree ceph ceph-mon ceph-osd)
	on_hosts "$root" --hosts 3 --link "$1" --memory 2G -- store_objects
}

store_objects() {
	local osd

	on all write_ceph_conf
	on host2 start_monitor
	on host2 start_osd
	on host3 start_osd
	ceph osd pool create objects 8

	cd /tmp || exit
	round_trip 1
	round_trip 100000
	round_trip $((12 << 20))

	# rados checks the contents of each object that its benchmark reads.
	replicates $((16 << 20)) rados -p objects bench 600 write -b 128K --max-objects 128 --no-cleanup
	rises_on host1 rcvd_bytes $((16 << 20)) rados -p objects bench 600 seq

	for osd in host2 host3; do
		on $osd messenger_is_sound
	done
}

# With Ceph's default buffers, each process would register more than 1 GiB. The default scheduler would
# have each new OSD write 400 MiB to measure its disk.
write_ceph_conf() {
	mkdir -p /etc/ceph /tmp/ceph/{mon,osd}
	cat >/etc/ceph/ceph.conf <<-END
		[global]
		ms_type = async+rdma
		ms_async_rdma_device_name = $RDMA_DEVICE
		ms_async_rdma_gid_idx = $RDMA_GID_INDEX
		ms_async_rdma_buffer_size = 32K
		ms_async_rdma_send_buffers = 256
		ms_async_rdma_receive_queue_len = 512

		fsid = $FSID
		mon_host = $MONITOR
		public_network = 198.18.0.0/24
		ms_bind_msgr1 = false
		auth_cluster_required = none
		auth_service_required = none
		auth_client_required = none
		run_dir = /tmp/ceph
		log_to_file = false
		mon_cluster_log_to_file = false
		mon_data = /tmp/ceph/mon
		osd_data = /tmp/ceph/osd
		osd_op_queue = wpq
		osd_pool_default_size = 2
		osd_pool_default_min_size = 2
		osd_objectstore = memstore
	END
}

start_monitor() {
	monmaptool --create --fsid $FSID --addv a "$MONITOR" /tmp/ceph/monmap
	ceph-mon -i a --mkfs --monmap /tmp/ceph/monmap
	ceph-mon -i a
}

start_osd() {
	local uuid id

	uuid=$(</proc/sys/kernel/random/uuid)
	id=$(ceph osd new "$uuid")
	ceph-osd -i "$id" --mkfs --osd-uuid "$uuid"
	ceph-osd -i "$id"
}

# replicates BYTES COMMAND...: both OSDs' devices must receive that much while the command runs.
replicates() {
	rises_on host2 rcvd_bytes "$1" rises_on host3 rcvd_bytes "$@"
}

# round_trip BYTES
round_trip() {
	head -c "$1" /dev/urandom >written
	replicates "$1" rados -p objects put "object$1" written
	rises_on host1 rcvd_bytes "$1" rados -p objects get "object$1" "read$1"
	cmp written "read$1"
}

# Ceph would hide a broken QP by connecting again. It flushes a request itself to close each connection.
messenger_is_sound() {
	expect 'failed sends' "$(ceph daemon /tmp/ceph/ceph-osd.*.asok perf dump |
		awk '/"(tx_retry_errors|rx_total_wc_errors)"/ { sum += $2 } END { print sum }')" -eq 0
}
