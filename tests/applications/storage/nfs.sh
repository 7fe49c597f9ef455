# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# NFS/RDMA between the kernel's own client and server.
# long run: v3
# without checkers

files_return_intact() {
	wire
	links
	nfs_serve
	carries wa tx 5000000 carries wa rx 5000000 nfs_verify "$1"

	# Direct I/O registers buffers that start and end in mid-page.
	dd if=/tmp/files/1048577 of="$MOUNT/direct" bs=40099 oflag=direct status=none
	cmp /tmp/files/1048577 "$EXPORT/direct"
	dd if="$MOUNT/direct" bs=70001 iflag=direct status=none | cmp - /tmp/files/1048577

	# A long reply that is not file data travels in a reply chunk.
	mkdir "$EXPORT/many"
	touch "$EXPORT"/many/{1..300}
	expect 'files listed' "$(find "$MOUNT/many" -type f | wc -l)" -eq 300
}

test_v3() { files_return_intact 3; }
test_v4_2() { files_return_intact 4.2; }
