// SPDX-License-Identifier: GPL-2.0-only
/*
 * A context's doorbell file, which rings a send doorbell without the parsing and the look-ups of a
 * uverbs ioctl. uapi/tern_provider.h says how a program uses it.
 *
 * The file is in procfs because procfs can revoke a file that is open. A descriptor therefore holds
 * neither the context, nor the device, nor this module. Each context has an entry of its own, since
 * procfs counts the calls in progress in the entry, and programs should not share that cache line.
 */
#define UVERBS_MODULE_NAME tern

#include <linux/idr.h>
#include <linux/proc_fs.h>
#include <rdma/uverbs_named_ioctl.h>
#include <rdma/uverbs_std_types.h>
#include <tern/core/qp.h>
#include <tern_provider.h>

#include "libtern_doorbell.h"

/**
 * struct tern_doorbell_file - a context's doorbell file
 * @dev: the context's device
 * @number: the file's name, which no other context has; never 0
 * @entry: the entry in procfs, or NULL until a program has asked for it
 * @invited: the thread that may open the entry once, or NULL; exchanged atomically
 */
struct tern_doorbell_file {
	struct tern_device *dev;
	u32 number;
	struct proc_dir_entry *entry;
	struct pid *invited;
};

static DEFINE_IDA(doorbell_numbers);

/* The directory exists only while it has entries. The lock also guards the making of an entry. */
static DEFINE_MUTEX(doorbell_files_lock);
static struct proc_dir_entry *directory;
static unsigned int directory_users;

/* A file's number may be used again, but only after all the QPs that had it have been destroyed. */
static long doorbell_proc_ioctl(struct file *file, unsigned int command, unsigned long qpn)
{
	const struct tern_doorbell_file *doorbell = file->private_data;
	struct tern_qp *qp;
	bool rang;

	if (unlikely(command != TERN_DOORBELL_SEND))
		return -ENOTTY;

	rcu_read_lock();
	qp = tern_number_find(&doorbell->dev->qps, qpn);
	rang = qp && qp->doorbell_file == doorbell->number && qp->qpn == qpn &&
	       tern_doorbell_try_ring(qp);
	rcu_read_unlock();
	return rang ? 0 : -ENOENT;
}

/* The file's mode lets anyone try. What counts is that the thread has just used the context. */
static int doorbell_proc_open(struct inode *inode, struct file *file)
{
	struct tern_doorbell_file *doorbell = pde_data(inode);
	struct pid *caller = task_pid(current);

	if (cmpxchg(&doorbell->invited, caller, NULL) != caller)
		return -EACCES;
	put_pid(caller);
	file->private_data = doorbell;
	return nonseekable_open(inode, file);
}

static const struct proc_ops doorbell_proc_ops = {
	.proc_open = doorbell_proc_open,
	.proc_ioctl = doorbell_proc_ioctl,
#ifdef CONFIG_COMPAT
	.proc_compat_ioctl = doorbell_proc_ioctl,
#endif
};

static void doorbell_put_directory(void)
{
	lockdep_assert_held(&doorbell_files_lock);

	if (!--directory_users)
		proc_remove(directory);
}

static int doorbell_create_entry(struct tern_doorbell_file *doorbell)
{
	char name[sizeof("4294967295")];

	lockdep_assert_held(&doorbell_files_lock);

	snprintf(name, sizeof(name), "%u", doorbell->number);
	if (!directory_users++)
		directory = proc_mkdir(TERN_DOORBELL_DIRECTORY, NULL);
	if (directory)
		doorbell->entry = proc_create_data(name, 0444, directory, &doorbell_proc_ops,
						   doorbell);
	if (doorbell->entry)
		return 0;
	doorbell_put_directory();
	return -ENOMEM;
}

int tern_libtern_alloc_doorbell_file(struct ib_udata *udata)
{
	struct tern_doorbell_file *doorbell = kzalloc_obj(*doorbell, GFP_KERNEL_ACCOUNT);
	struct tern_ucontext *context = tern_udata_context(udata);
	int number = doorbell ? ida_alloc_min(&doorbell_numbers, 1, GFP_KERNEL) : -ENOMEM;

	if (number < 0) {
		kfree(doorbell);
		return number;
	}
	doorbell->dev = to_tern_device(context->ibucontext.device);
	doorbell->number = number;
	context->doorbell_file = doorbell;
	return 0;
}

void tern_libtern_free_doorbell_file(struct tern_ucontext *context)
{
	struct tern_doorbell_file *doorbell = context->doorbell_file;

	if (doorbell->entry) {
		/* This may wait for a preempted caller, which must not hold up other contexts. */
		proc_remove(doorbell->entry);
		mutex_lock(&doorbell_files_lock);
		doorbell_put_directory();
		mutex_unlock(&doorbell_files_lock);
	}
	put_pid(doorbell->invited);
	ida_free(&doorbell_numbers, doorbell->number);
	kfree(doorbell);
}

u32 tern_libtern_doorbell_number(struct ib_udata *udata)
{
	return tern_udata_context(udata)->doorbell_file->number;
}

static int UVERBS_HANDLER(TERN_METHOD_DEVICE_OFFER_DOORBELL)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *context = ib_uverbs_get_ucontext(attrs);
	struct tern_doorbell_file *doorbell;
	int err;

	if (IS_ERR(context))
		return PTR_ERR(context);
	doorbell = container_of(context, struct tern_ucontext, ibucontext)->doorbell_file;
	if (!doorbell)
		return -EOPNOTSUPP;

	mutex_lock(&doorbell_files_lock);
	err = doorbell->entry ? 0 : doorbell_create_entry(doorbell);
	mutex_unlock(&doorbell_files_lock);
	if (err)
		return err;

	put_pid(xchg(&doorbell->invited, get_pid(task_pid(current))));
	return uverbs_copy_to(attrs, TERN_ATTR_DOORBELL_FILE, &doorbell->number,
			      sizeof(doorbell->number));
}

DECLARE_UVERBS_NAMED_METHOD(TERN_METHOD_DEVICE_OFFER_DOORBELL,
			    UVERBS_ATTR_PTR_OUT(TERN_ATTR_DOORBELL_FILE, UVERBS_ATTR_TYPE(u32),
						UA_MANDATORY));

ADD_UVERBS_METHODS(libtern_doorbell_methods, UVERBS_OBJECT_DEVICE,
		   &UVERBS_METHOD(TERN_METHOD_DEVICE_OFFER_DOORBELL));

const struct uapi_definition tern_libtern_doorbell_ioctls[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &libtern_doorbell_methods),
	{}
};
