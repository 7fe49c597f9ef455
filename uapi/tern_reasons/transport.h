/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why the InfiniBand transport, on RoCE or InfiniBand, failed a request or dropped a packet.
 * <tern_why.h> explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_TRANSPORT_H
#define _UAPI_TERN_REASONS_TRANSPORT_H

/* The responder's reasons for refusing a request. Those about its key are in memory.h. */
enum {
	/* the peer's request needs {rights:access}, which this QP's qp_access_flags lack */
	TERN_REASON_QP_LACKS_RIGHTS = 0x500,
	/*
	 * SEND of {exact:at least |}{length:bytes} is longer than the receive, which has room for
	 * {room:bytes}
	 */
	TERN_REASON_SEND_EXCEEDS_RECEIVE = 0x501,
	/* its receive with wr_id {wr_id:x} failed with "{status:status}" */
	TERN_REASON_RECEIVE_WAS_FAULTY = 0x502,
	/*
	 * a packet carries {length:bytes}, which does not suit its place in a message at this QP's
	 * path MTU of {mtu:bytes}; check that both QPs have the same path_mtu
	 */
	TERN_REASON_PATH_MTU_DIFFERS = 0x503,
	/*
	 * the peer's packet with opcode {opcode:x} is out of place, since {message:no message|a
	 * SEND|a WRITE} is in progress
	 */
	TERN_REASON_OPCODE_OUT_OF_PLACE = 0x504,
	/* the peer asks for {length:bytes} in one request, but may ask for at most {most:bytes} */
	TERN_REASON_REQUEST_TOO_LONG = 0x505,
	/* the peer's WRITE should have {length:bytes}, but its packets bring {brought:bytes} */
	TERN_REASON_WRITE_LENGTH_WRONG = 0x506,
	/* the peer's atomic has address {address:x}, which is not aligned to 8 bytes */
	TERN_REASON_PEER_ATOMIC_MISALIGNED = 0x507,
	/*
	 * the peer has more READs and atomics outstanding than this QP's max_dest_rd_atomic of
	 * {most}; lower the peer's max_rd_atomic
	 */
	TERN_REASON_TOO_MANY_RD_ATOMICS = 0x508,
	/*
	 * the peer's request names SRQ {srqn:n}, which is not in this QP's XRC domain, or is not
	 * the SRQ that its message began with
	 */
	TERN_REASON_XRC_SRQ_UNKNOWN = 0x509,
};

/* The requester's reasons. */
enum {
	/*
	 * the peer, QP {qpn:n}, refused access to {length:bytes} at address {address:x} with key
	 * {key:x}; "ternctl why" at the peer tells whether the key, the range or a right is wrong
	 */
	TERN_REASON_NAK_ACCESS = 0x520,
	/*
	 * the peer, QP {qpn:n}, refused to invalidate key {key:x}; "ternctl why" at the peer tells
	 * why
	 */
	TERN_REASON_NAK_INVALIDATE = 0x521,
	/*
	 * the peer, QP {qpn:n}, refused a SEND of {length:bytes} as invalid; "ternctl why" at the
	 * peer tells whether its receive is too short or its path_mtu differs
	 */
	TERN_REASON_NAK_INVALID_SEND = 0x522,
	/*
	 * the peer, QP {qpn:n}, refused a request for {length:bytes} at address {address:x} with
	 * key {key:x} as invalid; "ternctl why" at the peer tells whether its qp_access_flags,
	 * path_mtu or max_dest_rd_atomic forbid it, or an atomic is misaligned
	 */
	TERN_REASON_NAK_INVALID_RDMA = 0x523,
	/* the peer, QP {qpn:n}, has no SRQ {srqn:n} in its XRC domain */
	TERN_REASON_NAK_XRC = 0x524,
	/*
	 * the peer, QP {qpn:n}, failed through a fault of its own, such as a wrong lkey in its
	 * receive; "ternctl why" at the peer tells which
	 */
	TERN_REASON_NAK_OPERATION = 0x525,
	/*
	 * the peer, QP {qpn:n} at {address:gid}, had no receive posted, and rnr_retry allows only
	 * {retries} more tries; post receives earlier, or set rnr_retry to 7
	 */
	TERN_REASON_RNR_RETRIES_SPENT = 0x526,
	/*
	 * nothing was ever heard from QP {qpn:n} at {address:gid} (tries: {tries}, in {time:ms});
	 * check that it is in RTR or RTS, that each QP has the other's number and address, and
	 * "ternctl why" at both ends for dropped packets
	 */
	TERN_REASON_PEER_NEVER_HEARD = 0x527,
	/*
	 * QP {qpn:n} at {address:gid} was heard before, but has stopped answering (tries: {tries},
	 * in {time:ms}); it may have failed or been destroyed, or the path is broken; check
	 * "ternctl why" at both ends
	 */
	TERN_REASON_PEER_FELL_SILENT = 0x528,
	/*
	 * QP {qpn:n} at {address:gid} expects PSN {expected:x}, but this QP began with {first:x};
	 * sq_psn must equal the peer's rq_psn
	 */
	TERN_REASON_PEER_EXPECTS_OTHER_PSN = 0x529,
	/*
	 * QP {qpn:n} at {address:gid} answers, but the packet with PSN {psn:x} or its response was
	 * lost every time (tries: {tries}); check for heavy loss, or a link with too small an MTU
	 */
	TERN_REASON_LOST_EVERY_TIME = 0x52a,
	/*
	 * the port is down, so nothing reached QP {qpn:n} at {address:gid} (tries: {tries}, in
	 * {time:ms})
	 */
	TERN_REASON_RETRIES_PORT_DOWN = 0x52b,
	/* the peer responded with opcode {opcode:x}, which does not suit this request */
	TERN_REASON_RESPONSE_UNSUITABLE = 0x52c,
	/*
	 * the peer's response has a packet of {length:bytes} where {expected:bytes} were due; check
	 * that both QPs have the same path_mtu
	 */
	TERN_REASON_RESPONSE_LENGTH_WRONG = 0x52d,
	/*
	 * the peer's response to a READ {end:goes on past its end|ends early}; check that both QPs
	 * have the same path_mtu
	 */
	TERN_REASON_RESPONSE_END_WRONG = 0x52e,
	/* a UD message of {length:bytes} is longer than the port's MTU of {mtu:bytes} */
	TERN_REASON_DATAGRAM_EXCEEDS_MTU = 0x52f,
};

/* Notes on a connection that is stalled, or that would be on a card. */
enum {
	/*
	 * no receive has been posted for {time:ms}, while QP {qpn:n} at {address:gid} keeps trying
	 * to send
	 */
	TERN_REASON_NO_RECEIVE_FOR_LONG = 0x540,
	/*
	 * a message from QP {qpn:n} at {address:gid} found no receive posted, and was not sent
	 * again; the peer's rnr_retry may have run out
	 */
	TERN_REASON_NO_RECEIVE_IN_TIME = 0x541,
	/*
	 * the peer, QP {qpn:n} at {address:gid}, has had no receive posted for {time:ms}, and this
	 * QP keeps trying
	 */
	TERN_REASON_PEER_HAS_NO_RECEIVE = 0x542,
	/*
	 * QP {qpn:n} at {address:gid} has acknowledged nothing for {time:ms}, and with a timeout of
	 * 0 this QP waits for ever
	 */
	TERN_REASON_WAITING_FOR_EVER = 0x543,
	/*
	 * the peer's requests begin with PSN {psn:x}, but this QP expects {expected:x}; rq_psn must
	 * equal the peer's sq_psn
	 */
	TERN_REASON_FIRST_PSN_WRONG = 0x544,
	/*
	 * a READ or an atomic was {event:posted although max_rd_atomic|received although
	 * max_dest_rd_atomic} is 0; Tern takes that as 1, but a card may stall or fail
	 */
	TERN_REASON_RD_ATOMIC_ZERO = 0x545,
};

/* Why a packet that had arrived was dropped. */
enum {
	/* a packet of {length:bytes} from {source:gid} is too short for its headers */
	TERN_REASON_PACKET_TRUNCATED = 0x560,
	/*
	 * a packet of {length:bytes} from {source:gid} has a wrong ICRC; it was damaged, or NAT has
	 * rewritten its headers
	 */
	TERN_REASON_ICRC_WRONG = 0x561,
	/*
	 * a packet of {length:bytes} from {source:gid} has the unknown opcode {opcode:x}, or a
	 * version or length that does not suit that opcode
	 */
	TERN_REASON_PACKET_INVALID = 0x562,
	/*
	 * a packet from {source:gid} is for QP {qpn:n}, which does not exist; the sender has the
	 * wrong number, or the QP has been destroyed
	 */
	TERN_REASON_NO_SUCH_QP = 0x563,
	/*
	 * a packet from {source:gid} came while this QP was in {state:state}, and a QP receives
	 * only from RTR on, until it enters ERR
	 */
	TERN_REASON_QP_NOT_RECEIVING = 0x564,
	/*
	 * a packet from {source:gid} has opcode {opcode:x}, which this {type:qp_type} QP does not
	 * take; check that both QPs are of the same type
	 */
	TERN_REASON_SERVICE_DIFFERS = 0x565,
	/* a packet from {source:gid} came on the wrong virtual lane; VL15 is for QP0 alone */
	TERN_REASON_MANAGEMENT_LANE = 0x566,
	/*
	 * a packet from {source:gid} has P_Key {pkey:x}, but this QP has {own:x}; the partitions
	 * must be the same, and one end a full member; check pkey_index
	 */
	TERN_REASON_PKEY_DIFFERS = 0x567,
	/*
	 * a datagram from QP {qpn:n} at {source:gid} does not have this QP's Q_Key, {qkey:x}; check
	 * the sender's remote_qkey
	 */
	TERN_REASON_QKEY_DIFFERS = 0x568,
	/*
	 * a packet came from {source:gid}, but this QP is connected to {peer:gid}; check this QP's
	 * ah_attr, and the sender's sgid_index and dest_qp_num
	 */
	TERN_REASON_SOURCE_NOT_PEER = 0x569,
	/*
	 * the peer sent a packet to {destination:gid}, but this QP's own address is {own:gid};
	 * check this QP's sgid_index, and the peer's ah_attr
	 */
	TERN_REASON_DESTINATION_NOT_OWN = 0x56a,
	/*
	 * a packet from {source:gid} came by {way:another network namespace or VRF|another version
	 * of RoCE} than this QP's source GID has; check sgid_index at both ends
	 */
	TERN_REASON_NETWORK_DIFFERS = 0x56b,
	/* a packet for multicast group {group:gid} is not a UD SEND to QP 0xffffff */
	TERN_REASON_MULTICAST_INVALID = 0x56c,
	/* a datagram is for multicast group {group:gid}, to which no QP is attached */
	TERN_REASON_GROUP_HAS_NO_QP = 0x56d,
	/* a message from QP {qpn:n} found no receive posted, and UC and UD do not try again */
	TERN_REASON_NO_RECEIVE_UNRELIABLE = 0x56e,
	/*
	 * a datagram of {length:bytes} does not fit in a receive of {room:bytes}, whose first 40
	 * bytes are for the GRH
	 */
	TERN_REASON_DATAGRAM_EXCEEDS_RECEIVE = 0x56f,
	/*
	 * PSN {psn:x} came where {expected:x} was due, and UC drops a message that lacks a packet;
	 * packets were lost, or rq_psn is not the peer's sq_psn
	 */
	TERN_REASON_UC_PACKETS_MISSING = 0x570,
	/* a packet had to wait for a page of on-demand memory, and there was no room to keep it */
	TERN_REASON_NO_ROOM_WHILE_PAGING = 0x571,
	/* the peer's packet with opcode {opcode:x} may not carry {length:bytes} */
	TERN_REASON_CONTROL_LENGTH_WRONG = 0x572,
	/* the peer's response with opcode {opcode:x} has the invalid AETH syndrome {syndrome:x} */
	TERN_REASON_SYNDROME_INVALID = 0x573,
	/* the peer's wide packet of {length} bytes cannot start at byte {offset} of a path MTU */
	TERN_REASON_WIDE_PACKET_INVALID = 0x574,
	/* a request with opcode {opcode:x} and {length} bytes of payload cannot carry an ACK */
	TERN_REASON_CARRIED_ACK_INVALID = 0x578,
};

/* Why a verb was refused. */
enum {
	/* path_mtu is {mtu:mtu}, but the port's active MTU is {active:mtu}; see ibv_query_port() */
	TERN_REASON_PATH_MTU_EXCEEDS_PORT = 0x590,
	/* a QP cannot be connected to {group:gid}, which is a multicast group */
	TERN_REASON_CONNECT_TO_GROUP = 0x591,
	/* max_dest_rd_atomic cannot rise to {value} after INIT; the QP has room for {most} */
	TERN_REASON_RD_ATOMIC_CANNOT_RISE = 0x592,
	/*
	 * the limit of {most} {things:multicast groups on a device|QPs in a multicast
	 * group|attachments of one QP to a group} has been reached
	 */
	TERN_REASON_MULTICAST_LIMIT = 0x593,
	/* QP {qpn:n} is not attached to multicast group {group:gid} */
	TERN_REASON_NOT_ATTACHED = 0x594,
};

#endif /* _UAPI_TERN_REASONS_TRANSPORT_H */
