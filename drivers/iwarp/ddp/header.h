/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The headers of DDP (RFC 5041) and RDMAP (RFC 5040, RFC 7306), and the payload of a Terminate
 * message. RDMAP's fields lie within DDP's header, so the two are handled together.
 */
#ifndef TERN_IWARP_DDP_HEADER_H
#define TERN_IWARP_DDP_HEADER_H

#include <linux/bits.h>
#include <tern/core/why.h>
#include <tern_reasons/iwarp.h>

#include "../mpa/fpdu.h"
#include "atomic.h"

/* The lengths of the headers of each kind of frame, including MPA's length field. */
#define IWARP_TAGGED_LEN	16
#define IWARP_UNTAGGED_LEN	20
#define IWARP_READ_REQUEST_LEN		MPA_MAX_HEADERS_LEN

/* The payload of an Immediate Data message. */
#define IWARP_IMMEDIATE_LEN	8

/* RDMAP's opcodes. Those after IWARP_TERMINATE are RFC 7306's. */
enum iwarp_opcode {
	IWARP_WRITE,
	IWARP_READ_REQUEST,
	IWARP_READ_RESPONSE,
	IWARP_SEND,
	IWARP_SEND_INVALIDATE,
	IWARP_SEND_SOLICITED,
	IWARP_SEND_SOLICITED_INVALIDATE,
	IWARP_TERMINATE,
	IWARP_IMMEDIATE,
	IWARP_IMMEDIATE_SOLICITED,
	IWARP_ATOMIC_REQUEST,
	IWARP_ATOMIC_RESPONSE,
	IWARP_NR_OPCODES
};

/* The untagged DDP queues that RDMAP uses. Each has its own message sequence number (MSN). */
enum iwarp_queue {
	IWARP_SEND_QUEUE,
	IWARP_READ_QUEUE,
	IWARP_TERMINATE_QUEUE,
	IWARP_ATOMIC_RESPONSE_QUEUE,
	IWARP_NR_QUEUES
};

/*
 * Errors as a Terminate encodes them: four bits of layer (0 for RDMAP, 1 for DDP, 2 for MPA), four
 * bits of error type, and eight bits of error code.
 */
enum iwarp_error {
	IWARP_LOCAL_FAILURE = 0x0000,
	IWARP_RDMAP_PROTECTION = 0x0100,
	IWARP_INVALID_STAG = IWARP_RDMAP_PROTECTION,
	IWARP_OUT_OF_BOUNDS,
	IWARP_NO_RIGHTS,
	IWARP_FOREIGN_STAG,
	IWARP_OFFSET_WRAPS,
	IWARP_CANNOT_INVALIDATE = 0x0109,
	IWARP_RDMAP_OPERATION = 0x0200,
	IWARP_BAD_RDMAP_VERSION = 0x0205,
	IWARP_BAD_OPCODE,
	IWARP_STREAM_FAILURE,
	IWARP_DDP_TAGGED = 0x1100,
	IWARP_TAGGED_INVALID_STAG = IWARP_DDP_TAGGED,
	IWARP_TAGGED_OUT_OF_BOUNDS,
	IWARP_TAGGED_FOREIGN_STAG,
	IWARP_TAGGED_OFFSET_WRAPS,
	IWARP_TAGGED_BAD_VERSION,
	IWARP_DDP_UNTAGGED = 0x1200,
	IWARP_BAD_QUEUE,
	IWARP_NO_BUFFER,
	IWARP_BAD_MSN,
	IWARP_BAD_OFFSET,
	IWARP_TOO_LONG,
	IWARP_UNTAGGED_BAD_VERSION,
	IWARP_BAD_CRC = 0x2002,
	IWARP_INSUFFICIENT_IRD = 0x2006,
	IWARP_NO_COMMON_RTR,

	IWARP_NO_ERROR = 0x10000
};

/* The layer and the error type. */
#define IWARP_ERROR_TYPE	GENMASK(15, 8)

/*
 * RDMAP's READ request header. The responder reads the source, and the response targets the sink.
 */
struct iwarp_read {
	u32 sink_stag;
	u32 source_stag;
	u64 sink_offset;
	u64 source_offset;
	u32 len;
};

/**
 * struct iwarp_frame - the headers of one frame, in host order
 * @opcode: an &enum iwarp_opcode, which implies whether the frame is tagged, and its queue
 * @last: DDP's Last flag: the frame ends its message
 * @payload_len: the number of bytes that follow the headers
 * @stag: the STag of a tagged frame's buffer, or the STag that a SEND invalidates
 * @msn: the message sequence number of an untagged frame
 * @offset: the tagged offset (TO) of a tagged frame, or the message offset (MO) of an untagged one
 * @read: the further header of a READ request
 */
struct iwarp_frame {
	u8 opcode;
	bool last;
	u32 payload_len;
	u32 stag;
	u32 msn;
	u64 offset;
	struct iwarp_read read;
};

static inline bool iwarp_is_tagged(u8 opcode)
{
	return opcode == IWARP_WRITE || opcode == IWARP_READ_RESPONSE;
}

static inline enum iwarp_queue iwarp_queue_of(u8 opcode)
{
	switch (opcode) {
	case IWARP_READ_REQUEST:
	case IWARP_ATOMIC_REQUEST:
		return IWARP_READ_QUEUE;
	case IWARP_TERMINATE:
		return IWARP_TERMINATE_QUEUE;
	case IWARP_ATOMIC_RESPONSE:
		return IWARP_ATOMIC_RESPONSE_QUEUE;
	default:
		return IWARP_SEND_QUEUE;
	}
}

/* A short message is always one frame, whose payload has the length that its opcode implies. */
static inline bool iwarp_is_short(u8 opcode)
{
	return opcode == IWARP_READ_REQUEST || opcode > IWARP_TERMINATE;
}

static inline u32 iwarp_short_payload_len(u8 opcode)
{
	switch (opcode) {
	case IWARP_READ_REQUEST:
		return 0;
	case IWARP_ATOMIC_REQUEST:
		return IWARP_ATOMIC_REQUEST_LEN;
	case IWARP_ATOMIC_RESPONSE:
		return IWARP_ATOMIC_RESPONSE_LEN;
	default:
		return IWARP_IMMEDIATE_LEN;
	}
}

static inline u32 iwarp_header_len(u8 opcode)
{
	if (iwarp_is_tagged(opcode))
		return IWARP_TAGGED_LEN;
	return opcode == IWARP_READ_REQUEST ? IWARP_READ_REQUEST_LEN : IWARP_UNTAGGED_LEN;
}

/* Writes a frame's length field and headers to @to. Returns their length. */
u32 iwarp_headers_build(const struct iwarp_frame *frame, u8 *to);

/*
 * Parses and validates a frame's headers. @from has IWARP_READ_REQUEST_LEN bytes: the start of the
 * frame, padded with zeros if the frame is shorter.
 */
enum iwarp_error iwarp_headers_parse(struct iwarp_frame *frame, const u8 *from);

/* Returns why iwarp_headers_parse() has refused the headers at @from with @error. */
__cold struct tern_why iwarp_headers_why(const u8 *from, enum iwarp_error error);

#define IWARP_MAX_TERMINATE_LEN	(4 + IWARP_READ_REQUEST_LEN)

/*
 * Writes a Terminate's payload, and returns its length. @offending is the start of the frame that
 * caused the error, in the form that iwarp_headers_parse() takes, or NULL.
 */
u32 iwarp_terminate_build(enum iwarp_error error, const u8 *offending, u8 *to);

/**
 * iwarp_terminate_parse() - parse a Terminate's payload
 * @from: the payload, padded with zeros to IWARP_MAX_TERMINATE_LEN bytes
 * @offending: filled in with the headers of the frame that caused the error. Its opcode is
 *	IWARP_NR_OPCODES if the Terminate does not include them.
 *
 * Return: the peer's error, which need not be a value of &enum iwarp_error.
 */
u16 iwarp_terminate_parse(const u8 *from, struct iwarp_frame *offending);

#endif /* TERN_IWARP_DDP_HEADER_H */
