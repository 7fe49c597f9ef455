/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records of reasons. record.c makes them, log.c keeps them, and netlink.c shows them to
 * "ternctl why".
 */
#ifndef TERN_WHY_LOG_H
#define TERN_WHY_LOG_H

#include <tern/core/why.h>

/**
 * struct tern_log_reader - which records someone may see, and how far they have read
 * @first_uid: the user id whose log is being read
 * @last_uid: the last user id whose log may be read. The kernel's log has that of INVALID_UID.
 * @pid_ns: the inode number of the reader's PID namespace, or 0 for the host's
 * @pid: if not 0, only the records of this process of the host's namespace are seen
 * @since: the start time of that process, or else of the init of @pid_ns. Linux reuses the numbers
 *	of both, so the records of a process that started earlier are not seen.
 * @after: the serial of the last record that was read from the present log
 * @until: the highest serial to read, so that a flood of records cannot keep a reader going
 */
struct tern_log_reader {
	unsigned long first_uid;
	unsigned long last_uid;
	u32 pid_ns;
	pid_t pid;
	u64 since;
	u64 after;
	u64 until;
};

/* owner.c */
extern const struct tern_owner tern_kernel_owner;

/* log.c */
void tern_log_add(const struct tern_owner *owner, const struct tern_why_record *record);
struct tern_log_reader tern_log_reader_for(kuid_t uid, bool everyone);
bool tern_log_read(struct tern_log_reader *reader, struct tern_why_record *record);
void tern_log_clear(const struct tern_log_reader *reader);
void tern_log_exit(void);

/* netlink.c */
int tern_why_init(void);
void tern_why_exit(void);

#endif /* TERN_WHY_LOG_H */
