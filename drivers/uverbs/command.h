/* SPDX-License-Identifier: GPL-2.0-only */
/* The driver's part of a uverbs command and of its response. Each refusal gives its reason. */
#ifndef TERN_COMMAND_H
#define TERN_COMMAND_H

#include <tern/core/layout.h>

/* Returns the device of a verb that creates or changes an object. */
static inline const struct ib_device *tern_udata_device(struct ib_udata *udata)
{
	return tern_udata_context(udata)->ibucontext.device;
}

/* A newer provider's command may be longer. It is accepted if all the further bytes are zero. */
int tern_read_command(struct ib_udata *udata, void *command, size_t size);

/* Refuses a command whose reserved or unknown members, which are or-ed in @unknown, are not 0. */
int tern_check_command(struct ib_udata *udata, u64 unknown);

/*
 * A newer provider may expect a longer response. The fields that Tern lacks are set to zero. This
 * form also serves a query, whose @udata does not lead to its device.
 */
int tern_write_device_response(const struct ib_device *ibdev, struct ib_udata *udata,
			       const void *response, size_t size);

static inline int tern_write_response(struct ib_udata *udata, const void *response, size_t size)
{
	return tern_write_device_response(tern_udata_device(udata), udata, response, size);
}

#endif /* TERN_COMMAND_H */
