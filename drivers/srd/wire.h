/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * SRD's wire format, which is Tern's own and not EFA's. A packet is a UDP datagram with a header,
 * a payload and a little-endian CRC-32C of both. The protocol is described in
 * Documentation/maintainers/wire/srd.md.
 */
#ifndef TERN_SRD_WIRE_H
#define TERN_SRD_WIRE_H

#include <linux/bits.h>
#include <linux/math.h>
#include <tern/recovery/sack.h>

/* The default port. IANA has not assigned it. */
#define SRD_UDP_PORT	4799
#define SRD_VERSION	1

#define SRD_CRC_LEN	4
/* The CRC register after the whole of an intact packet, with its CRC. */
#define SRD_CRC_RESIDUE	0xb798b438U
#define SRD_OVERHEAD	((u32)sizeof(struct srd_header) + SRD_CRC_LEN)

/* Every path must carry this payload, and any SACK fits in it. */
#define SRD_MIN_PAYLOAD	1024U
/* Programs that were written for EFA expect no longer message. */
#define SRD_MAX_PAYLOAD	8928U

/* The largest congestion window, in packets. It leaves most PSNs for going on past a loss. */
#define SRD_MAX_WINDOW	256

enum srd_kind {
	/* These belong to no session. */
	SRD_DATAGRAM,
	SRD_HELLO,

	/* Requests, from a session's sender. A probe is a tail-loss probe. */
	SRD_SEND,
	SRD_SEND_PROBE,
	SRD_READ_REQUEST,
	SRD_READ_PROBE,

	/* Responses, to the sender. */
	SRD_WELCOME,
	SRD_RESET,
	SRD_SACK,
	SRD_READ_RESPONSE,
	SRD_PROBE_RESPONSE,		/* to a READ_PROBE; a SEND_PROBE gets a SACK */
	SRD_READ_NAK,

	/* A request that only a receiver with %SRD_KNOWS_WRITES gets. */
	SRD_WRITE,

	SRD_NR_KINDS
};

/* The parts of &srd_header.kind. */
#define SRD_KIND	GENMASK(5, 0)
#define SRD_HAS_IMM	BIT(6)
#define SRD_ACK_REQ	BIT(7)		/* the sender wants a SACK */

/* What the receiver made of a SEND, a packet of a WRITE, or a READ request. Success is 0. */
enum srd_status {
	SRD_ACCEPTED,
	SRD_NOT_READY,			/* no receive was posted, as with an RNR NAK */
	SRD_NO_QP,			/* no such QP, or a wrong Q_Key */
	SRD_TOO_LONG,			/* for the receive */
	SRD_BAD_RECEIVE,		/* the receive could not be written or completed */
	SRD_NO_ACCESS,			/* the key does not allow the READ or WRITE */
	SRD_PLACEHOLDER_ONLY,		/* the packet's placeholder came first; see sender/mtu.h */
	SRD_UNKNOWN_PEER,		/* the QP's PD has no address handle for the writer */
	SRD_EARLY,			/* immediate data has overtaken some of its WRITE */
};

/* The features in a WELCOME. A receiver without the first gives a placeholder SRD_NO_QP. */
#define SRD_KNOWS_PLACEHOLDERS	BIT(0)
#define SRD_KNOWS_WRITES	BIT(1)

/**
 * struct srd_header - the header of every packet
 * @version: %SRD_VERSION
 * @kind: an &enum srd_kind, with %SRD_HAS_IMM and %SRD_ACK_REQ
 * @una_offset: SEND, WRITE, SEND_PROBE: @psn less the oldest unacknowledged PSN
 * @response_len: READ_REQUEST: the payload length of each response but the last
 * @status_count: SACK: the number of statuses that follow the bitmap
 * @features: WELCOME: the receiver's features
 * @psn: the sequence number. In HELLO and WELCOME it is a nonce.
 * @cookie: the session's identifier; see device/cookie.c
 * @dest_qpn: the destination QP
 * @src_qpn: the source QP
 * @qkey: the Q_Key
 * @imm: DATAGRAM, SEND, WRITE: the immediate data
 * @echo: the probes and PROBE_RESPONSE: the number that ties a response to its probe
 * @max_payload: WELCOME: the longest payload that the receiver takes
 * @memory_us: RESET: the receiver still knows every session that it has served in this many
 *	microseconds
 * @status_psn: SACK: the PSN of the first status
 * @status: READ_NAK: an &enum srd_status
 */
struct srd_header {
	u8 version;
	u8 kind;
	union {
		__be16 una_offset;
		__be16 response_len;
		__be16 status_count;
		__be16 features;
	};
	__be32 psn;
	__be64 cookie;
	__be16 dest_qpn;
	__be16 src_qpn;
	__be32 qkey;
	union {
		__be32 imm;
		__be32 echo;
		__be32 max_payload;
		__be32 memory_us;
		__be32 status_psn;
		__be32 status;
	};
} __packed;

/* The payload of a READ request, or the target of a WRITE. */
struct srd_range {
	__be64 addr;
	__be32 key;
	__be32 length;
} __packed;

/**
 * struct srd_write_header - what precedes the data in each packet of a WRITE
 * @base: the header of every packet
 * @range: the target of the whole WRITE
 * @offset: without %SRD_HAS_IMM: the offset of the packet's data in @range
 * @needs: with %SRD_HAS_IMM: the receiver must have accepted this many PSNs just before the
 *	packet's. The packet's data is the end of @range.
 */
struct srd_write_header {
	struct srd_header base;
	struct srd_range range;
	union {
		__be32 offset;
		__be32 needs;
	};
} __packed;

/* The bytes of a WRITE's payload that are not data. */
#define SRD_WRITE_EXTRA	((u32)(sizeof(struct srd_write_header) - sizeof(struct srd_header)))

/* Returns the offset in the WRITE of a packet's @len bytes of data. */
static inline u32 srd_write_offset(const struct srd_write_header *header, u32 len)
{
	return header->base.kind & SRD_HAS_IMM ? be32_to_cpu(header->range.length) - len :
						 be32_to_cpu(header->offset);
}

static inline u32 srd_write_needed(const struct srd_write_header *header)
{
	return header->base.kind & SRD_HAS_IMM ? be32_to_cpu(header->needs) : 0;
}

/* Returns whether a packet's data lies within its WRITE, and it needs no acknowledged PSN. */
static inline bool srd_write_is_sound(const struct srd_write_header *header, u32 len)
{
	return (u64)srd_write_offset(header, len) + len <= be32_to_cpu(header->range.length) &&
	       srd_write_needed(header) <= be16_to_cpu(header->base.una_offset);
}

#define SRD_STATUS_BYTES(count)	DIV_ROUND_UP(count, 2)
#define SRD_MAX_STATUS_BYTES	SRD_STATUS_BYTES(TERN_MAX_SPAN)

/* Room for the payload of any SACK. The statuses follow the last bitmap word that is sent. */
struct srd_sack_wire {
	struct tern_sack_wire sack;
	u8 statuses[SRD_MAX_STATUS_BYTES];
};

static_assert(sizeof(struct srd_sack_wire) <= SRD_MIN_PAYLOAD);

/* A SACK's statuses: four bits for each PSN from @psn on, the earlier PSN in a byte's low half. */
struct srd_statuses {
	u32 psn;
	u32 count;
	const u8 *bytes;
};

/* The same SACK must show that @psn has arrived. A PSN that has no status was accepted. */
static inline enum srd_status srd_status_at(const struct srd_statuses *statuses, u32 psn)
{
	u32 i = psn - statuses->psn;

	return i < statuses->count ? statuses->bytes[i / 2] >> i % 2 * 4 & 0xf : SRD_ACCEPTED;
}

static inline enum srd_kind srd_kind_of(const struct srd_header *header)
{
	return header->kind & SRD_KIND;
}

static inline bool srd_is_request(enum srd_kind kind)
{
	return (kind >= SRD_SEND && kind < SRD_WELCOME) || kind == SRD_WRITE;
}

static inline bool srd_is_response(enum srd_kind kind)
{
	return kind >= SRD_WELCOME && kind <= SRD_READ_NAK;
}

/* A placeholder is a SEND whose QP numbers are both 0, which no QP has. */
static inline bool srd_is_placeholder(const struct srd_header *header)
{
	return !header->src_qpn && !header->dest_qpn;
}

static inline struct srd_header srd_header_for(enum srd_kind kind, u64 cookie, u32 psn)
{
	return (struct srd_header) {
		.version = SRD_VERSION,
		.kind = kind,
		.psn = cpu_to_be32(psn),
		.cookie = cpu_to_be64(cookie),
	};
}

#endif /* TERN_SRD_WIRE_H */
