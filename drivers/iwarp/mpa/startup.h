/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * MPA's startup frames, the Request and the Reply, and the terms that they negotiate. RFC 5044
 * defines revision 1. RFC 6581 defines revision 2, whose enhanced frames add IRD, ORD and the
 * peer-to-peer model.
 */
#ifndef TERN_IWARP_MPA_STARTUP_H
#define TERN_IWARP_MPA_STARTUP_H

#include <linux/types.h>

#define MPA_STARTUP_HEADER_LEN		20
#define MPA_MAX_PRIVATE_DATA		512
#define MPA_MAX_STARTUP_LEN		(MPA_STARTUP_HEADER_LEN + MPA_MAX_PRIVATE_DATA)

/*
 * The kinds of ready-to-receive (RTR) message. In the peer-to-peer model, the initiator first
 * sends this zero-length message, after which the responder may send too.
 */
enum mpa_rtr {
	MPA_RTR_NONE = 0,
	MPA_RTR_WRITE = 1,
	MPA_RTR_READ = 2,
	MPA_RTR_SEND = 4,
};

/**
 * struct mpa_message - an MPA Request frame or Reply frame
 * @reply: the frame is a Reply
 * @revision: the revision of MPA, 1 or 2
 * @markers: the sender wants to receive markers
 * @crc: the sender wants CRCs
 * @reject: the Reply rejects the connection
 * @large_frames: the sender accepts frames that span TCP segments; an extension of siw's
 * @enhanced: the frame carries the members from @peer_to_peer to @omits_ord
 * @peer_to_peer: either end may be the first to send
 * @rtr: a mask of &enum mpa_rtr: the kinds that a Request offers, or the one that a Reply chooses
 * @ird: the number of incoming READ requests that the sender can have outstanding
 * @ord: the number of outgoing READ requests that the sender may have outstanding
 * @omits_ird: @ird is not sent, and the consumers must agree on it themselves
 * @omits_ord: @ord is not sent, and the consumers must agree on it themselves
 * @data_len: the length of @data
 * @data: the consumer's private data
 */
struct mpa_message {
	bool reply;
	u8 revision;
	bool markers;
	bool crc;
	bool reject;
	bool large_frames;
	bool enhanced;
	bool peer_to_peer;
	u8 rtr;
	u16 ird;
	u16 ord;
	bool omits_ird;
	bool omits_ord;
	u16 data_len;
	const void *data;
};

/**
 * struct mpa_terms - what a Request and its Reply have negotiated, as one end sees it
 * @initiator: this end sent the Request
 * @sends_markers: this end must insert markers
 * @crc: frames have CRCs, in both directions
 * @large_frames: this end may send frames that span TCP segments
 * @rtr: the &enum mpa_rtr that the initiator must send first
 * @ird: the limit on outstanding READ and atomic requests from the peer
 * @ord: the limit on outstanding READ and atomic requests to the peer
 * @peer_gave_ird: the peer has stated its IRD, so it is known to take @ord requests
 */
struct mpa_terms {
	bool initiator;
	bool sends_markers;
	bool crc;
	bool large_frames;
	u8 rtr;
	u16 ird;
	u16 ord;
	bool peer_gave_ird;
};

enum mpa_result {
	MPA_AGREED,
	MPA_BAD_REVISION,
	MPA_INSUFFICIENT_IRD,
	MPA_NO_COMMON_RTR,
};

/* Writes a startup frame to @to, which has MPA_MAX_STARTUP_LEN bytes. Returns its length. */
u32 mpa_startup_build(const struct mpa_message *message, u8 *to);

/**
 * mpa_startup_parse() - parse the startup frame at the start of a TCP stream
 * @message: filled in once the frame is complete; its private data then points into @from
 * @reply: a Reply is expected, and not a Request
 * @from: the bytes that have arrived
 * @len: the number of bytes at @from
 *
 * Return: the number of bytes to read before calling again; 0 if the frame is complete; or -EPROTO
 * if the bytes are not a valid startup frame.
 */
int mpa_startup_parse(struct mpa_message *message, bool reply, const u8 *from, u32 len);

/*
 * Looks into bytes that mpa_startup_parse() has refused. Returns false if they are of another
 * protocol. Otherwise gives the revision and the length of private data that their header states.
 */
bool mpa_startup_peek(bool reply, const u8 *from, u32 len, u8 *revision, u16 *data_len);

/*
 * Completes a Reply so that it suits @request. On entry, @reply has the responder's own
 * preferences, with its IRD and ORD.
 */
void mpa_make_reply(const struct mpa_message *request, struct mpa_message *reply);

/*
 * Works out the terms for one end. Even after a failure, @terms says how frames are formed, so
 * that a Terminate can be sent.
 */
enum mpa_result mpa_negotiate(const struct mpa_message *request, const struct mpa_message *reply,
			      bool initiator, struct mpa_terms *terms);

#endif /* TERN_IWARP_MPA_STARTUP_H */
