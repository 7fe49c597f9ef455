/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Why an RNIC refused a call of rdma_cm's, failed to connect, found the peer's frame invalid, got a
 * Terminate, or lost its TCP connection, in that order. <tern_why.h> explains the comments.
 */
#ifndef _UAPI_TERN_REASONS_IWARP_H
#define _UAPI_TERN_REASONS_IWARP_H

enum {
	/* ibv_modify_qp() cannot move an iWARP QP to RTS; connect the QP with rdma_cm */
	TERN_REASON_IWARP_NEEDS_RDMA_CM = 0x800,
	/* the connection is to use QP {qpn:n}, which does not exist on this device */
	TERN_REASON_IWARP_NO_SUCH_QP = 0x801,
	/* the connection is to use QP {qpn:n}, which belongs to someone else */
	TERN_REASON_IWARP_FOREIGN_QP = 0x802,
	/* the QP is in {state:state}, but only a QP in INIT or RTR can be connected */
	TERN_REASON_IWARP_QP_NOT_IDLE = 0x803,
	/* the QP is being connected through another rdma_cm id */
	TERN_REASON_IWARP_QP_CONNECTING = 0x804,
	/*
	 * responder_resources {ird} and initiator_depth {ord} must be at most {most}, and the
	 * private data, of {length:bytes}, at most 255
	 */
	TERN_REASON_IWARP_PARAMETERS = 0x805,
	/* the rdma_cm id is in another network namespace than the device's interface */
	TERN_REASON_IWARP_OTHER_NAMESPACE = 0x806,
	/*
	 * another socket has TCP port {port:n}, which an rdma_cm listener on iWARP needs for itself
	 */
	TERN_REASON_IWARP_PORT_IN_USE = 0x807,
	/* a TCP socket could not {action:listen on|connect to} {address:gid} port {port:n} */
	TERN_REASON_IWARP_SOCKET_FAILED = 0x808,
	/*
	 * the connect request is no longer there to accept; the peer gave up, or
	 * tern_iwarp.handshake_timeout has passed
	 */
	TERN_REASON_IWARP_REQUEST_GONE = 0x809,
	/* the kernel had no memory for the connection or its listener */
	TERN_REASON_IWARP_NO_MEMORY = 0x80a,
	/* the port is down, because of an injected fault */
	TERN_REASON_IWARP_PORT_CUT = 0x80b,

	/*
	 * {peer:gid} refused the TCP connection to port {port:n}; check that a program listens
	 * there, on an iWARP device
	 */
	TERN_REASON_IWARP_NOBODY_LISTENS = 0x820,
	/*
	 * {peer:gid} did not answer on TCP port {port:n} within {timeout:ms}; check the address,
	 * the route and the firewalls
	 */
	TERN_REASON_IWARP_CONNECT_TIMEOUT = 0x821,
	/*
	 * the listener at {peer:gid} port {port:n} rejected the connection, with {length:bytes} of
	 * private data
	 */
	TERN_REASON_IWARP_REJECTED = 0x822,
	/* {peer:gid} sent no complete MPA {frame:Request|Reply} within {timeout:ms} */
	TERN_REASON_IWARP_HANDSHAKE_TIMEOUT = 0x823,
	/* {peer:gid} closed the TCP connection before the MPA handshake was complete */
	TERN_REASON_IWARP_HANDSHAKE_CLOSED = 0x824,
	/* TCP failed with {error:errno} while the connection with {peer:gid} was being opened */
	TERN_REASON_IWARP_HANDSHAKE_TCP_ERROR = 0x825,
	/*
	 * {peer:gid} sent something other than an MPA {frame:Request|Reply}, so it does not speak
	 * iWARP on this port
	 */
	TERN_REASON_IWARP_NOT_MPA = 0x826,
	/*
	 * the MPA {frame:Request|Reply} from {peer:gid} is malformed, with revision {revision} and
	 * {length:bytes} of private data
	 */
	TERN_REASON_IWARP_BAD_STARTUP_FRAME = 0x827,
	/* {peer:gid} sent {length:bytes} of private data, but rdma_cm takes at most 255 */
	TERN_REASON_IWARP_LONG_PRIVATE_DATA = 0x828,
	/* {peer:gid} replied with MPA revision {theirs} to a Request of revision {ours} */
	TERN_REASON_IWARP_HIGHER_REVISION = 0x829,
	/*
	 * {peer:gid} accepted with initiator_depth {depth}, but this device serves at most {most}
	 * READs and atomics at once
	 */
	TERN_REASON_IWARP_DEPTH_TOO_GREAT = 0x82a,
	/*
	 * {peer:gid} chose a ready-to-receive message that was not offered; try
	 * tern_iwarp.peer_to_peer=N
	 */
	TERN_REASON_IWARP_NO_COMMON_RTR = 0x82b,
	/*
	 * the request from {peer:gid} found the listener's backlog full for {timeout:ms}; call
	 * rdma_get_cm_event() sooner
	 */
	TERN_REASON_IWARP_BACKLOG_FULL = 0x82c,
	/* the request from {peer:gid} was neither accepted nor rejected within {timeout:ms} */
	TERN_REASON_IWARP_NOT_ACCEPTED = 0x82d,
	/* the QP was destroyed, reset or moved to ERR while it was connecting to {peer:gid} */
	TERN_REASON_IWARP_QP_WITHDRAWN = 0x82e,
	/*
	 * the half-open connection with {peer:gid} was dropped to make room, since this user has
	 * {limit}, which is tern_iwarp.max_half_open
	 */
	TERN_REASON_IWARP_EVICTED = 0x82f,
	/*
	 * a peer connected to {address:gid} port {port:n}, but that address is not on the interface
	 * of an iWARP device
	 */
	TERN_REASON_IWARP_ADDRESS_NOT_SERVED = 0x830,
	/* the peer did not send its ready-to-receive message within {timeout:ms} of the accept */
	TERN_REASON_IWARP_NO_RTR = 0x831,
	/*
	 * {peer:gid} acknowledged nothing for {timeout:ms} while the connection was closing, so the
	 * last bytes that were sent may be lost
	 */
	TERN_REASON_IWARP_UNDELIVERED = 0x832,

	/* its receive with wr_id {wr_id:x} failed with "{status:status}" */
	TERN_REASON_IWARP_RECEIVE_FAILED = 0x840,
	/*
	 * no receive has been posted for {time:ms}, and the peer's {message:rdmap} cannot wait
	 * longer on iWARP
	 */
	TERN_REASON_IWARP_NO_RECEIVE = 0x841,
	/*
	 * the peer's SEND has {bound:at least|exactly} {length:bytes}, but the receive has room for
	 * {room:bytes}
	 */
	TERN_REASON_IWARP_RECEIVE_TOO_SHORT = 0x842,
	/*
	 * {opcode:opcode} needs a connection with an initiator_depth of at least 1; check that, and
	 * the peer's responder_resources
	 */
	TERN_REASON_IWARP_NO_DEPTH = 0x843,
	/*
	 * the peer has more READs and atomics outstanding than the {depth} that responder_resources
	 * allows
	 */
	TERN_REASON_IWARP_TOO_MANY_READS = 0x844,
	/* the peer asked to READ {length:bytes}, but a message has at most {most:bytes} */
	TERN_REASON_IWARP_READ_TOO_LONG = 0x845,
	/* the address {address:x} of the peer's atomic is not a multiple of 8 */
	TERN_REASON_IWARP_ATOMIC_MISALIGNED = 0x846,
	/* the peer's atomic has the unknown operation {operation:n} */
	TERN_REASON_IWARP_ATOMIC_UNKNOWN = 0x847,
	/*
	 * the peer sent immediate data, which the stock siw provider cannot report; run the program
	 * with libtern
	 */
	TERN_REASON_IWARP_STOCK_IMMEDIATE = 0x848,
	/*
	 * a frame of {length:bytes} has a wrong CRC; it was damaged on the way, or the peer frames
	 * its data wrongly
	 */
	TERN_REASON_IWARP_BAD_CRC = 0x849,
	/* a frame arrived in memory that the CPU cannot read */
	TERN_REASON_IWARP_UNREADABLE = 0x84a,
	/* the peer sent a DDP segment of {length:bytes}, which is shorter than its header */
	TERN_REASON_IWARP_FRAME_TOO_SHORT = 0x84b,
	/* the peer sent a frame of {layer:DDP|RDMAP} version {version}, and not 1 */
	TERN_REASON_IWARP_BAD_VERSION = 0x84c,
	/* the peer sent {message:rdmap} on DDP queue {queue:n}, where it does not belong */
	TERN_REASON_IWARP_BAD_QUEUE = 0x84d,
	/*
	 * the peer sent {message:rdmap} in {model:an untagged|a tagged} frame, which RDMAP does not
	 * allow
	 */
	TERN_REASON_IWARP_BAD_OPCODE = 0x84e,
	/*
	 * the peer's {message:rdmap} must be one whole DDP segment of {expected:bytes}, but has
	 * {length:bytes} at offset {offset}, {last:without|with} the Last flag
	 */
	TERN_REASON_IWARP_BAD_SHORT_MESSAGE = 0x84f,
	/* the peer's {message:rdmap} has MSN {msn:n}, but {expected:n} is next */
	TERN_REASON_IWARP_BAD_MSN = 0x850,
	/*
	 * a frame of the peer's {message:rdmap} has offset {offset}, but {expected:bytes} of the
	 * message have arrived
	 */
	TERN_REASON_IWARP_BAD_OFFSET = 0x851,
	/*
	 * the peer's {message:rdmap} does not answer the oldest outstanding READ or atomic, or none
	 * is outstanding
	 */
	TERN_REASON_IWARP_UNEXPECTED_RESPONSE = 0x852,
	/* the peer's READ response names STag {stag:x}, but the request gave {expected:x} */
	TERN_REASON_IWARP_RESPONSE_STAG = 0x853,
	/* the peer's READ response has {length:bytes}, but the request was for {expected:bytes} */
	TERN_REASON_IWARP_RESPONSE_LENGTH = 0x854,
	/* the peer's atomic response names request {id:n}, but {expected:n} is the oldest */
	TERN_REASON_IWARP_RESPONSE_ID = 0x855,

	/* the peer ended the connection: {code:terminate} */
	TERN_REASON_IWARP_TERMINATED = 0x880,
	/*
	 * the peer ended the connection because a request or a receive of its own failed; ask why
	 * at the peer
	 */
	TERN_REASON_IWARP_PEER_FAILED = 0x881,
	/*
	 * the peer refused {buffer:buffer} at address {address:x} with key {key:x}:
	 * {code:terminate}
	 */
	TERN_REASON_IWARP_PEER_REFUSED_ACCESS = 0x882,
	/*
	 * the peer had no receive posted for message {msn:n}, and iWARP does not retry; post
	 * receives before the other end can send
	 */
	TERN_REASON_IWARP_PEER_HAD_NO_RECEIVE = 0x883,
	/* the peer's receive is too short for message {msn:n} */
	TERN_REASON_IWARP_PEER_RECEIVE_TOO_SHORT = 0x884,
	/*
	 * the peer cannot serve so many READs and atomics at once; initiator_depth is {depth}, and
	 * must not exceed the peer's responder_resources
	 */
	TERN_REASON_IWARP_PEER_HAD_NO_DEPTH = 0x885,
	/*
	 * the peer does not take {opcode:opcode}, which needs RFC 7306; a Tern peer needs a release
	 * after 0.1.0, and libtern for immediate data
	 */
	TERN_REASON_IWARP_PEER_LACKS_EXTENSION = 0x886,
	/* the peer refused the atomic, whose address {address:x} is not a multiple of 8 */
	TERN_REASON_IWARP_PEER_REFUSED_ALIGNMENT = 0x887,
	/* the peer could not invalidate key {key:x}, which a SEND named */
	TERN_REASON_IWARP_PEER_REFUSED_INVALIDATION = 0x888,

	/*
	 * {peer:gid} reset the TCP connection, as happens when the peer's process ends, or its QP
	 * is destroyed or fails, without rdma_disconnect()
	 */
	TERN_REASON_IWARP_RESET = 0x8a0,
	/*
	 * {peer:gid} stopped answering, or stopped reading, and TCP gave up with {error:errno};
	 * check the network, the peer and tern_iwarp.peer_timeout
	 */
	TERN_REASON_IWARP_PEER_SILENT = 0x8a1,
	/* the TCP connection with {peer:gid} failed with {error:errno} */
	TERN_REASON_IWARP_TCP_ERROR = 0x8a2,
	/* {peer:gid} closed the TCP connection {length:bytes} into a frame */
	TERN_REASON_IWARP_CLOSED_IN_MID_FRAME = 0x8a3,
	/* {peer:gid} sent TCP urgent data, which MPA never uses */
	TERN_REASON_IWARP_URGENT_DATA = 0x8a4,
};

#endif /* _UAPI_TERN_REASONS_IWARP_H */
