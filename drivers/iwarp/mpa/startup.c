// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds and parses MPA's Request and Reply frames, and applies the rules of their negotiation
 * (RFC 5044 and RFC 6581). These functions do no I/O; cm/handshake.c runs the exchange.
 */
#include <linux/bitfield.h>
#include <tern/compat.h>
#include <tern/core/device.h>

#include "startup.h"

#define KEY_LEN		16
#define FLAGS_AT	16
#define REVISION_AT	17
#define DATA_LEN_AT	18

#define FLAG_MARKERS	BIT(7)
#define FLAG_CRC	BIT(6)
#define FLAG_REJECT	BIT(5)
#define FLAG_ENHANCED	BIT(4)
#define FLAG_LARGE	BIT(3)

/* The fields of the word that starts the private data of an enhanced frame. */
#define PEER_TO_PEER	BIT(31)
#define RTR_SEND	BIT(30)
#define IRD		GENMASK(29, 16)
#define RTR_WRITE	BIT(15)
#define RTR_READ	BIT(14)
#define ORD		GENMASK(13, 0)

/* This value of IRD or ORD means that the consumers agree on the depth themselves. */
#define NO_DEPTH	FIELD_MAX(ORD)

static const char *mpa_key(bool reply)
{
	return reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

static u32 mpa_build_enhanced_word(const struct mpa_message *message)
{
	return (message->peer_to_peer ? PEER_TO_PEER : 0) |
	       (message->rtr & MPA_RTR_SEND ? RTR_SEND : 0) |
	       (message->rtr & MPA_RTR_WRITE ? RTR_WRITE : 0) |
	       (message->rtr & MPA_RTR_READ ? RTR_READ : 0) |
	       FIELD_PREP(IRD, message->omits_ird ? NO_DEPTH : message->ird) |
	       FIELD_PREP(ORD, message->omits_ord ? NO_DEPTH : message->ord);
}

u32 mpa_startup_build(const struct mpa_message *message, u8 *to)
{
	u32 len = MPA_STARTUP_HEADER_LEN;

	memcpy(to, mpa_key(message->reply), KEY_LEN);
	to[FLAGS_AT] = (message->markers ? FLAG_MARKERS : 0) | (message->crc ? FLAG_CRC : 0) |
		       (message->reject ? FLAG_REJECT : 0) |
		       (message->enhanced ? FLAG_ENHANCED : 0) |
		       (message->large_frames ? FLAG_LARGE : 0);
	to[REVISION_AT] = message->revision;
	if (message->enhanced) {
		put_unaligned_be32(mpa_build_enhanced_word(message), to + len);
		len += sizeof(__be32);
	}
	if (message->data_len)
		memcpy(to + len, message->data, message->data_len);
	len += message->data_len;
	put_unaligned_be16(len - MPA_STARTUP_HEADER_LEN, to + DATA_LEN_AT);
	return len;
}

static void mpa_parse_enhanced_word(struct mpa_message *message)
{
	u32 word = get_unaligned_be32(message->data);

	message->data += sizeof(__be32);
	message->data_len -= sizeof(__be32);
	message->ird = FIELD_GET(IRD, word);
	message->ord = FIELD_GET(ORD, word);
	message->peer_to_peer = word & PEER_TO_PEER;
	if (message->peer_to_peer)
		message->rtr = (word & RTR_SEND ? MPA_RTR_SEND : 0) |
			       (word & RTR_WRITE ? MPA_RTR_WRITE : 0) |
			       (word & RTR_READ ? MPA_RTR_READ : 0);
}

int mpa_startup_parse(struct mpa_message *message, bool reply, const u8 *from, u32 len)
{
	u32 data_len;
	u8 flags;

	/* The key is checked as it arrives, so that another protocol fails at its first byte. */
	if (memcmp(from, mpa_key(reply), min_t(u32, len, KEY_LEN)))
		return -EPROTO;
	if (len < MPA_STARTUP_HEADER_LEN)
		return MPA_STARTUP_HEADER_LEN - len;

	data_len = get_unaligned_be16(from + DATA_LEN_AT);
	if (data_len > MPA_MAX_PRIVATE_DATA || !from[REVISION_AT])
		return -EPROTO;
	if (len < MPA_STARTUP_HEADER_LEN + data_len)
		return MPA_STARTUP_HEADER_LEN + data_len - len;

	flags = from[FLAGS_AT];
	*message = (struct mpa_message) {
		.reply = reply,
		.revision = from[REVISION_AT],
		.markers = flags & FLAG_MARKERS,
		.crc = flags & FLAG_CRC,
		.reject = reply && flags & FLAG_REJECT,
		.large_frames = flags & FLAG_LARGE,
		.enhanced = from[REVISION_AT] > 1 && flags & FLAG_ENHANCED,
		.ird = NO_DEPTH,
		.ord = NO_DEPTH,
		.data_len = data_len,
		.data = from + MPA_STARTUP_HEADER_LEN,
	};
	if (!message->enhanced)
		return 0;
	if (data_len < sizeof(__be32))
		return -EPROTO;
	mpa_parse_enhanced_word(message);
	return 0;
}

bool mpa_startup_peek(bool reply, const u8 *from, u32 len, u8 *revision, u16 *data_len)
{
	if (len < MPA_STARTUP_HEADER_LEN || memcmp(from, mpa_key(reply), KEY_LEN))
		return false;
	*revision = from[REVISION_AT];
	*data_len = get_unaligned_be16(from + DATA_LEN_AT);
	return true;
}

/*
 * Chooses the cheapest RTR message on offer; enum mpa_rtr is in order of cost. If none is on
 * offer, the Reply must still name one.
 */
static u8 mpa_choose_rtr(u8 offered)
{
	return offered ? BIT(__ffs(offered)) : MPA_RTR_WRITE;
}

void mpa_make_reply(const struct mpa_message *request, struct mpa_message *reply)
{
	reply->reply = true;
	reply->revision = min_t(u8, request->revision, 2);
	reply->crc |= request->crc;
	reply->large_frames &= request->large_frames;
	reply->enhanced = request->enhanced;
	reply->peer_to_peer = request->peer_to_peer;
	reply->rtr = request->peer_to_peer ? mpa_choose_rtr(request->rtr) : MPA_RTR_NONE;
	reply->ord = min(reply->ord, request->ird);
	/*
	 * RFC 6581, 9.1: if the Request omits a depth, the Reply omits its counterpart, and this
	 * end keeps its own value.
	 */
	reply->omits_ird = request->ord == NO_DEPTH;
	reply->omits_ord = request->ird == NO_DEPTH;
	/* An RTR message that is a READ request counts against the IRD. */
	if (reply->rtr == MPA_RTR_READ)
		reply->ird = max_t(u16, reply->ird, 1);
}

enum mpa_result mpa_negotiate(const struct mpa_message *request, const struct mpa_message *reply,
			      bool initiator, struct mpa_terms *terms)
{
	const struct mpa_message *own = initiator ? request : reply;
	const struct mpa_message *peer = initiator ? reply : request;

	*terms = (struct mpa_terms) {
		.initiator = initiator,
		.sends_markers = peer->markers,
		.crc = request->crc || reply->crc,
		.large_frames = request->large_frames && reply->large_frames,
		.rtr = reply->rtr,
		.ird = own->ird,
		.ord = own->ord,
		.peer_gave_ird = peer->enhanced && peer->ird != NO_DEPTH,
	};
	if (!initiator)
		return MPA_AGREED;

	if (reply->revision > request->revision)
		return MPA_BAD_REVISION;

	/* The responder's ORD may exceed the IRD on offer. The IRD is then raised, if possible. */
	terms->ord = min(request->ord, reply->ird);
	if (reply->ord != NO_DEPTH)
		terms->ird = max(request->ird, reply->ord);
	if (terms->ird > TERN_MAX_RD_ATOMIC)
		return MPA_INSUFFICIENT_IRD;

	if (!reply->peer_to_peer)
		return MPA_AGREED;
	if (!(reply->rtr & request->rtr))
		return MPA_NO_COMMON_RTR;
	terms->rtr = mpa_choose_rtr(reply->rtr & request->rtr);
	return MPA_AGREED;
}
