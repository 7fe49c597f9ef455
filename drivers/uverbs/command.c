// SPDX-License-Identifier: GPL-2.0-only
/* Copies the driver's part of a uverbs command in, and that of its response out. */
#include <linux/uaccess.h>
#include <tern/core/why.h>
#include <tern_reasons/objects.h>

#include "command.h"

int tern_check_command(struct ib_udata *udata, u64 unknown)
{
	if (!unknown)
		return 0;
	return tern_refuse(tern_udata_device(udata), -EOPNOTSUPP, TERN_WHY(COMMAND_TOO_NEW));
}
EXPORT_SYMBOL_GPL(tern_check_command);

int tern_read_command(struct ib_udata *udata, void *command, size_t size)
{
	const struct ib_device *ibdev = tern_udata_device(udata);
	int err;

	if (udata->inlen < size)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(COMMAND_TOO_SHORT, udata->inlen, size));
	err = copy_struct_from_user(command, size, udata->inbuf, udata->inlen);
	if (err == -EFAULT)
		return tern_refuse(ibdev, err,
				   TERN_WHY(COMMAND_UNREACHABLE, false, (uintptr_t)udata->inbuf));
	return tern_check_command(udata, err);
}
EXPORT_SYMBOL_GPL(tern_read_command);

int tern_write_device_response(const struct ib_device *ibdev, struct ib_udata *udata,
			       const void *response, size_t size)
{
	if (udata->outlen < size)
		return tern_refuse(ibdev, -EINVAL,
				   TERN_WHY(RESPONSE_TOO_SHORT, udata->outlen, size));
	if (clear_user(udata->outbuf + size, udata->outlen - size) ||
	    copy_to_user(udata->outbuf, response, size))
		return tern_refuse(ibdev, -EFAULT,
				   TERN_WHY(COMMAND_UNREACHABLE, true, (uintptr_t)udata->outbuf));
	return 0;
}
EXPORT_SYMBOL_GPL(tern_write_device_response);
