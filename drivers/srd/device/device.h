/* SPDX-License-Identifier: GPL-2.0-only */
/* An SRD device: one address on one interface, and the state that all its peers share. */
#ifndef TERN_SRD_DEVICE_H
#define TERN_SRD_DEVICE_H

#include <linux/rhashtable-types.h>
#include <linux/siphash.h>
#include <tern/core/why.h>
#include <tern/packet/udp.h>
#include <tern_reasons/srd.h>

#include "../wire.h"
#include "counters.h"

/* For allocations on the data path, whose failure is only a lost packet or a later retry. */
#define SRD_GFP	(GFP_ATOMIC | __GFP_NOWARN | __GFP_NOMEMALLOC)

/* The module's parameters, which options.c describes. All but the port may change at any time. */
struct srd_options {
	u32 udp_port;
	bool amazon_ids;
	u32 timeout;
	u32 max_peers;
};

/**
 * struct srd_account - a quota of peers; see account.c
 * @refs: one reference for the account's owner, and one for each peer
 * @connecting: the number of those peers whose HELLO has had no response yet
 * @memcg: the memory cgroup that pays for the peers, or NULL
 */
struct srd_account {
	refcount_t refs;
	atomic_t connecting;
	struct mem_cgroup *memcg;
};

/**
 * struct srd_peers - the table of a device's peers; see peer.c
 * @lock: guards changes to @table, @all and @closed
 * @table: finds a peer by its addresses, under RCU
 * @all: the same peers, for @reaper
 * @closed: the device is being released, and takes no more peers
 * @inbound: the account for peers that send first. It is NULL if @table could not be created.
 * @reaper: removes idle peers
 */
struct srd_peers {
	spinlock_t lock;		/* held with bottom halves off */
	struct rhashtable table;
	struct hlist_head all;
	bool closed;
	struct srd_account *inbound;
	struct delayed_work reaper;
};

/**
 * struct srd_device - an SRD device
 * @dev: the core's part
 * @link: the part that sends bursts
 * @binding: the entry in SRD's UDP port
 * @efa_parent: the parent in sysfs if the device shows EFA ids, or NULL
 * @gid_lock: guards @gid
 * @gid: the device's address, which is zero while the interface has none
 * @gid_work: chooses @gid again
 * @inet_notifier: watches the interface's IPv4 addresses
 * @inet6_notifier: watches the interface's IPv6 addresses
 * @enabled: the device is registered, and so can announce a change of @gid
 * @cookie_key: the secret with which cookies are signed
 * @remembers_since: the device still knows every session that it has served since this time
 * @queued_requests: the number of READ requests and probes that wait for their responses
 * @peers: the devices with which this one has sessions
 */
struct srd_device {
	struct tern_device dev;
	struct tern_link link;
	struct tern_udp_binding binding;
	struct platform_device *efa_parent;

	seqlock_t gid_lock;
	union ib_gid gid;
	struct work_struct gid_work;
	struct notifier_block inet_notifier;
	struct notifier_block inet6_notifier;
	bool enabled;

	siphash_key_t cookie_key;
	atomic64_t remembers_since;
	atomic_t queued_requests;
	struct srd_peers peers;
};

static inline struct srd_device *to_srd_device(struct tern_device *dev)
{
	return container_of(dev, struct srd_device, dev);
}

/* SRD's clock keeps counting while the host is suspended, because a peer's clock does too. */
static inline u64 srd_now(void)
{
	return ktime_get_boottime_ns();
}

static inline bool srd_same_gid(const union ib_gid *a, const union ib_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline union ib_gid srd_gid(const struct srd_device *srd)
{
	union ib_gid gid;
	unsigned int seq;

	do {
		seq = read_seqbegin(&srd->gid_lock);
		gid = srd->gid;
	} while (read_seqretry(&srd->gid_lock, seq));
	return gid;
}

/* account.c */
struct srd_account *srd_account_create(struct mm_struct *mm);
void srd_account_put(struct srd_account *account);
void *srd_account_alloc_peer(struct srd_account *account, size_t size);

/* address.c */
void srd_address_start(struct srd_device *srd);
void srd_address_stop(struct srd_device *srd);
bool srd_can_reach(const union ib_gid *from, const union ib_gid *to);
struct tern_why srd_unreachable_why(const union ib_gid *from, const union ib_gid *to);

/* cookie.c */
void srd_cookies_init(struct srd_device *srd);
u64 srd_cookie_issue(const struct srd_device *srd, const struct tern_av *av);
u64 srd_cookie_time(const struct srd_device *srd, const struct tern_av *av, u64 cookie);
void srd_sessions_forget_until(struct srd_device *srd, s64 last_served);
u32 srd_sessions_memory_us(const struct srd_device *srd, u64 replaced_at);

/* efa_ids.c */
extern struct platform_driver srd_efa_parent_driver;
int srd_efa_ids_add(struct srd_device *srd);
void srd_efa_ids_remove(struct srd_device *srd);

/* options.c */
extern struct srd_options srd_options;

/* port.c */
extern const struct ib_device_ops srd_port_ops;
u32 srd_max_payload(const struct tern_device *dev);

#endif /* TERN_SRD_DEVICE_H */
