// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the recent records of each user. A record outlives its process and its device, since people
 * ask why after their program has ended.
 *
 * Nothing is allocated until something goes wrong. A user's log then has a short list for each kind
 * of record, so that a flood of dropped packets cannot push out a failed request, and one user's
 * failures cannot push out another's. An event that is like a recorded one only updates its record.
 */
#include <linux/pid_namespace.h>
#include <linux/xarray.h>
#include <tern/compat.h>

#include "log.h"

#define RECORDS_PER_KIND	32
#define MAX_LOGS		256

/* One user's containers may have thousands of user ids, which must not push out all other logs. */
#define MAX_LOGS_PER_CREATOR	32

/* A record is not worth a share of the emergency reserves. */
#define LOG_GFP			(GFP_NOWAIT | __GFP_NOWARN)

struct log_entry {
	struct list_head node;
	struct tern_owner owner;
	struct tern_why_record record;
};

/**
 * struct user_log - the records of one user
 * @node: the entry in @logs_by_age
 * @uid: the index in @logs
 * @creator: as in the &struct tern_owner of the first record
 * @entries: for each kind, a list of &struct log_entry, the most recently updated first
 */
struct user_log {
	struct list_head node;
	unsigned long uid;
	kuid_t creator;
	struct list_head entries[TERN_WHY_NR_KINDS];
};

/* The xarray's lock guards everything in this file. It is taken in any context. */
static DEFINE_XARRAY_FLAGS(logs, XA_FLAGS_LOCK_IRQ);
static LIST_HEAD(logs_by_age);
static unsigned int nr_logs;
static u64 last_serial;

static bool log_shows(const struct tern_log_reader *reader, const struct tern_owner *owner)
{
	if (owner->pid && owner->start_time < reader->since)
		return false;
	if (reader->pid)
		return owner->pid == reader->pid;
	return !owner->pid || !reader->pid_ns || owner->pid_ns == reader->pid_ns;
}

/* Frees the entries that @reader sees, and the log itself if that leaves it empty. */
static void log_forget(struct user_log *log, const struct tern_log_reader *reader)
{
	struct log_entry *entry, *next;
	bool empty = true;

	for (int kind = 0; kind < TERN_WHY_NR_KINDS; kind++) {
		list_for_each_entry_safe(entry, next, &log->entries[kind], node) {
			if (log_shows(reader, &entry->owner)) {
				list_del(&entry->node);
				kfree(entry);
			}
		}
		empty &= list_empty(&log->entries[kind]);
	}
	if (!empty)
		return;
	__xa_erase(&logs, log->uid);
	list_del(&log->node);
	nr_logs--;
	kfree(log);
}

/*
 * If a limit is reached, frees the log that was written longest ago: among the logs of @creator's
 * containers, or else among all.
 */
static void log_make_room(kuid_t creator)
{
	const struct tern_log_reader everything = {};
	unsigned int count = 0;
	struct user_log *log;

	list_for_each_entry(log, &logs_by_age, node) {
		if (uid_eq(log->creator, creator) && log->uid != __kuid_val(creator) &&
		    ++count == MAX_LOGS_PER_CREATOR) {
			log_forget(log, &everything);
			return;
		}
	}
	if (nr_logs == MAX_LOGS)
		log_forget(list_last_entry(&logs_by_age, struct user_log, node), &everything);
}

static struct user_log *log_get(const struct tern_owner *owner)
{
	unsigned long uid = __kuid_val(owner->uid);
	struct user_log *log = xa_load(&logs, uid);

	if (log) {
		list_move(&log->node, &logs_by_age);
		return log;
	}
	log_make_room(owner->creator);

	log = kmalloc_obj(*log, LOG_GFP);
	if (!log || __xa_insert(&logs, uid, log, LOG_GFP)) {
		kfree(log);
		return NULL;
	}
	log->uid = uid;
	log->creator = owner->creator;
	for (int kind = 0; kind < TERN_WHY_NR_KINDS; kind++)
		INIT_LIST_HEAD(&log->entries[kind]);
	list_add(&log->node, &logs_by_age);
	nr_logs++;
	return log;
}

/*
 * The numbers of a drop or a stall change from packet to packet, and only the latest are kept. For
 * the other kinds, different numbers are a different mistake.
 */
static bool log_is_repeat(const struct log_entry *entry, const struct tern_owner *owner,
			  const struct tern_why_record *record)
{
	const struct tern_why_record *old = &entry->record;

	if (old->reason != record->reason || old->qpn != record->qpn ||
	    old->status != record->status || entry->owner.pid != owner->pid ||
	    entry->owner.start_time != owner->start_time || strcmp(old->device, record->device))
		return false;
	return record->kind == TERN_WHY_DROPPED || record->kind == TERN_WHY_NOTED ||
	       !memcmp(old->numbers, record->numbers, sizeof(old->numbers));
}

/* Takes the entry for an event off a list: that of a like event, a new one, or the oldest. */
static struct log_entry *log_take_entry(struct list_head *list, const struct tern_owner *owner,
					const struct tern_why_record *record)
{
	struct log_entry *entry;
	unsigned int length = 0;

	list_for_each_entry(entry, list, node) {
		if (log_is_repeat(entry, owner, record)) {
			list_del(&entry->node);
			return entry;
		}
		length++;
	}

	if (length == RECORDS_PER_KIND) {
		entry = list_last_entry(list, struct log_entry, node);
		list_del(&entry->node);
	} else {
		entry = kmalloc_obj(*entry, LOG_GFP);
	}
	if (entry)
		entry->record = (struct tern_why_record) { .serial = ++last_serial };
	return entry;
}

/* Records an event, or as many as a count in @record says. The serial in @record is ignored. */
void tern_log_add(const struct tern_owner *owner, const struct tern_why_record *record)
{
	struct log_entry *entry;
	struct user_log *log;
	unsigned long flags;

	xa_lock_irqsave(&logs, flags);
	log = log_get(owner);
	entry = log ? log_take_entry(&log->entries[record->kind], owner, record) : NULL;
	if (entry) {
		u64 serial = entry->record.serial, count = entry->record.count;

		entry->owner = *owner;
		entry->record = *record;
		entry->record.serial = serial;
		entry->record.count = count + (record->count ?: 1);
		list_add(&entry->node, &log->entries[record->kind]);
	}
	xa_unlock_irqrestore(&logs, flags);
}

/* Returns a reader in the current PID namespace, of one user's records or of everyone's. */
struct tern_log_reader tern_log_reader_for(kuid_t uid, bool everyone)
{
	struct pid_namespace *ns = task_active_pid_ns(current);
	struct tern_log_reader reader = {
		.first_uid = everyone ? 0 : __kuid_val(uid),
		.last_uid = __kuid_val(everyone ? INVALID_UID : uid),
		.until = READ_ONCE(last_serial),
	};

	if (ns->level) {
		reader.pid_ns = ns->ns.inum;
		/* A namespace's init is not released while the caller lives in the namespace. */
		rcu_read_lock();
		reader.since = READ_ONCE(ns->child_reaper)->group_leader->start_time;
		rcu_read_unlock();
	}
	return reader;
}

static const struct log_entry *log_find_next(const struct user_log *log,
					     const struct tern_log_reader *reader)
{
	const struct log_entry *entry, *next = NULL;

	for (int kind = 0; kind < TERN_WHY_NR_KINDS; kind++)
		list_for_each_entry(entry, &log->entries[kind], node)
			if (entry->record.serial > reader->after &&
			    entry->record.serial <= (next ? next->record.serial : reader->until) &&
			    log_shows(reader, &entry->owner))
				next = entry;
	return next;
}

/* Copies the reader's next record, and advances the reader. Returns false if there is none. */
bool tern_log_read(struct tern_log_reader *reader, struct tern_why_record *record)
{
	for (;; reader->first_uid++, reader->after = 0) {
		unsigned long uid = reader->first_uid;
		const struct log_entry *entry;
		struct user_log *log;

		xa_lock_irq(&logs);
		log = xa_find(&logs, &reader->first_uid, reader->last_uid, XA_PRESENT);
		/* The log that was being read may have been cleared meanwhile. */
		if (reader->first_uid != uid)
			reader->after = 0;
		entry = log ? log_find_next(log, reader) : NULL;
		if (entry) {
			*record = entry->record;
			record->pid = reader->pid_ns ? entry->owner.own_pid : entry->owner.pid;
			reader->after = record->serial;
		}
		xa_unlock_irq(&logs);
		if (entry || !log || reader->first_uid == reader->last_uid)
			return entry;
	}
}

void tern_log_clear(const struct tern_log_reader *reader)
{
	unsigned long uid = reader->first_uid;
	struct user_log *log;

	do {
		xa_lock_irq(&logs);
		log = xa_find(&logs, &uid, reader->last_uid, XA_PRESENT);
		if (log)
			log_forget(log, reader);
		xa_unlock_irq(&logs);
	} while (log && uid++ < reader->last_uid);
}

bool tern_why_next_own(u64 after, struct tern_why_record *record)
{
	struct tern_owner owner = tern_current_owner();
	struct tern_log_reader reader = tern_log_reader_for(owner.uid, false);

	reader.pid = owner.pid;
	reader.since = owner.start_time;
	reader.after = after;
	return tern_log_read(&reader, record);
}

void tern_log_exit(void)
{
	tern_log_clear(&(struct tern_log_reader) { .last_uid = __kuid_val(INVALID_UID) });
}
