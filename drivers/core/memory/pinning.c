// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds out why ib_core could not pin a program's memory. ib_core gives only an errno, so this file
 * repeats its tests of the range and of the limit, and then looks at the program's mappings.
 */
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <tern_reasons/registration.h>

#include "mr.h"

/* The rights for which ib_access_writable() has the pages pinned for writing. */
#define WRITING_RIGHTS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
			 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND)

/*
 * A file's pages can be pinned unless they lie beyond its end, are in DAX, or would need writing
 * back. So a file gets the blame only if the range has no other fault.
 */
static struct tern_why pinning_check_mappings(u64 start, u64 length, int access)
{
	struct tern_why why = TERN_WHY(PINNING_FAILED, length, start);
	struct vm_area_struct *vma;

	for (u64 at = start; at - start < length; at = vma->vm_end) {
		vma = vma_lookup(current->mm, at);
		if (!vma)
			return TERN_WHY(REGION_UNMAPPED, at, at - start, length);
		if (vma->vm_flags & (VM_IO | VM_PFNMAP))
			return TERN_WHY(REGION_NOT_PINNABLE, at, false);
		if (!(vma->vm_flags & (VM_READ | VM_WRITE)))
			return TERN_WHY(REGION_UNREADABLE, at);
		if (access & WRITING_RIGHTS && !(vma->vm_flags & VM_WRITE))
			return TERN_WHY(REGION_READ_ONLY, at, access & WRITING_RIGHTS);
		if (vma->vm_file && why.reason == TERN_REASON_PINNING_FAILED)
			why = TERN_WHY(REGION_NOT_PINNABLE, at, true);
	}
	return why;
}

/* Returns why ib_umem_get_va() has just given the calling program the error @err. */
struct tern_why tern_pinning_why(u64 start, u64 length, int access, int err)
{
	u64 end = PAGE_ALIGN(start + length), needed = end - (start & PAGE_MASK);
	u64 locked = PFN_PHYS(atomic64_read(&current->mm->pinned_vm));
	u64 limit = rlimit(RLIMIT_MEMLOCK);
	struct tern_why why = TERN_WHY(PINNING_FAILED, length, start);

	if (start + length < start || end < start + length)
		return TERN_WHY(REGION_WRAPS, length, start);
	if (err == -EINVAL && !length)
		return TERN_WHY(REGION_EMPTY);
	if (err == -EINVAL && PFN_DOWN(needed) > UINT_MAX)
		return TERN_WHY(REGION_TOO_LONG, length);
	if (err == -EPERM || (err == -ENOMEM && needed + locked > limit && !capable(CAP_IPC_LOCK)))
		return TERN_WHY(MEMLOCK_LIMIT, needed, locked, limit);

	if (err != -ENOMEM && !mmap_read_lock_killable(current->mm)) {
		why = pinning_check_mappings(untagged_addr(start), length, access);
		mmap_read_unlock(current->mm);
	}
	return why;
}
