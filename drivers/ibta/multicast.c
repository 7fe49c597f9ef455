// SPDX-License-Identifier: GPL-2.0-only
/*
 * Attaches UD QPs to multicast groups. ib_core does not destroy a QP that is attached, and it
 * detaches the QPs of a program that dies or loses its device.
 *
 * The link layer is asked to join and leave outside the groups' lock. RoCE takes RTNL to do so,
 * while IPoIB detaches its QPs with RTNL held.
 */
#include <linux/rhashtable.h>
#include <tern_reasons/link.h>
#include <tern_reasons/transport.h>

#include "multicast.h"

/* The limit is needed because uverbs keeps an uncharged entry for each LID that a QP uses. */
#define MAX_ATTACHMENTS	4

/* The limits, as TERN_REASON_MULTICAST_LIMIT numbers them. */
enum { LIMIT_GROUPS, LIMIT_MEMBERS, LIMIT_ATTACHMENTS };

struct tern_groups {
	struct mutex lock;	/* guards changes to the table, and to each group in it */
	struct rhashtable table;
	u32 count;
};

static const struct rhashtable_params table_params = {
	.head_offset = offsetof(struct tern_group, node),
	.key_offset = offsetof(struct tern_group, gid),
	.key_len = sizeof(union ib_gid),
	.automatic_shrinking = true,
};

struct tern_group *tern_group_find(struct tern_hca *hca, const union ib_gid *gid)
{
	return rhashtable_lookup_fast(&hca->groups->table, gid, table_params);
}

void tern_hca_loop_back(struct tern_hca *hca, struct tern_flow *flow, struct sk_buff *skb)
{
	if (tern_group_find(hca, &flow->av.dgid))
		tern_link_loop_back(&hca->link, flow, skb);
}
EXPORT_SYMBOL_GPL(tern_hca_loop_back);

static struct tern_group *mcast_add_group(struct tern_groups *groups, const union ib_gid *gid)
{
	struct tern_group *group;

	if (groups->count == TERN_MAX_GROUPS)
		return NULL;
	group = kzalloc_obj(*group, GFP_KERNEL_ACCOUNT);
	if (!group)
		return NULL;

	group->gid = *gid;
	if (rhashtable_insert_fast(&groups->table, &group->node, table_params)) {
		kfree(group);
		return NULL;
	}
	groups->count++;
	return group;
}

static void mcast_remove_empty_group(struct tern_groups *groups, struct tern_group *group)
{
	if (group->member_count)
		return;
	rhashtable_remove_fast(&groups->table, &group->node, table_params);
	groups->count--;
	kfree_rcu(group, rcu);
}

static struct tern_member *mcast_find_member(struct tern_group *group, const struct ib_qp *ibqp)
{
	struct tern_member *member;

	hlist_for_each_entry(member, &group->members, node)
		if (member->qp->ibqp == ibqp)
			return member;
	return NULL;
}

/* All members of a group in one network share one membership of the link layer's. */
static struct tern_membership *mcast_find_membership(struct tern_group *group, u16 network)
{
	struct tern_member *member;

	hlist_for_each_entry(member, &group->members, node)
		if (member->network == network)
			return member->membership;
	return NULL;
}

/* Takes over the membership in *@offered, and clears that pointer, if the group needs it. */
static struct tern_why mcast_add_member(struct tern_group *group, struct ib_qp *ibqp,
					struct tern_membership **offered)
{
	struct tern_member *member = mcast_find_member(group, ibqp);

	if (member) {
		if (member->attachments == MAX_ATTACHMENTS)
			return TERN_WHY(MULTICAST_LIMIT, MAX_ATTACHMENTS, LIMIT_ATTACHMENTS);
		member->attachments++;
		return TERN_NOTHING_WRONG;
	}

	if (group->member_count == TERN_MAX_GROUP_QPS)
		return TERN_WHY(MULTICAST_LIMIT, TERN_MAX_GROUP_QPS, LIMIT_MEMBERS);
	member = kzalloc_obj(*member, GFP_KERNEL_ACCOUNT);
	if (!member)
		return TERN_WHY(NO_KERNEL_MEMORY);

	member->qp = tern_qp_find(to_tern_device(ibqp->device), ibqp->qp_num);
	member->network = (*offered)->network;
	member->attachments = 1;
	member->membership = mcast_find_membership(group, member->network);
	if (!member->membership)
		swap(member->membership, *offered);

	/* Adding at the head keeps a delivery in progress from meeting the same QP twice. */
	hlist_add_head_rcu(&member->node, &group->members);
	group->member_count++;
	return TERN_NOTHING_WRONG;
}

/* Returns the membership if no other member needs it, or else NULL. */
static struct tern_membership *mcast_remove_member(struct tern_group *group,
						   struct tern_member *member)
{
	struct tern_membership *membership = member->membership;

	if (--member->attachments)
		return NULL;

	hlist_del_rcu(&member->node);
	group->member_count--;
	kfree_rcu(member, rcu);
	return mcast_find_membership(group, membership->network) ? NULL : membership;
}

static int ibta_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct tern_hca *hca = to_tern_hca(to_tern_device(ibqp->device));
	struct tern_membership *spare = hca->ops->join_group(hca, gid, lid);
	struct tern_why why = TERN_WHY(NO_KERNEL_MEMORY);
	struct tern_group *group;

	if (IS_ERR(spare))
		return PTR_ERR(spare);

	mutex_lock(&hca->groups->lock);
	group = tern_group_find(hca, gid) ?: mcast_add_group(hca->groups, gid);
	if (group) {
		why = mcast_add_member(group, ibqp, &spare);
		mcast_remove_empty_group(hca->groups, group);
	} else if (hca->groups->count == TERN_MAX_GROUPS) {
		why = TERN_WHY(MULTICAST_LIMIT, TERN_MAX_GROUPS, LIMIT_GROUPS);
	}
	mutex_unlock(&hca->groups->lock);

	if (spare)
		hca->ops->leave_group(hca, spare);
	return why.reason ? tern_refuse(ibqp->device, -ENOMEM, why) : 0;
}

static int ibta_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct tern_hca *hca = to_tern_hca(to_tern_device(ibqp->device));
	struct tern_membership *spare = NULL;
	struct tern_member *member;
	struct tern_group *group;

	mutex_lock(&hca->groups->lock);
	group = tern_group_find(hca, gid);
	member = group ? mcast_find_member(group, ibqp) : NULL;
	if (member) {
		spare = mcast_remove_member(group, member);
		mcast_remove_empty_group(hca->groups, group);
	}
	mutex_unlock(&hca->groups->lock);

	if (spare)
		hca->ops->leave_group(hca, spare);
	if (member)
		return 0;
	return tern_refuse(ibqp->device, -EINVAL,
			   TERN_WHY(NOT_ATTACHED, ibqp->qp_num, TERN_GID(gid)));
}

static const struct ib_device_ops group_ops = {
	.attach_mcast = ibta_attach_mcast,
	.detach_mcast = ibta_detach_mcast,
};

int tern_groups_create(struct tern_hca *hca)
{
	struct tern_groups *groups = kzalloc_obj(*groups, GFP_KERNEL);
	int err;

	if (!groups)
		return -ENOMEM;

	err = rhashtable_init(&groups->table, &table_params);
	if (err) {
		kfree(groups);
		return err;
	}
	mutex_init(&groups->lock);
	hca->groups = groups;
	if (hca->ops->join_group)
		ib_set_device_ops(&hca->dev.ibdev, &group_ops);
	return 0;
}

void tern_groups_destroy(struct tern_hca *hca)
{
	if (!hca->groups)
		return;
	WARN_ON_ONCE(hca->groups->count);
	rhashtable_destroy(&hca->groups->table);
	kfree(hca->groups);
}
