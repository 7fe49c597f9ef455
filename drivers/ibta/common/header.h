/* SPDX-License-Identifier: GPL-2.0-only */
/* The InfiniBand transport headers: the base transport header (BTH) and the extended headers. */
#ifndef TERN_HEADER_H
#define TERN_HEADER_H

#include <linux/bitfield.h>
#include <linux/types.h>
#include <rdma/ib_pack.h>
#include <tern/compat.h>
#include <tern/core/crc32.h>

#define TERN_BTH_LEN		12
#define TERN_XRCETH_LEN		4
#define TERN_MAX_HEADER_LEN	44
#define TERN_MAX_PAYLOAD	4096
#define TERN_MAX_WIDE_PAYLOAD	9216
#define TERN_RETH_LEN		16
#define TERN_ICRC_LEN		4
#define TERN_MIN_PACKET_LEN	(TERN_BTH_LEN + TERN_ICRC_LEN)

/* Switches may change this byte of the BTH, so the ICRC takes it as all ones. */
#define TERN_BTH_VARIANT_BYTE	4

/* That byte's reserved bits. By agreement, they are the low bits of the IPv4 ID in the ICRC. */
#define TERN_BTH_ID_TAG		GENMASK(5, 0)

/* The offset of the BTH's last word, in which alone the middle packets of a message differ. */
#define TERN_BTH_SEQUENCE	8
#define TERN_BTH_ACK_REQ	BIT(31)
#define TERN_BTH_SELECTIVE	BIT(30)	/* Reserved, unless selective repeat is agreed. */
#define TERN_BTH_WIDE_FILL	GENMASK(29, 27)	/* In a wide packet: more padding, in grains. */
#define TERN_BTH_TAKES_WIDE	BIT(29)	/* In a READ request: the response may be wide. */
#define TERN_BTH_ACK_FLAGS	GENMASK(26, 24)	/* Reserved too; see &enum tern_ack_flag. */
#define TERN_BTH_PSN		GENMASK(23, 0)

/* What a packet says about piggybacked ACKs. */
enum tern_ack_flag {
	TERN_ACK_MAY_WAIT	= BIT(0),	/* In an ACK, this means that it has waited. */
	TERN_ACK_UNAWAITED	= BIT(1),	/* The request gets no completion. */
	TERN_ACK_CARRIED	= BIT(2),	/* An ACK comes before the payload. */
};

#define TERN_CARRIED_LEN	4

/*
 * The top of an opcode is its service: IB_OPCODE_RC, IB_OPCODE_UC, IB_OPCODE_UD or TERN_OPCODE_XRC.
 * The rest is its operation.
 */
#define TERN_OPCODE_SERVICE	GENMASK(7, 5)
#define TERN_OPCODE_XRC		0xa0

/*
 * A wide packet has this in place of its service, and a WETH after its BTH. The WETH is an XRCETH
 * whose first byte says where in the PSN's payload the packet starts, in grains.
 */
#define TERN_OPCODE_WIDE	0xe0
#define TERN_WIDE_HEADER_LEN	16
#define TERN_WIDE_GRAIN		16U
#define TERN_WETH_OFFSET	GENMASK(31, 24)
#define TERN_MAX_PAD		(7 * TERN_WIDE_GRAIN + 3)

/* RoCE's CNP, and Tern's own control packets, whose opcodes are manufacturer-specific. */
#define TERN_OPCODE_CNP		0x81
#define TERN_OPCODE_SACK	0xc0
#define TERN_OPCODE_PROBE	0xc1
#define TERN_OPCODE_WIDTH_PROBE	0xc2
#define TERN_OPCODE_WIDTH_ECHO	0xc3

/* What an opcode means. From TERN_DETH on, the traits are extended headers, in wire order. */
enum tern_trait {
	TERN_SEND	= BIT(0),
	TERN_WRITE	= BIT(1),
	TERN_READ	= BIT(2),
	TERN_ATOMIC	= BIT(3),	/* A FLUSH too is executed once, and gets a response. */
	TERN_RESPONSE	= BIT(4),
	TERN_FIRST	= BIT(5),
	TERN_LAST	= BIT(6),
	TERN_PAYLOAD	= BIT(7),
	TERN_CONTROL	= BIT(8),	/* It belongs to no service and to no message. */

	TERN_DETH	= BIT(9),
	TERN_XRCETH	= BIT(10),
	TERN_FETH	= BIT(11),
	TERN_RETH	= BIT(12),
	TERN_ATOMIC_ETH	= BIT(13),
	TERN_AETH	= BIT(14),
	TERN_ATOMIC_ACK	= BIT(15),
	TERN_IMMDT	= BIT(16),
	TERN_IETH	= BIT(17),
	TERN_CARRIED	= BIT(18),	/* Only a sender sets this; see tern_packet_load_ack(). */
	TERN_WETH	= BIT(19),	/* It has the XRCETH's place. */
};

/* The AETH's syndrome: a kind, and a credit count, RNR time or NAK code. */
#define TERN_AETH_KIND		GENMASK(6, 5)
#define TERN_AETH_VALUE		GENMASK(4, 0)

enum tern_syndrome {
	TERN_AETH_ACK			= 0x00,
	TERN_AETH_RNR			= 0x20,
	TERN_AETH_NAK			= 0x60,

	TERN_ACK_NO_CREDIT_COUNT	= TERN_AETH_ACK | 0x1f,
	TERN_NAK_SEQUENCE		= TERN_AETH_NAK | 0,
	TERN_NAK_INVALID_REQUEST	= TERN_AETH_NAK | 1,
	TERN_NAK_ACCESS			= TERN_AETH_NAK | 2,
	TERN_NAK_OPERATION		= TERN_AETH_NAK | 3,
	TERN_NAK_XRC_VIOLATION		= TERN_AETH_NAK | 4,	/* "Invalid RD Request" in RD. */
};

/* A packet's headers, in host order. Only the fields that its traits name are meaningful. */
struct tern_packet {
	u8 opcode;
	bool solicited;
	bool ack_request;
	bool selective;
	u8 syndrome;
	u8 ack_flags;
	bool takes_wide : 1;
	u8 mtu_shift : 4;	/* Of the QP that sends the packet; not on the wire. */
	u16 pkey;
	u32 traits;
	u32 dest_qpn;
	u32 psn;
	u32 payload_len;

	u32 rkey;
	u32 dma_len;
	u32 msn;
	u8 flush_type;
	u8 flush_level;
	u8 grain;		/* The WETH's offset. */
	u8 fill;		/* The grains of padding in a wide packet. */
	u64 addr;
	u64 swap_add;
	u64 compare;
	u64 original;
	u32 qkey;
	union {			/* A receive completion reports either one as its source QP. */
		u32 src_qpn;
		u32 srqn;
	};
	union {
		__be32 imm;
		u32 invalidate_rkey;
	};
};

/* Returns a mask of &enum tern_trait, or 0 for an opcode that Tern does not know. */
u32 tern_opcode_traits(u8 opcode);

static inline void tern_packet_set_opcode(struct tern_packet *pkt, u8 opcode)
{
	pkt->opcode = opcode;
	pkt->traits = tern_opcode_traits(opcode);
}

/* Returns the opcode without its service. This means nothing for a packet with TERN_CONTROL. */
static inline u8 tern_packet_operation(const struct tern_packet *pkt)
{
	return pkt->opcode & ~TERN_OPCODE_SERVICE;
}

/* Whether @pkt is an ACK or a NAK. No control packet has the same low bits in its opcode. */
static inline bool tern_packet_is_acknowledge(const struct tern_packet *pkt)
{
	return tern_packet_operation(pkt) == IB_OPCODE_ACKNOWLEDGE;
}

/* The length of the headers that every packet of a message has, and so of a middle packet's. */
static inline u32 tern_middle_header_len(u32 traits)
{
	return TERN_BTH_LEN + (traits & (TERN_XRCETH | TERN_WETH) ? TERN_XRCETH_LEN : 0);
}

static inline u32 tern_header_len(u32 traits)
{
	if (likely(traits < TERN_DETH))
		return TERN_BTH_LEN;
	return tern_middle_header_len(traits) + (traits & (TERN_DETH | TERN_ATOMIC_ACK) ? 8 : 0) +
	       (traits & TERN_RETH ? TERN_RETH_LEN : 0) + (traits & TERN_ATOMIC_ETH ? 28 : 0) +
	       (traits & (TERN_FETH | TERN_AETH | TERN_IMMDT | TERN_IETH) ? 4 : 0) +
	       (traits & TERN_CARRIED ? TERN_CARRIED_LEN : 0);
}

/* Packs bits of &enum tern_ack_flag, and the PSN of any ACK that is carried, into one word. */
static inline u32 tern_ack_load(u8 flags, u32 psn)
{
	return FIELD_PREP(TERN_BTH_ACK_FLAGS, flags) | (psn & TERN_BTH_PSN);
}

static inline u8 tern_ack_load_flags(u32 load)
{
	return FIELD_GET(TERN_BTH_ACK_FLAGS, load);
}

/* Adds such a word to a request. A receiver parses the ACK as payload, until it knows the QP. */
static inline void tern_packet_load_ack(struct tern_packet *pkt, u32 load)
{
	pkt->ack_flags = tern_ack_load_flags(load);
	pkt->msn = load;
	if (pkt->ack_flags & TERN_ACK_CARRIED)
		pkt->traits |= TERN_CARRIED;
}

static inline u32 tern_pad_len(const struct tern_packet *pkt)
{
	u32 fill = pkt->traits & TERN_WETH ? pkt->fill * TERN_WIDE_GRAIN : 0;

	return (-pkt->payload_len & 3) + fill;
}

/* The length of a packet from the start of its BTH to the end of its ICRC. */
static inline u32 tern_packet_len(const struct tern_packet *pkt)
{
	return tern_header_len(pkt->traits) + pkt->payload_len + tern_pad_len(pkt) + TERN_ICRC_LEN;
}

void tern_header_build(const struct tern_packet *pkt, u8 *header);

/**
 * struct tern_middle - the headers of a middle packet, from which the next packet's follow
 * @base: the BTH's first two words as the ICRC sees them, read as a little-endian number
 * @sequence: the BTH's last word without its PSN
 * @srqn: the SRQ number in the XRCETH or the WETH
 * @position: the PSN, followed by 8 bits that are a fraction of the path MTU
 * @step: what each packet adds to @position
 * @grain_shift: turns that fraction into the WETH's offset
 * @len: the length of the headers
 */
struct tern_middle {
	u64 base;
	u32 sequence;
	u32 srqn;
	u32 position;
	u32 step;
	u32 grain_shift;
	u32 len;
};

#define TERN_BTH_VARIANT_MASK	(0xffULL << TERN_BTH_VARIANT_BYTE * BITS_PER_BYTE)

/* Starts from @pkt, which must have no other extended header than an XRCETH or a WETH. */
void tern_middle_init(struct tern_middle *middle, const struct tern_packet *pkt, u32 mtu_shift);

/* Returns the next two words of the headers, which follow @middle->base, in the same form. */
static inline u64 tern_middle_rest(const struct tern_middle *middle)
{
	u32 weth = middle->position << 24 >> (middle->grain_shift & 7);

	return swab64((u64)(middle->sequence | middle->position >> 8) << 32 | weth | middle->srqn);
}

/* Returns the CRC's head for headers of @len bytes that follow the register @seed. */
static inline struct tern_crc_head tern_middle_head(u32 seed, u64 base, u64 rest, u32 len)
{
	if (len == TERN_BTH_LEN)
		return (struct tern_crc_head) { (base ^ seed) << 32, base >> 32 | rest << 32 };
	return (struct tern_crc_head) { base ^ seed, rest };
}

/* Parses the BTH of a packet of @len bytes. Returns false if the packet cannot be valid. */
bool tern_header_parse_base(struct tern_packet *pkt, const u8 *bth, u32 len);
void tern_header_parse_extensions(struct tern_packet *pkt, const u8 *extensions);

/* Translates the timer field of an RNR NAK. */
u32 tern_rnr_microseconds(u8 code);

#endif /* TERN_HEADER_H */
