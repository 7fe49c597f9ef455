/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The common checks of a verb's arguments. Each returns 0, or records why the verb is refused and
 * returns a negative errno, so that checks can be chained with "?:".
 */
#ifndef TERN_ARGUMENTS_H
#define TERN_ARGUMENTS_H

#include <tern/core/why.h>
#include <tern_reasons/names.h>
#include <tern_reasons/objects.h>
#include <tern_reasons/registration.h>

static inline int tern_check_range(const struct ib_device *ibdev, enum tern_name name, u64 value,
				   u64 least, u64 most)
{
	if (value < least)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(VALUE_TOO_LOW, name, value, least));
	if (value > most)
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(VALUE_TOO_HIGH, name, value, most));
	return 0;
}

static inline int tern_check_flags(const struct ib_device *ibdev, enum tern_name name, u32 flags,
				   u32 known)
{
	if (!(flags & ~known))
		return 0;
	return tern_refuse(ibdev, -EOPNOTSUPP, TERN_WHY(FLAGS_UNSUPPORTED, name, flags & ~known));
}

static inline int tern_check_given(const struct ib_device *ibdev, enum tern_name name,
				   const void *object)
{
	return object ? 0 : tern_refuse(ibdev, -EINVAL, TERN_WHY(OBJECT_MISSING, name));
}

/* Checks a region's access flags. Cards differ in @err from one kind of region to another. */
static inline int tern_check_rights(const struct ib_device *ibdev, int err, u32 access, u32 known)
{
	if (!(access & ~known))
		return 0;
	return tern_refuse(ibdev, err, TERN_WHY(RIGHTS_UNSUPPORTED, access & ~known));
}

#endif /* TERN_ARGUMENTS_H */
