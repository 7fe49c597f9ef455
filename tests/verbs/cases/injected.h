/* SPDX-License-Identifier: GPL-2.0-only */
/* Adding rules of "ternctl inject" that concern only the running case. */
#ifndef INJECTED_H
#define INJECTED_H

#include <stdio.h>
#include <tern_reasons/inject.h>

#include "ethernet.h"
#include "work.h"

#define device_of(side)	ibv_get_device_name((side)->port->device)

#define inject(rule, ...) \
	run_command("exec ternctl inject " rule " pid %d >/dev/null", ##__VA_ARGS__, getpid())
#define inject_at(side, rule)	inject(rule " %s", qp_words(side))

/* Returns the selectors of a side's QP. They are valid until the next call. */
static inline const char *qp_words(const struct side *s)
{
	static char words[100];

	snprintf(words, sizeof(words), "dev %s qp %u", device_of(s), s->qp->qp_num);
	return words;
}

/* Checks that the kernel refuses a rule for a side's QP, with a message that has @text. */
static inline void refused_at(const struct side *s, const char *rule, const char *text)
{
	run_command("ternctl inject %s %s 2>&1 >/dev/null | grep -q '%s'", rule, qp_words(s), text);
}

/* The stock siw provider's completions have no vendor_err. */
static inline void expect_injected(struct ibv_cq *cq, __u64 id, enum ibv_wc_status status)
{
	struct ibv_wc wc = expect_completion(cq, id, status);

	if (!stock_rnic)
		check_eq(wc.vendor_err, TERN_REASON_INJECTED);
}

#endif
