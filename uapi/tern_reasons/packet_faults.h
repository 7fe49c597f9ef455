/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* What "ternctl inject" has done to packets. <tern_why.h> explains the comments. */
#ifndef _UAPI_TERN_REASONS_PACKET_FAULTS_H
#define _UAPI_TERN_REASONS_PACKET_FAULTS_H

enum {
	/*
	 * injected by rule {rule}: an {direction:outbound|inbound} packet with PSN {psn} was
	 * {fault:dropped|delayed|repeated|damaged}
	 */
	TERN_REASON_INJECTED_PACKET = 0xf80,
	/*
	 * injected by rule {rule}: a packet could not be delayed or repeated, since memory is short
	 * or {most} packets are waiting already
	 */
	TERN_REASON_INJECTED_NO_ROOM = 0xf81,
	/*
	 * injected by rule {rule}: an {direction:outbound|inbound} frame was
	 * {fault:delayed|damaged}
	 */
	TERN_REASON_INJECTED_FRAME = 0xf82,
};

#endif /* _UAPI_TERN_REASONS_PACKET_FAULTS_H */
