/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Saying why. Code that refuses a verb, fails a request or a QP, or drops a packet gives a reason
 * from <tern_reasons/>, with the numbers for that reason's sentence:
 *
 *	return tern_qp_refuse(qp, -EINVAL, TERN_WHY(CUR_STATE_WRONG, attr->cur_qp_state, now));
 *
 * Each function here adds a record to the log of the user concerned, and fires the tracepoint
 * tern_why. All may be called in any context and under any lock. The user can read the numbers, so
 * they must tell nothing about another user's objects.
 */
#ifndef TERN_WHY_H
#define TERN_WHY_H

#include <linux/sched.h>
#include <tern/compat.h>
#include <tern/core/device.h>
#include <tern_why.h>

struct tern_qp;
struct tern_recv_wqe;
struct tern_send_wqe;

/**
 * struct tern_why - a reason, with the numbers for its sentence; passed by value
 * @numbers: one for each place in the sentence, in the order of the places. They come first, since
 *	sparse misreads a nested initializer at any other offset when it inlines a function.
 * @reason: the reason's code, or 0 if nothing is wrong
 */
struct tern_why {
	u64 numbers[TERN_WHY_NUMBERS];
	u16 reason;
};

#define TERN_WHY(name, ...)	((struct tern_why) { { __VA_ARGS__ }, TERN_REASON_##name })
#define TERN_NOTHING_WRONG	((struct tern_why) {})

/* A {place:gid} takes two numbers: these, for the halves 0 and 1 of the GID. */
static inline u64 tern_gid_half(const union ib_gid *gid, int half)
{
	return be64_to_cpu(half ? gid->global.interface_id : gid->global.subnet_prefix);
}

/* TERN_GID() takes a pointer to a GID, and gives both numbers. */
#define TERN_GID(...)	TERN_LIST(tern_gid_half(__VA_ARGS__, 0), tern_gid_half(__VA_ARGS__, 1))

/**
 * struct tern_owner - who made a QP, or called a verb; it holds no references
 * @uid: the effective user id, or INVALID_UID for the kernel
 * @creator: the user who created the process's outermost user namespace; outside any, @uid
 * @pid: the process id in the host's PID namespace, or 0 for the kernel
 * @pid_ns: the inode number of the process's own PID namespace
 * @own_pid: the process id in that namespace
 * @start_time: when the process started, which tells it from an earlier one with the same numbers
 * @name: the name of the process, or of the kernel consumer's module
 */
struct tern_owner {
	kuid_t uid;
	kuid_t creator;
	pid_t pid;
	u32 pid_ns;
	pid_t own_pid;
	u64 start_time;
	char name[TASK_COMM_LEN];
};

/* Returns the current process, or the kernel in an interrupt or a kernel thread. */
struct tern_owner tern_current_owner(void);

/* Returns the kernel consumer that has @pd. For a program's PD, or NULL, returns the process. */
struct tern_owner tern_pd_caller(struct ib_pd *pd);

/* Records that the current process has had @count verbs refused. @qpn may be TERN_WHY_NO_QP. */
__cold void tern_record_refusals(const struct ib_device *ibdev, u32 qpn, int err, u32 count,
				 struct tern_why why);
__cold void tern_record_for_qp(const struct tern_qp *qp, enum tern_why_kind kind, int status,
			       struct tern_why why);
__cold void tern_record_for_device(struct tern_device *dev, enum tern_why_kind kind,
				   struct tern_why why);
/* This is for what may be no RDMA device, such as a switch. Only the administrator sees it. */
__cold void tern_record_for_name(const char *name, enum tern_why_kind kind, struct tern_why why);

/* Tells @owner why a connection has failed. @qpn is that of its QP, or TERN_WHY_NO_QP. */
__cold void tern_record_for_connection(struct tern_device *dev, const struct tern_owner *owner,
				       u32 qpn, struct tern_why why);

/* Records why the current process's verb is refused, and returns @err, a negative errno. */
static inline int tern_refuse(const struct ib_device *ibdev, int err, struct tern_why why)
{
	tern_record_refusals(ibdev, TERN_WHY_NO_QP, err, 1, why);
	return err;
}

/* Does the same for a verb that a kernel consumer may call while any user's process is running. */
__cold int tern_pd_refuse(struct ib_pd *pd, int err, struct tern_why why);

/* Does the same for a verb on a QP that has been created. The record goes to the QP's owner. */
static inline int tern_qp_refuse(const struct tern_qp *qp, int err, struct tern_why why)
{
	tern_record_for_qp(qp, TERN_WHY_REFUSED, -err, why);
	return err;
}

/**
 * tern_send_fail() - mark a send request as failed; it completes in its turn
 * @qp: the QP
 * @wqe: the request, whose wr_id and opcode must have been set
 * @status: the status of its completion. A flush needs no reason, and is not marked in this way.
 * @why: the reason, whose code becomes the completion's vendor_err
 */
__cold void tern_send_fail(const struct tern_qp *qp, struct tern_send_wqe *wqe,
			   enum ib_wc_status status, struct tern_why why);

/* Does the same for a receive request. The caller then completes it with @wqe->status. */
__cold void tern_recv_fail(const struct tern_qp *qp, struct tern_recv_wqe *wqe,
			   enum ib_wc_status status, struct tern_why why);

/* Counts and explains a dropped packet that was for a QP, or from one. The QP may be destroyed. */
__cold void tern_qp_drop(const struct tern_qp *qp, unsigned int counter, struct tern_why why);

/* Counts and explains a dropped packet that belongs to no QP. Only the administrator sees why. */
__cold void tern_drop(struct tern_device *dev, unsigned int counter, struct tern_why why);

/* Tells a QP's owner of something that is no failure yet, such as the cause of a stall. */
static inline void tern_qp_note(const struct tern_qp *qp, struct tern_why why)
{
	tern_record_for_qp(qp, TERN_WHY_NOTED, 0, why);
}

/**
 * tern_why_next_own() - read the records of the current process, one by one
 * @after: the serial of the last record that was read, or 0
 * @record: receives the next record
 *
 * Return: false if there is no further record.
 */
bool tern_why_next_own(u64 after, struct tern_why_record *record);

#endif /* TERN_WHY_H */
