/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Saying why a verb fails. Tern's modules record the reasons for their own refusals. libtern
 * reports its own, and those of ib_uverbs and ib_core, so that "ternctl why" shows them all:
 *
 *	return refuse(context, EINVAL, TERN_WHY(VALUE_TOO_LOW, TERN_NAME_CQE, 0, 1));
 *
 * With TERN_WHY=1 in the environment, libtern also prints its process's records.
 */
#ifndef LIBTERN_WHY_H
#define LIBTERN_WHY_H

#include <tern_reasons/names.h>
#include <tern_reasons/objects.h>
#include <tern_reasons/posts.h>
#include <tern_reasons/provider.h>
#include <tern_reasons/queue.h>
#include <tern_reasons/registration.h>

#include "provider.h"

/* A reason from <tern_reasons/>, or 0 if libtern has none, and the numbers for its sentence. */
struct why {
	__u16 reason;
	__u64 numbers[TERN_WHY_NUMBERS];
};

#define TERN_WHY(name, ...)	((struct why) { TERN_REASON_##name, { __VA_ARGS__ } })
#define NO_REASON		((struct why) {})

/* why.c: these report @why unless it is NO_REASON, set errno to @error, and return @error. */
[[gnu::cold]]
int refuse(struct ibv_context *context, int error, struct why why);
[[gnu::cold]]
int refuse_for_qp(struct ibv_qp *qp, int error, struct why why);

/* Does the same for @count refusals of a post. @qp is NULL for an SRQ or a work queue. */
[[gnu::cold]]
int refuse_posts(struct ibv_context *context, struct ibv_qp *qp, int error, __u32 count,
		 struct why why);

static inline void *refuse_object(struct ibv_context *context, int error, struct why why)
{
	refuse(context, error, why);
	return NULL;
}

/* These return 0, or refuse the verb. The first two give @error if @flags has an unknown bit. */
int check_flags(struct ibv_context *context, int error, enum tern_name name, __u64 flags,
		__u64 known);
int check_comp_mask(struct ibv_context *context, int error, __u64 mask, __u64 known);
int check_mask_has(struct ibv_context *context, __u64 mask, __u64 needed);
int check_given(struct ibv_context *context, enum tern_name name, const void *object);
int check_range(struct ibv_context *context, enum tern_name name, __u64 value, __u64 least,
		__u64 most);

/* why_print.c */
extern bool why_is_printed;

void why_read_environment(void);
void why_add_context(struct ibv_context *context);
void why_remove_context(struct ibv_context *context);

/* If records are printed at all, prints those that have not been yet. errno is preserved. */
[[gnu::cold]]
void why_print(struct ibv_context *context);

#endif /* LIBTERN_WHY_H */
