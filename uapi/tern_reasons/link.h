/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why a packet could not leave a host, and why RoCE refused an address or a frame. <tern_why.h>
 * explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_LINK_H
#define _UAPI_TERN_REASONS_LINK_H

/* If this is the first number of a {place:gid}, the second is a LID. No GID begins in this way. */
#define TERN_LID_PREFIX	(~0ULL)

enum {
	/* the kernel had no memory for it, or the process's cgroup is at its limit */
	TERN_REASON_NO_KERNEL_MEMORY = 0x600,
	/*
	 * the host has no route from {source:gid} to {destination:gid} ({error:errno}); check with
	 * "ip route get"
	 */
	TERN_REASON_HOST_HAS_NO_ROUTE = 0x601,
	/* the interface that had the source address {source:gid} has left the device, or is gone */
	TERN_REASON_SOURCE_INTERFACE_GONE = 0x602,
	/*
	 * a packet of {length:bytes} for {destination:gid} does not fit the interface's MTU of
	 * {mtu:bytes}; lower path_mtu, or raise the interface's MTU
	 */
	TERN_REASON_INTERFACE_MTU_TOO_SMALL = 0x603,
	/*
	 * the host refused to send a packet to {destination:gid} ({error:errno}); EPERM comes from
	 * the firewall, and EMSGSIZE from a path whose MTU is too small
	 */
	TERN_REASON_HOST_REFUSED_PACKET = 0x604,
	/* the port is down, since its interface is down or has no carrier */
	TERN_REASON_INTERFACE_DOWN = 0x605,

	/* a packet from {source:gid} has IP options or extension headers, which RoCE forbids */
	TERN_REASON_IP_OPTIONS = 0x620,
	/* a RoCE v1 frame of {length:bytes} has an invalid GRH */
	TERN_REASON_V1_GRH_INVALID = 0x621,
	/* a RoCE v1 frame is for {destination:gid}, which is no GID of its interface */
	TERN_REASON_V1_GID_UNKNOWN = 0x622,
	/*
	 * {source:gid} sends RoCE v1, which this device does not have; give the sender a RoCE v2
	 * GID index, or set tern_roce.roce_v1 and add the device again
	 */
	TERN_REASON_V1_NOT_ENABLED = 0x623,

	/* the address needs a GRH; set is_global to 1, and fill in grh.dgid and grh.sgid_index */
	TERN_REASON_ADDRESS_LACKS_GRH = 0x640,
	/*
	 * the source GID {source:gid} and the destination {destination:gid} are not both IPv4 or
	 * both IPv6; choose another sgid_index
	 */
	TERN_REASON_ADDRESS_FAMILIES_MIXED = 0x641,
	/* {destination:gid} is an IPv6 address, and the kernel has no IPv6 */
	TERN_REASON_KERNEL_LACKS_IPV6 = 0x642,
	/* the source GID is of RoCE v1, but its interface is not Ethernet; check sgid_index */
	TERN_REASON_V1_NEEDS_ETHERNET = 0x643,
	/* the device has no interface left on which to join a multicast group */
	TERN_REASON_NO_INTERFACE_FOR_GROUP = 0x644,
};

#endif /* _UAPI_TERN_REASONS_LINK_H */
