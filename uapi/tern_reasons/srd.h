/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why an SRD device refused an address, failed a request, refused a peer's request, or dropped an
 * invalid packet, in that order. A completion has EFA's vendor_err, and not these codes.
 * <tern_why.h> explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_SRD_H
#define _UAPI_TERN_REASONS_SRD_H

enum {
	/* an SRD address handle needs is_global, and the peer's GID in grh.dgid */
	TERN_REASON_SRD_NEEDS_GRH = 0x900,
	/* the device has no GID, since its interface has no IP address */
	TERN_REASON_SRD_NO_ADDRESS = 0x901,
	/* {peer:gid} is not a unicast address of the same family as the device's GID, {own:gid} */
	TERN_REASON_SRD_UNREACHABLE = 0x902,

	/*
	 * the SEND has {length:bytes}, but must fit in one packet, which holds {most:bytes} at the
	 * interface's MTU
	 */
	TERN_REASON_SRD_SEND_TOO_LONG = 0x920,
	/*
	 * the SEND has {length:bytes}, but {peer:gid} takes at most {most:bytes} at its interface's
	 * MTU
	 */
	TERN_REASON_SRD_TOO_LONG_FOR_PEER = 0x921,
	/*
	 * the path to {peer:gid} carries short packets, but keeps losing a SEND of {length:bytes};
	 * check the MTU of each link on the way
	 */
	TERN_REASON_SRD_TOO_LONG_FOR_PATH = 0x922,
	/*
	 * the QP cannot add {peer:gid} as a peer: it has added {limit} already, which is
	 * tern_srd.max_peers, or the kernel has no memory
	 */
	TERN_REASON_SRD_TOO_MANY_PEERS = 0x923,
	/*
	 * the request to {peer:gid} timed out after {timeout:ms}, while this device's port was down
	 */
	TERN_REASON_SRD_PORT_DOWN = 0x924,
	/*
	 * {peer:gid} did not answer within {timeout:ms}; check that it has an SRD device, and that
	 * UDP port {port:n} is open at both ends
	 */
	TERN_REASON_SRD_NO_WELCOME = 0x925,
	/* {peer:gid} stopped answering for {timeout:ms}; the request may have taken effect */
	TERN_REASON_SRD_PEER_SILENT = 0x926,
	/*
	 * the device at {peer:gid} has restarted or lost its session; the request may have taken
	 * effect before that
	 */
	TERN_REASON_SRD_PEER_RESTARTED = 0x927,
	/* {peer:gid} has no SRD QP {qpn:n} that is ready to receive and has Q_Key {qkey:x} */
	TERN_REASON_SRD_PEER_LACKS_QP = 0x928,
	/* QP {qpn:n} at {peer:gid} had no receive posted, and rnr_retry is {retries} */
	TERN_REASON_SRD_PEER_HAD_NO_RECEIVE = 0x929,
	/*
	 * the SEND has {length:bytes}, which is more than the receive of QP {qpn:n} at {peer:gid}
	 * holds
	 */
	TERN_REASON_SRD_PEER_RECEIVE_TOO_SHORT = 0x92a,
	/*
	 * QP {qpn:n} at {peer:gid} could not use its receive, or its CQ was full; ask why at the
	 * peer
	 */
	TERN_REASON_SRD_PEER_RECEIVE_FAILED = 0x92b,
	/*
	 * the peer refused {buffer:buffer} of {length:bytes} at address {address:x} with key
	 * {key:x}; check the key, its range and its rights, or ask why at the peer
	 */
	TERN_REASON_SRD_PEER_REFUSED_ACCESS = 0x92c,
	/*
	 * the PD of QP {qpn:n} at {peer:gid} has no address handle for this device, which a WRITE
	 * needs
	 */
	TERN_REASON_SRD_PEER_LACKS_AH = 0x92d,
	/* {peer:gid} runs Tern 0.1.0, whose SRD has no WRITE */
	TERN_REASON_SRD_PEER_LACKS_WRITE = 0x92e,
	/*
	 * no receive has been posted for {time:ms} at QP {qpn:n} of {peer:gid}, so the request
	 * keeps being retried
	 */
	TERN_REASON_SRD_PEER_NOT_READY = 0x92f,

	/* {peer:gid} sent to QP {qpn:n}, which does not exist */
	TERN_REASON_SRD_NO_SUCH_QP = 0x940,
	/* QP {qpn:n} at {peer:gid} sent to this QP, which is in {state:state} and cannot receive */
	TERN_REASON_SRD_QP_NOT_READY = 0x941,
	/*
	 * QP {qpn:n} at {peer:gid} is of type {theirs:qp_type}, but this QP is of type
	 * {ours:qp_type}
	 */
	TERN_REASON_SRD_WRONG_QP_TYPE = 0x942,
	/* QP {qpn:n} at {peer:gid} did not send this QP's Q_Key, {qkey:x} */
	TERN_REASON_SRD_WRONG_QKEY = 0x943,
	/* no receive was posted for a datagram from QP {qpn:n} at {peer:gid} */
	TERN_REASON_SRD_NO_RECEIVE = 0x944,
	/*
	 * no receive has been posted for {time:ms}, while QP {qpn:n} at {peer:gid} is trying to
	 * send
	 */
	TERN_REASON_SRD_STARVED = 0x945,
	/* the message has {length:bytes}, but the receive has room for {room:bytes} */
	TERN_REASON_SRD_RECEIVE_TOO_SHORT = 0x946,
	/*
	 * the datagram has {length:bytes} and needs 40 more for the GRH, but the receive has room
	 * for {room:bytes}
	 */
	TERN_REASON_SRD_DATAGRAM_TOO_LONG = 0x947,
	/*
	 * QP {qpn:n} at {peer:gid} may not WRITE here until this QP's PD has an address handle for
	 * that GID
	 */
	TERN_REASON_SRD_NO_AH_FOR_WRITER = 0x948,
	/*
	 * {peer:gid} used a session that this device does not know, as it does after a restart of
	 * either device
	 */
	TERN_REASON_SRD_NO_SESSION = 0x949,
	/*
	 * {peer:gid} cannot become a peer: {limit} have sent first already, which is
	 * tern_srd.max_peers, or the kernel has no memory
	 */
	TERN_REASON_SRD_NO_ROOM_FOR_PEER = 0x94a,
	/*
	 * a READ request from {peer:gid} found no room, with {count} of that peer's waiting for
	 * their responses; the peer will repeat it
	 */
	TERN_REASON_SRD_NO_ROOM_FOR_READ = 0x94b,

	/* a packet from {peer:gid} has IP options, or a source address that cannot be a peer's */
	TERN_REASON_SRD_BAD_SOURCE = 0x960,
	/* a packet from {peer:gid} has {length:bytes}, which no SRD packet of its kind has */
	TERN_REASON_SRD_BAD_LENGTH = 0x961,
	/*
	 * a packet of {length:bytes} from {peer:gid} has a wrong CRC; it was damaged on the way, or
	 * is not SRD
	 */
	TERN_REASON_SRD_BAD_CRC = 0x962,
	/*
	 * a packet from {peer:gid} has version {version} and kind {kind:n}, which this release does
	 * not know
	 */
	TERN_REASON_SRD_UNKNOWN_KIND = 0x963,
	/*
	 * the fields of a packet from {peer:gid}, of kind {kind:n} and with {length:bytes} of
	 * payload, are out of range or contradict each other
	 */
	TERN_REASON_SRD_INCONSISTENT = 0x964,
};

#endif /* _UAPI_TERN_REASONS_SRD_H */
