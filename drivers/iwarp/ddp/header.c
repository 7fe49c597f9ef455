// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds and parses the headers of DDP (RFC 5041) and RDMAP (RFC 5040), and the payload of a
 * Terminate message. The checks here need no QP; the files of rdmap/ make the others.
 */
#include <linux/bitfield.h>
#include <tern/compat.h>

#include "header.h"

/* The version of both DDP and RDMAP. */
#define VERSION		1

#define DDP_TAGGED	BIT(7)
#define DDP_LAST	BIT(6)
#define DDP_VERSION	GENMASK(1, 0)
#define RDMAP_VERSION	GENMASK(7, 6)
#define RDMAP_OPCODE	GENMASK(3, 0)

/*
 * A tagged frame uses the members up to tagged_offset, and an untagged frame those up to
 * message_offset. Only a READ request has the rest.
 */
struct wire_headers {
	__be16 length;
	u8 ddp;
	u8 rdmap;
	__be32 stag;
	union {
		__be64 tagged_offset;
		struct {
			__be32 queue;
			__be32 msn;
		};
	};
	__be32 message_offset;

	__be32 sink_stag;
	__be64 sink_offset;
	__be32 read_len;
	__be32 source_stag;
	__be64 source_offset;
} __packed;

static_assert(offsetof(struct wire_headers, message_offset) == IWARP_TAGGED_LEN);
static_assert(offsetof(struct wire_headers, sink_stag) == IWARP_UNTAGGED_LEN);
static_assert(sizeof(struct wire_headers) == IWARP_READ_REQUEST_LEN);

/* A Terminate's header control bits say which parts of the offending frame it includes. */
#define HAS_LENGTH	BIT(7)
#define HAS_DDP		BIT(6)
#define HAS_RDMAP	BIT(5)

struct wire_terminate {
	__be16 error;
	u8 header_flags;
	u8 reserved;
	struct wire_headers offending;
} __packed;

static_assert(sizeof(struct wire_terminate) == IWARP_MAX_TERMINATE_LEN);

u32 iwarp_headers_build(const struct iwarp_frame *frame, u8 *to)
{
	struct wire_headers *headers = (struct wire_headers *)to;
	u32 len = iwarp_header_len(frame->opcode);

	headers->length = cpu_to_be16(len - MPA_LENGTH_LEN + frame->payload_len);
	headers->ddp = VERSION | (frame->last ? DDP_LAST : 0);
	headers->rdmap = FIELD_PREP(RDMAP_VERSION, VERSION) | frame->opcode;
	headers->stag = cpu_to_be32(frame->stag);
	if (iwarp_is_tagged(frame->opcode)) {
		headers->ddp |= DDP_TAGGED;
		headers->tagged_offset = cpu_to_be64(frame->offset);
		return len;
	}

	headers->queue = cpu_to_be32(iwarp_queue_of(frame->opcode));
	headers->msn = cpu_to_be32(frame->msn);
	headers->message_offset = cpu_to_be32(frame->offset);
	if (frame->opcode == IWARP_READ_REQUEST) {
		headers->sink_stag = cpu_to_be32(frame->read.sink_stag);
		headers->sink_offset = cpu_to_be64(frame->read.sink_offset);
		headers->read_len = cpu_to_be32(frame->read.len);
		headers->source_stag = cpu_to_be32(frame->read.source_stag);
		headers->source_offset = cpu_to_be64(frame->read.source_offset);
	}
	return len;
}

/* Returns the length of a frame without its pad and CRC. */
static u32 ddp_unpadded_len(const struct wire_headers *headers)
{
	return MPA_LENGTH_LEN + be16_to_cpu(headers->length);
}

static u32 ddp_header_len(const struct wire_headers *headers)
{
	return headers->ddp & DDP_TAGGED ? IWARP_TAGGED_LEN : IWARP_UNTAGGED_LEN;
}

static __always_inline void ddp_parse_fields(struct iwarp_frame *frame,
					     const struct wire_headers *headers)
{
	frame->opcode = FIELD_GET(RDMAP_OPCODE, headers->rdmap);
	frame->last = headers->ddp & DDP_LAST;
	frame->payload_len = ddp_unpadded_len(headers) - iwarp_header_len(frame->opcode);
	frame->stag = be32_to_cpu(headers->stag);
	if (headers->ddp & DDP_TAGGED) {
		frame->offset = be64_to_cpu(headers->tagged_offset);
		return;
	}

	frame->msn = be32_to_cpu(headers->msn);
	frame->offset = be32_to_cpu(headers->message_offset);
	if (frame->opcode == IWARP_READ_REQUEST) {
		frame->read.sink_stag = be32_to_cpu(headers->sink_stag);
		frame->read.sink_offset = be64_to_cpu(headers->sink_offset);
		frame->read.len = be32_to_cpu(headers->read_len);
		frame->read.source_stag = be32_to_cpu(headers->source_stag);
		frame->read.source_offset = be64_to_cpu(headers->source_offset);
	}
}

/* Returns the length of a short message's frame, without its pad and CRC. */
static u32 ddp_short_len(u8 opcode)
{
	return iwarp_header_len(opcode) + iwarp_short_payload_len(opcode);
}

/* Checks that a frame of @len bytes is the whole of a short message. */
static enum iwarp_error ddp_check_short(const struct iwarp_frame *frame, u32 len)
{
	u32 expected = ddp_short_len(frame->opcode);

	if (len > expected)
		return IWARP_TOO_LONG;
	if (frame->offset)
		return IWARP_BAD_OFFSET;
	return len == expected && frame->last ? IWARP_NO_ERROR : IWARP_STREAM_FAILURE;
}

enum iwarp_error iwarp_headers_parse(struct iwarp_frame *frame, const u8 *from)
{
	const struct wire_headers *headers = (const struct wire_headers *)from;
	bool tagged = headers->ddp & DDP_TAGGED;

	if (ddp_unpadded_len(headers) < ddp_header_len(headers))
		return IWARP_STREAM_FAILURE;
	if (FIELD_GET(DDP_VERSION, headers->ddp) != VERSION)
		return tagged ? IWARP_TAGGED_BAD_VERSION : IWARP_UNTAGGED_BAD_VERSION;
	if (!tagged && be32_to_cpu(headers->queue) >= IWARP_NR_QUEUES)
		return IWARP_BAD_QUEUE;
	if (FIELD_GET(RDMAP_VERSION, headers->rdmap) != VERSION)
		return IWARP_BAD_RDMAP_VERSION;

	ddp_parse_fields(frame, headers);
	if (frame->opcode >= IWARP_NR_OPCODES || tagged != iwarp_is_tagged(frame->opcode) ||
	    (!tagged && be32_to_cpu(headers->queue) != iwarp_queue_of(frame->opcode)))
		return IWARP_BAD_OPCODE;
	return iwarp_is_short(frame->opcode) ? ddp_check_short(frame, ddp_unpadded_len(headers)) :
					       IWARP_NO_ERROR;
}

struct tern_why iwarp_headers_why(const u8 *from, enum iwarp_error error)
{
	const struct wire_headers *headers = (const struct wire_headers *)from;
	u8 opcode = FIELD_GET(RDMAP_OPCODE, headers->rdmap);
	bool tagged = headers->ddp & DDP_TAGGED;
	u16 len = be16_to_cpu(headers->length);

	if (ddp_unpadded_len(headers) < ddp_header_len(headers))
		return TERN_WHY(IWARP_FRAME_TOO_SHORT, len);
	if (error == IWARP_TAGGED_BAD_VERSION || error == IWARP_UNTAGGED_BAD_VERSION)
		return TERN_WHY(IWARP_BAD_VERSION, 0, FIELD_GET(DDP_VERSION, headers->ddp));
	if (error == IWARP_BAD_RDMAP_VERSION)
		return TERN_WHY(IWARP_BAD_VERSION, 1, FIELD_GET(RDMAP_VERSION, headers->rdmap));
	if (opcode >= IWARP_NR_OPCODES || tagged != iwarp_is_tagged(opcode))
		return TERN_WHY(IWARP_BAD_OPCODE, opcode, tagged);
	if (error == IWARP_BAD_QUEUE || error == IWARP_BAD_OPCODE)
		return TERN_WHY(IWARP_BAD_QUEUE, opcode, be32_to_cpu(headers->queue));
	return TERN_WHY(IWARP_BAD_SHORT_MESSAGE, opcode, ddp_short_len(opcode) - MPA_LENGTH_LEN,
			len, be32_to_cpu(headers->message_offset), !!(headers->ddp & DDP_LAST));
}

u32 iwarp_terminate_build(enum iwarp_error error, const u8 *offending, u8 *to)
{
	const struct wire_headers *headers = (const struct wire_headers *)offending;
	struct wire_terminate *terminate = (struct wire_terminate *)to;
	u32 len = 0;

	*terminate = (struct wire_terminate) { .error = cpu_to_be16(error) };
	if (offending && ddp_unpadded_len(headers) >= ddp_header_len(headers)) {
		terminate->header_flags = HAS_LENGTH | HAS_DDP;
		terminate->offending = *headers;
		len = ddp_header_len(headers);
		/* The READ request header is included only for a remote protection error. */
		if (len == IWARP_UNTAGGED_LEN &&
		    ddp_unpadded_len(headers) >= IWARP_READ_REQUEST_LEN &&
		    (error & IWARP_ERROR_TYPE) == IWARP_RDMAP_PROTECTION &&
		    FIELD_GET(RDMAP_OPCODE, headers->rdmap) == IWARP_READ_REQUEST) {
			terminate->header_flags |= HAS_RDMAP;
			len = IWARP_READ_REQUEST_LEN;
		}
	}
	return offsetof(struct wire_terminate, offending) + len;
}

u16 iwarp_terminate_parse(const u8 *from, struct iwarp_frame *offending)
{
	const struct wire_terminate *terminate = (const struct wire_terminate *)from;

	*offending = (struct iwarp_frame) { .opcode = IWARP_NR_OPCODES };
	if (terminate->header_flags & HAS_DDP)
		ddp_parse_fields(offending, &terminate->offending);
	return be16_to_cpu(terminate->error);
}
