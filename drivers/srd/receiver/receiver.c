// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens a receiver's sessions, takes SENDs and WRITEs, and sends SACKs. Each packet is delivered as
 * it arrives, in any order, so the receiver keeps none. A probe here is a tail-loss probe.
 */
#include "receiver.h"

/* Returns whether the request belongs to the session. A newer valid cookie starts a new session. */
bool srd_receiver_accept(struct srd_receiver *receiver, const struct srd_rx *rx)
{
	u64 cookie = be64_to_cpu(rx->header.cookie), time;

	if (likely(cookie && cookie == receiver->cookie))
		return true;
	time = srd_cookie_time(rx->srd, &rx->arrival->av, cookie);
	if (time <= receiver->cookie_time)
		return false;

	if (receiver->cookie)
		receiver->replaced_at = srd_now();
	srd_respond_drop_all(receiver);
	memset(&receiver->window, 0, sizeof(receiver->window));
	receiver->cookie = cookie;
	receiver->cookie_time = time;
	receiver->next_response_psn = 0;
	receiver->echo = 0;
	receiver->marks = 0;
	receiver->duplicates = 0;
	receiver->sack_due = false;
	return true;
}

static enum srd_status srd_receiver_deliver(const struct srd_window *window,
					    const struct srd_rx *rx, u32 psn)
{
	if (srd_kind_of(&rx->header) == SRD_WRITE &&
	    !srd_window_accepted(window, psn, srd_write_needed(&rx->write)))
		return SRD_EARLY;
	return srd_deliver(rx);
}

/* Takes a SEND, a packet of a WRITE, or a placeholder for either. */
static void srd_receiver_take_data(struct srd_receiver *receiver, const struct srd_rx *rx, u32 psn)
{
	bool placeholder = srd_is_placeholder(&rx->header);
	struct srd_window *window = &receiver->window;

	receiver->marks += rx->arrival->congested;
	receiver->sack_due |= rx->header.kind & SRD_ACK_REQ || rx->arrival->congested;

	if (unlikely(!srd_window_is_new(window, psn))) {
		if (!placeholder) {
			srd_count(rx, TERN_DUPLICATE_REQUEST);
			receiver->duplicates++;
		}
		return;
	}
	if (unlikely(psn != window->arrived.psn))
		srd_count(rx, TERN_OUT_OF_SEQUENCE);
	srd_window_record(window, psn, placeholder ? SRD_PLACEHOLDER_ONLY :
						     srd_receiver_deliver(window, rx, psn));
}

/* Takes a request of the present session. srd_receiver_run() sends what the request calls for. */
void srd_receiver_take(struct srd_receiver *receiver, const struct srd_rx *rx)
{
	const struct srd_header *header = &rx->header;
	u32 psn = be32_to_cpu(header->psn), una_offset = be16_to_cpu(header->una_offset);
	enum srd_kind kind = srd_kind_of(header);

	receiver->last_request = jiffies;
	if (kind == SRD_READ_REQUEST || kind == SRD_READ_PROBE) {
		srd_respond_enqueue(receiver, rx);
		return;
	}
	/* A probe has the PSN after the last packet's, so its offset may be larger by one. */
	if (una_offset > TERN_MAX_SPAN || (una_offset == TERN_MAX_SPAN && kind != SRD_SEND_PROBE)) {
		srd_drop_inconsistent(rx);
		return;
	}

	srd_window_advance(&receiver->window, psn - una_offset);
	receiver->entropy = rx->arrival->entropy;
	if (kind != SRD_SEND_PROBE) {
		srd_receiver_take_data(receiver, rx, psn);
	} else {
		receiver->echo = be32_to_cpu(header->echo);
		receiver->sack_due = true;
	}
}

static void srd_receiver_add_sack(struct srd_receiver *receiver, struct tern_burst *burst)
{
	const struct srd_window *window = &receiver->window;
	struct srd_header header = srd_header_for(SRD_SACK, receiver->cookie, window->arrived.psn);
	struct srd_sack_wire wire __uninitialized;
	struct tern_sack sack __uninitialized;
	struct srd_statuses statuses;
	u32 len;

	tern_scoreboard_to_sack(&window->arrived, &sack);
	sack.echo = receiver->echo;
	sack.marks = receiver->marks;
	sack.duplicates = receiver->duplicates;
	len = tern_sack_write(&sack, &wire.sack);

	statuses = srd_window_statuses(window, (u8 *)&wire + len);
	header.status_psn = cpu_to_be32(statuses.psn);
	header.status_count = cpu_to_be16(statuses.count);
	srd_burst_add_bytes(burst, &header, &wire, len + SRD_STATUS_BYTES(statuses.count));
	receiver->echo = 0;
	receiver->sack_due = false;
}

/* Runs one slice: the SACK, if one is due, and then responses to READ requests. */
void srd_receiver_run(struct srd_receiver *receiver)
{
	struct tern_burst burst;

	lockdep_assert_held(&receiver->lock);

	if (receiver->sack_due) {
		srd_burst_begin(&burst, &receiver->flow);
		if (!tern_burst_admit(&burst, true))
			return;
		tern_burst_steer(&burst, receiver->entropy);
		srd_receiver_add_sack(receiver, &burst);
		tern_burst_flush(&burst);
	}
	if (receiver->request_count)
		srd_respond_run(receiver);
}
