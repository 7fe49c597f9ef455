// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chooses the device's GID. The efa provider expects exactly one, so the GID is the best address
 * that the interface has, and is chosen again whenever the interface's addresses change.
 */
#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "device.h"

/* From the worst to the best. A deprecated IPv6 address ranks as a temporary one. */
enum srd_address_rank {
	RANK_NO_ADDRESS,
	RANK_LINK_LOCAL,
	RANK_TEMPORARY,
	RANK_IPV6,
	RANK_IPV4,
};

struct srd_address_choice {
	const union ib_gid *present;
	struct in6_addr best;
	enum srd_address_rank rank;
};

/* Among addresses of equal rank the present GID wins, so that its sessions survive. */
static void srd_address_consider(struct srd_address_choice *choice, const struct in6_addr *address,
				 enum srd_address_rank rank)
{
	if (rank > choice->rank ||
	    (rank == choice->rank && ipv6_addr_equal(address, tern_gid_address(choice->present)))) {
		choice->best = *address;
		choice->rank = rank;
	}
}

static void srd_address_consider_ipv4(struct srd_address_choice *choice, struct net_device *netdev)
{
	struct in_device *in_dev = __in_dev_get_rcu(netdev);
	const struct in_ifaddr *ifa;
	struct in6_addr address;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &address);
		srd_address_consider(choice, &address, RANK_IPV4);
	}
}

static enum srd_address_rank srd_address_rank_ipv6(const struct inet6_ifaddr *ifa)
{
	if (ipv6_addr_type(&ifa->addr) & IPV6_ADDR_LINKLOCAL)
		return RANK_LINK_LOCAL;
	return READ_ONCE(ifa->flags) & (IFA_F_TEMPORARY | IFA_F_DEPRECATED) ? RANK_TEMPORARY :
									      RANK_IPV6;
}

static void srd_address_consider_ipv6(struct srd_address_choice *choice, struct net_device *netdev)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *idev = __in6_dev_get(netdev);
	const struct inet6_ifaddr *ifa;

	if (!idev)
		return;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list)
		if (!(READ_ONCE(ifa->flags) & IFA_F_DADFAILED) &&
		    READ_ONCE(ifa->state) != INET6_IFADDR_STATE_DEAD)
			srd_address_consider(choice, &ifa->addr, srd_address_rank_ipv6(ifa));
	read_unlock_bh(&idev->lock);
#endif
}

/* Returns whether the GID has changed. */
static bool srd_address_choose(struct srd_device *srd)
{
	struct srd_address_choice choice = { .present = &srd->gid };

	/* IPv6 notifies just before it removes an address. Taking RTNL waits for the removal. */
	rtnl_lock();
	rcu_read_lock();
	srd_address_consider_ipv4(&choice, srd->dev.netdev);
	srd_address_consider_ipv6(&choice, srd->dev.netdev);
	rcu_read_unlock();
	rtnl_unlock();
	if (ipv6_addr_equal(&choice.best, tern_gid_address(&srd->gid)))
		return false;

	/* Another device may have served sessions at the new address, which this one never knew. */
	srd_sessions_forget_until(srd, srd_now());
	write_seqlock_bh(&srd->gid_lock);
	memcpy(&srd->gid, &choice.best, sizeof(srd->gid));
	write_sequnlock_bh(&srd->gid_lock);
	return true;
}

static void srd_address_work(struct work_struct *work)
{
	struct srd_device *srd = container_of(work, struct srd_device, gid_work);

	if (srd_address_choose(srd))
		tern_port_announce(&srd->dev, IB_EVENT_GID_CHANGE);
}

static int srd_address_changed(struct srd_device *srd, const struct net_device *netdev)
{
	if (netdev == srd->dev.netdev && net_eq(dev_net(netdev), srd->dev.net) &&
	    READ_ONCE(srd->enabled))
		schedule_work(&srd->gid_work);
	return NOTIFY_DONE;
}

static int srd_inet_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	return srd_address_changed(container_of(block, struct srd_device, inet_notifier),
				   ((struct in_ifaddr *)ifa)->ifa_dev->dev);
}

static int srd_inet6_event(struct notifier_block *block, unsigned long event, void *ifa)
{
	return srd_address_changed(container_of(block, struct srd_device, inet6_notifier),
				   ((struct inet6_ifaddr *)ifa)->idev->dev);
}

void srd_address_start(struct srd_device *srd)
{
	seqlock_init(&srd->gid_lock);
	INIT_WORK(&srd->gid_work, srd_address_work);
	srd_address_choose(srd);

	/* Registration fails only for a notifier block that is already registered. */
	srd->inet_notifier.notifier_call = srd_inet_event;
	srd->inet6_notifier.notifier_call = srd_inet6_event;
	register_inetaddr_notifier(&srd->inet_notifier);
	register_inet6addr_notifier(&srd->inet6_notifier);
}

void srd_address_stop(struct srd_device *srd)
{
	unregister_inet6addr_notifier(&srd->inet6_notifier);
	unregister_inetaddr_notifier(&srd->inet_notifier);
	cancel_work_sync(&srd->gid_work);
}

/* Returns whether @to is a unicast address of the same family as @from, which must not be zero. */
bool srd_can_reach(const union ib_gid *from, const union ib_gid *to)
{
	const struct in6_addr *source = tern_gid_address(from), *dest = tern_gid_address(to);
	__be32 ipv4 = dest->s6_addr32[3];

	if (ipv6_addr_any(source) || ipv6_addr_v4mapped(source) != ipv6_addr_v4mapped(dest))
		return false;
	if (ipv6_addr_v4mapped(dest))
		return !ipv4_is_zeronet(ipv4) && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
	return !ipv6_addr_any(dest) && !ipv6_addr_is_multicast(dest);
}

/* Returns why srd_can_reach() is false. */
struct tern_why srd_unreachable_why(const union ib_gid *from, const union ib_gid *to)
{
	if (ipv6_addr_any(tern_gid_address(from)))
		return TERN_WHY(SRD_NO_ADDRESS);
	return TERN_WHY(SRD_UNREACHABLE, TERN_GID(to), TERN_GID(from));
}
