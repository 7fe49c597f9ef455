/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Tern's values for enhanced connection establishment (ECE). Programs see them in ibv_query_ece()
 * and ibv_set_ece(), and the connection manager carries them in its REQ and REP messages.
 */
#ifndef TERN_UAPI_ECE_H
#define TERN_UAPI_ECE_H

/* This is Tern's OUI, whatever vendor id a device has been told to report. */
#define TERN_ECE_VENDOR_ID		0x02544e

/* The extensions that a QP may use. The last two need selective repeat. */
#define TERN_ECE_BURSTS			0x0001
#define TERN_ECE_SELECTIVE_REPEAT	0x0002
#define TERN_ECE_MULTIPATH		0x0004
#define TERN_ECE_CONGESTION_WINDOW	0x0008
#define TERN_ECE_EXTENSIONS		0x000f

/*
 * Options of 0 stand for a peer that has no ECE, and so restrict nothing. This bit tells a choice
 * of no extensions from that.
 */
#define TERN_ECE_CHOSEN			0x8000

#endif /* TERN_UAPI_ECE_H */
