/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* What "ternctl inject" has done. <tern_why.h> explains the comments. */
#ifndef _UAPI_TERN_REASONS_INJECT_H
#define _UAPI_TERN_REASONS_INJECT_H

enum {
	/* injected by rule {rule} */
	TERN_REASON_INJECTED = 0xf00,
	/*
	 * injected by rule {rule}: {opcode:opcode} with wr_id {wr_id:x} has been made wrong, so
	 * that it fails with "{status:status}"
	 */
	TERN_REASON_INJECTED_WRONG = 0xf01,
	/* injected by rule {rule}: a message was kept from finding a receive request */
	TERN_REASON_INJECTED_RNR = 0xf02,
	/* injected by rule {rule}: a CQ that the QP uses has failed */
	TERN_REASON_INJECTED_CQ_ERROR = 0xf03,
	/* injected by rule {rule}: the SRQ has failed */
	TERN_REASON_INJECTED_SRQ_ERROR = 0xf04,
	/* injected by rule {rule}: the SRQ has raised its limit event */
	TERN_REASON_INJECTED_SRQ_LIMIT = 0xf05,
	/* injected by rule {rule}: the port has gone down, and carries nothing */
	TERN_REASON_INJECTED_PORT_DOWN = 0xf06,
	/* injected by rule {rule}: the device has had a fatal error */
	TERN_REASON_INJECTED_DEVICE_FATAL = 0xf07,
	/*
	 * injected by rule {rule}: the port has announced
	 * {event:a GID change|a LID change|a P_Key change|an SM change|a call to reregister}
	 */
	TERN_REASON_INJECTED_PORT_EVENT = 0xf08,
};

#endif /* _UAPI_TERN_REASONS_INJECT_H */
