/* SPDX-License-Identifier: GPL-2.0-only */
/* What a transport has to know about strict mode. <tern_inject.h> lists the traits. */
#ifndef TERN_STRICT_H
#define TERN_STRICT_H

#include <tern/core/qp.h>
#include <tern_inject.h>

bool tern_strict_has(const struct tern_qp *qp, enum tern_strict_trait trait);

/**
 * tern_strict_puts_off_response() - tell whether a READ's response has to wait
 * @qp: a strict QP, with its receive side locked
 *
 * The response is left to the side's task, which runs after the packets that have already arrived.
 * So a WRITE overtakes the READ before it, as it may unless it has a fence.
 *
 * Return: true if the task has been scheduled, and the caller must send nothing now.
 */
bool tern_strict_puts_off_response(struct tern_qp *qp);

#endif /* TERN_STRICT_H */
