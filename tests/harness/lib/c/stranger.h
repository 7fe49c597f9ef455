/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A scripted iWARP peer, the "stranger". It is a plain TCP socket that sends exactly what a case
 * tells it to. The say functions send, and the hear functions receive and check.
 */
#ifndef STRANGER_H
#define STRANGER_H

#include "bytes.h"
#include "cm.h"

#define MPA_MARKERS 0x80
#define MPA_CRC 0x40
#define MPA_REJECT 0x20
#define MPA_ENHANCED 0x10
#define MPA_LARGE 0x08

#define PEER_TO_PEER 0x80000000
#define RTR_SEND 0x40000000
#define RTR_WRITE 0x8000
#define RTR_READ 0x4000
#define NO_DEPTH 0x3fff
#define DEPTHS(ird, ord) ((ird) << 16 | (ord))

struct handshake {
	__u8 flags, revision;
	__u32 word;		/* with MPA_ENHANCED */
	__u16 data_length;
};

#define USUAL_HANDSHAKE ((struct handshake){ MPA_CRC | MPA_ENHANCED, 2, DEPTHS(2, 2) })

enum {
	OP_WRITE, OP_READ, OP_RESPONSE, OP_SEND, OP_SEND_INV, OP_TERMINATE = 7,
	OP_IMMEDIATE, OP_IMMEDIATE_SOLICITED, OP_ATOMIC, OP_ATOMIC_RESPONSE,
};

enum { ATOMIC_ADD = 0, ATOMIC_SWAP = 2 };

/* The header of an atomic request, in the order of the wire. */
struct atomic {
	__u32 op, id, stag;
	__u64 offset, data, mask, compare, compare_mask;
};

/* An MPA frame from its length field on, without the padding and the CRC. */
struct frame {
	__u32 length;
	__u8 bytes[65536 + 8];
};

struct stranger {
	int fd;
	bool crc;
	size_t *marked;		/* the bytes received so far, if markers were requested */
};

/* Each of the next five makes a message's last frame, and any payload is random. */
struct frame *tagged(__u8 opcode, __u32 stag, __u64 offset, __u32 length);
struct frame *untagged(__u8 opcode, __u32 msn, __u32 offset, __u32 length);
struct frame *read_request(__u32 msn, __u32 stag, __u64 offset, __u32 length);
struct frame *atomic_request(__u32 msn, struct atomic a);
struct frame *atomic_response(__u32 msn, __u32 id, __u64 original);
struct frame *not_last(struct frame *f);
/* Changes the length of the frame, and its length field. */
struct frame *resized(struct frame *f, __u32 length);
/* Writes the frame with its padding and CRC to @to, and returns its length on the wire. */
size_t seal(const struct frame *f, __u8 *to);
size_t write_handshake(struct handshake h, bool reply, __u8 *to);

/* call_at() connects from port A's address to port B's. await_calls() listens at port B's. */
struct stranger call_at(__u16 service);
#define call() call_at(SERVICE)
int await_calls(void);

void say_bytes(struct stranger s, const void *bytes, size_t length);
void say_handshake(struct stranger s, struct handshake h, bool reply);
/* Sends the frame, and frees it. */
void say(struct stranger s, struct frame *f);

struct handshake hear_handshake(struct stranger s, bool reply);
/* Receives a frame, and checks its padding, CRC and any markers. The markers are removed. */
struct frame *hear(struct stranger s);
/* Passes over READ responses, and returns the Terminate. The stream must then end with a FIN. */
struct frame *hear_terminate(struct stranger s, __u16 error);
/* Waits for the connection to end with @error, which is 0 for a FIN. */
void hear_end(struct stranger s, int error);

/*
 * Each runs a whole MPA handshake: the first with side B, which accepts the connection, and the
 * second with side A, which makes it.
 */
struct stranger meet_responder(struct pair *p, struct handshake request, struct handshake *reply);
struct stranger answer_initiator(struct pair *p, struct handshake reply, struct handshake *request);

#endif
