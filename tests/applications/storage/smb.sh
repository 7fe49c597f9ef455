# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# SMB Direct between the cifs client on host1 and ksmbd on host2. Debian's own kernels leave SMB Direct
# out; tern-run's kernel is built from the same source with it.
# on the host
# long run
# time limit: 900 s

. "$TOP/tests/applications/trees.sh"
. "$TOP/tests/applications/hosts.sh"

BULK=$((8 << 20))

test_roce() { with_smb roce placed_directly; }
test_iwarp() { with_smb iwarp placed_directly; }
test_infiniband() { with_smb ib placed_directly; }
test_roce_encrypted() { with_smb roce carried_in_sends; }

# with_smb LINK_TYPE FUNCTION
with_smb() {
	local root

	root=$(debian_tree smb cifs-utils ksmbd-tools)
	on_hosts "$root" --hosts 2 --kernels --link "$1" -- "$2"
}

# For a long write the server READs the client's memory, and for a long read it WRITEs there.
placed_directly() {
	mount_share
	rises_on host1 rx_read_requests 1 rises_on host1 rx_write_requests 1 exchange_files
}

# Encrypted data is cut into SENDs instead, which the two ends pace with credits. cifs would choose
# sizes that only READ and WRITE can carry, on any adapter.
carried_in_sends() {
	mount_share seal,rsize=131072,wsize=131072
	exchange_files
	expect 'READs' "$(own_counter rx_read_requests)" -eq 0
}

serve_share() {
	mkdir -p /etc/ksmbd /tmp/share
	ksmbd.adduser --add --password=example root
	modprobe ksmbd
	become_mountd &>/tmp/mountd.log &
	wait_for listens_for_smb
}

# ksmbd looks a share's path up in a kernel thread, whose root is not that of tern-run's hosts.
become_mountd() {
	local root=/proc/$BASHPID/root

	cat >/etc/ksmbd/ksmbd.conf <<-END
		[share]
		path = $root/tmp/share
		read only = no
	END
	exec setsid ksmbd.mountd --nodetach
}

listens_for_smb() {
	[[ $(rdma resource show cm_id) == *LISTEN*445* ]]
}

# mount_share [OPTION]
mount_share() {
	on host2 serve_share
	mkdir /tmp/smb
	modprobe cifs
	mount -t cifs //host2-rdma/share /tmp/smb -o "rdma,vers=3.1.1,cache=none,user=root,pass=example${1:+,$1}"
}

exchange_files() {
	local size

	for size in 1 1000 5000 $BULK; do
		copy_both_ways "$size"
	done
	rises_on host2 rcvd_bytes $BULK rises_on host1 rcvd_bytes $BULK disk_verify /tmp/smb/random 8

	# The client would hide a broken QP by connecting again.
	grep '^0 session 0 share reconnects' /proc/fs/cifs/Stats
	umount /tmp/smb
}

# copy_both_ways BYTES: the server's own copy is checked too.
copy_both_ways() {
	head -c "$1" /dev/urandom >/tmp/written
	rises_on host2 rcvd_bytes "$1" dd if=/tmp/written of="/tmp/smb/$1" bs=4M status=none
	tern-on host2 cmp - "/tmp/share/$1" </tmp/written
	rises_on host1 rcvd_bytes "$1" dd if="/tmp/smb/$1" of=/tmp/read bs=4M status=none
	cmp /tmp/written /tmp/read
}
