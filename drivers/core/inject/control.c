// SPDX-License-Identifier: GPL-2.0-only
/* The generic netlink family of <tern_inject.h>. Each command runs under tern_inject_lock. */
#include <linux/module.h>
#include <linux/pid.h>
#include <net/genetlink.h>

#include "../admin.h"
#include "inject.h"

#define POSITIVE	NLA_POLICY_FULL_RANGE(NLA_U32, &positive)
#define NAME		{ .type = NLA_NUL_STRING, .len = TERN_INJECT_NAME_SIZE - 1 }

static struct genl_family inject_family;

/* Older kernels want these two to be writable. */
static struct netlink_range_validation positive __ro_after_init = { 1, U32_MAX };
static struct netlink_range_validation chances __ro_after_init = { 1, TERN_INJECT_CERTAIN };

static const struct nla_policy inject_policy[RULE_ATTR(ID) + 1] = {
	[RULE_ATTR(FAULT)] = NLA_POLICY_RANGE(NLA_U32, 1, TERN_NR_FAULTS - 1),
	[RULE_ATTR(VALUE)] = { .type = NLA_U32 },
	[RULE_ATTR(KINDS)] = { .type = NLA_U32 },
	[RULE_ATTR(DIRECTION)] = NLA_POLICY_MAX(NLA_U32, TERN_INBOUND),
	[RULE_ATTR(STATE)] = NLA_POLICY_MAX(NLA_U32, IB_QPS_ERR),
	[RULE_ATTR(QPN)] = { .type = NLA_U32 },
	[RULE_ATTR(NTH_QP)] = POSITIVE,
	[RULE_ATTR(QP_TYPE)] = NLA_POLICY_MAX(NLA_U32, IB_QPT_DRIVER),
	[RULE_ATTR(PID)] = POSITIVE,
	[RULE_ATTR(NTH)] = POSITIVE,
	[RULE_ATTR(AFTER)] = { .type = NLA_U32 },
	[RULE_ATTR(EVERY)] = POSITIVE,
	[RULE_ATTR(CHANCE)] = NLA_POLICY_FULL_RANGE(NLA_U32, &chances),
	[RULE_ATTR(SEED)] = { .type = NLA_U32 },
	[RULE_ATTR(COUNT)] = POSITIVE,
	[RULE_ATTR(DURATION)] = POSITIVE,
	[RULE_ATTR(SCOPE)] = NLA_POLICY_MAX(NLA_U32, TERN_PER_QP),
	[RULE_ATTR(DEVICE)] = NAME,
	[RULE_ATTR(COMMAND)] = NAME,
	[RULE_ATTR(CONSUMER)] = NAME,
	[RULE_ATTR(ID)] = { .type = NLA_U32 },
};

/* Where a rule keeps each attribute that is a number. */
static const u8 number_offsets[] = {
	[RULE_ATTR(FAULT)] = offsetof(struct tern_rule, fault),
	[RULE_ATTR(VALUE)] = offsetof(struct tern_rule, value),
	[RULE_ATTR(KINDS)] = offsetof(struct tern_rule, kinds),
	[RULE_ATTR(DIRECTION)] = offsetof(struct tern_rule, direction),
	[RULE_ATTR(STATE)] = offsetof(struct tern_rule, state),
	[RULE_ATTR(QPN)] = offsetof(struct tern_rule, qpn),
	[RULE_ATTR(NTH_QP)] = offsetof(struct tern_rule, nth_qp),
	[RULE_ATTR(QP_TYPE)] = offsetof(struct tern_rule, qp_type),
	[RULE_ATTR(PID)] = offsetof(struct tern_rule, pid),
	[RULE_ATTR(NTH)] = offsetof(struct tern_rule, nth),
	[RULE_ATTR(AFTER)] = offsetof(struct tern_rule, after),
	[RULE_ATTR(EVERY)] = offsetof(struct tern_rule, every),
	[RULE_ATTR(CHANCE)] = offsetof(struct tern_rule, chance),
	[RULE_ATTR(SEED)] = offsetof(struct tern_rule, seed),
	[RULE_ATTR(COUNT)] = offsetof(struct tern_rule, count),
	[RULE_ATTR(DURATION)] = offsetof(struct tern_rule, duration),
	[RULE_ATTR(SCOPE)] = offsetof(struct tern_rule, scope),
};

static u32 *rule_number(struct tern_rule *rule, unsigned int attribute)
{
	return (void *)rule + number_offsets[attribute];
}

/* Sets @found to the device that a request names, or to NULL if it names none. */
static int inject_find_device(struct genl_info *info, struct tern_device **found)
{
	const struct nlattr *name = info->attrs[RULE_ATTR(DEVICE)];
	struct tern_device *dev;

	*found = NULL;
	if (!name)
		return 0;
	list_for_each_entry(dev, &tern_inject_devices, outage.node)
		if (!strncmp(dev->ibdev.name, nla_data(name), sizeof(dev->ibdev.name)))
			*found = dev;
	return *found ? 0 : inject_refuse(info->extack, -ENODEV, "Tern has no device of that name");
}

/* Any of a process's threads stands for the process. */
static int inject_find_process(struct genl_info *info, struct tern_rule *rule)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(rule->pid), PIDTYPE_PID);
	rule->host_pid = task ? task_tgid_nr(task) : 0;
	rcu_read_unlock();
	return task ? 0 : inject_refuse(info->extack, -ESRCH,
					"no process has that pid; for a program that is yet to start, use comm");
}

static int inject_read_rule(struct genl_info *info, struct tern_rule *rule)
{
	const struct nlattr *name = info->attrs[RULE_ATTR(COMMAND)] ?:
				    info->attrs[RULE_ATTR(CONSUMER)];

	for (unsigned int i = 1; i < ARRAY_SIZE(inject_policy); i++) {
		if (!info->attrs[i])
			continue;
		rule->given |= BIT(i);
		if (i < ARRAY_SIZE(number_offsets))
			*rule_number(rule, i) = nla_get_u32(info->attrs[i]);
	}
	if (name)
		nla_strscpy(rule->name, name, sizeof(rule->name));
	/* As for modprobe, - is like _ in the name of a module. */
	if (rule->given & RULE_BIT(CONSUMER))
		strreplace(rule->name, '-', '_');
	tern_rule_complete(rule);
	return inject_find_device(info, &rule->dev) ?:
	       (rule->pid ? inject_find_process(info, rule) : 0);
}

static int inject_put_counts(struct sk_buff *skb, struct tern_rule *rule)
{
	u64 seen, hits, unfit;

	spin_lock_irq(&rule->lock);
	seen = rule->seen;
	hits = rule->hits;
	unfit = rule->unfit;
	spin_unlock_irq(&rule->lock);

	return nla_put_u64_64bit(skb, RULE_ATTR(SEEN), seen, RULE_ATTR(PAD)) ?:
	       nla_put_u64_64bit(skb, RULE_ATTR(HITS), hits, RULE_ATTR(PAD)) ?:
	       nla_put_u64_64bit(skb, RULE_ATTR(UNFIT), unfit, RULE_ATTR(PAD)) ?:
	       nla_put_u32(skb, RULE_ATTR(HOLDS), tern_outages_of(rule));
}

static int inject_put_rule(struct sk_buff *skb, struct tern_rule *rule, u32 port, u32 sequence,
			   enum tern_inject_command command)
{
	void *header = genlmsg_put(skb, port, sequence, &inject_family,
				   command == TERN_INJECT_GET_RULES ? NLM_F_MULTI : 0, command);
	int err;

	if (!header)
		return -EMSGSIZE;
	err = nla_put_u32(skb, RULE_ATTR(ID), rule->id) ?: inject_put_counts(skb, rule);
	for (unsigned int i = 1; !err && i < ARRAY_SIZE(inject_policy); i++) {
		if (!(rule->given & BIT(i)))
			continue;
		if (i < ARRAY_SIZE(number_offsets))
			err = nla_put_u32(skb, i, *rule_number(rule, i));
		else
			err = nla_put_string(skb, i, i == RULE_ATTR(DEVICE) ?
						     rule->dev->ibdev.name : rule->name);
	}
	if (err)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return err;
}

static int inject_explain_miss(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	if (!rule->unfit)
		return inject_refuse(extack, -ENOENT,
				     "nothing matches now; to wait for a program's first request, add 'nth 1'");

	switch (rule->fault) {
	case TERN_FAULT_QP_FATAL:
		return inject_refuse(extack, -EALREADY,
				     "each selected QP is in the reset or the error state");
	case TERN_FAULT_CQ_ERROR:
		return inject_refuse(extack, -EALREADY, "no selected QP has a CQ that still works");
	case TERN_FAULT_SRQ_ERROR:
		return inject_refuse(extack, -EALREADY,
				     "no selected QP has an SRQ that still works");
	case TERN_FAULT_SRQ_LIMIT:
		return inject_refuse(extack, -EALREADY,
				     "no selected QP has an SRQ whose limit is armed");
	case TERN_FAULT_PORT_DOWN:
	case TERN_FAULT_DEVICE_FATAL:
		return inject_refuse(extack, -EALREADY, "another rule has done that already");
	default:
		return inject_refuse(extack, -EINVAL,
				     "only a port with a subnet manager has that event");
	}
}

/* Consumes @rule, which may be gone by the time this returns. */
static int inject_start_rule(struct genl_info *info, struct tern_rule *rule, struct sk_buff *reply)
{
	int err = inject_read_rule(info, rule) ?: tern_rule_check(rule, info->extack);

	if (!err && tern_rules_add(rule))
		err = inject_refuse(info->extack, -ENOSPC, "there is no room for another rule");
	if (err) {
		kfree(rule);
		return err;
	}

	if (tern_rule_is_at_once(rule)) {
		tern_inject_at_once(rule);
		err = rule->hits ? 0 : inject_explain_miss(rule, info->extack);
	}
	err = err ?: inject_put_rule(reply, rule, info->snd_portid, info->snd_seq,
				     TERN_INJECT_NEW_RULE);
	tern_outages_settle();
	return err;
}

static int inject_new_rule(struct genl_info *info)
{
	struct tern_rule *rule;
	struct sk_buff *reply;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RULE_ATTR(FAULT)))
		return -EINVAL;
	reply = genlmsg_new(NLMSG_DEFAULT_SIZE, GFP_KERNEL);
	rule = reply ? kzalloc_obj(*rule, GFP_KERNEL) : NULL;
	err = rule ? inject_start_rule(info, rule, reply) : -ENOMEM;
	if (!err)
		return genlmsg_reply(reply, info);
	nlmsg_free(reply);
	return err;
}

/* Deletes the rule with the number in @id, or all rules if that is NULL. Returns how many. */
static u32 inject_delete(const struct nlattr *id)
{
	struct tern_rule *rule, *next;
	LIST_HEAD(gone);
	u32 count = 0;

	list_for_each_entry_safe(rule, next, &tern_rules, node) {
		if (id && rule->id != nla_get_u32(id))
			continue;
		tern_rules_unlink(rule, &gone);
		count++;
	}
	tern_outages_delete_rules(&gone);
	return count;
}

static int inject_del_rule(struct genl_info *info)
{
	if (GENL_REQ_ATTR_CHECK(info, RULE_ATTR(ID)))
		return -EINVAL;
	if (!inject_delete(info->attrs[RULE_ATTR(ID)]))
		return inject_refuse(info->extack, -ENOENT, "there is no rule with that number");
	return 0;
}

static int inject_restore(struct genl_info *info)
{
	struct tern_device *only, *dev;
	bool any = false;
	u32 fault;
	int err;

	if (GENL_REQ_ATTR_CHECK(info, RULE_ATTR(FAULT)))
		return -EINVAL;
	fault = nla_get_u32(info->attrs[RULE_ATTR(FAULT)]);
	if (!(BIT(fault) & OUTAGE_FAULTS))
		return inject_refuse(info->extack, -EINVAL, "that fault leaves no state to end");
	err = inject_find_device(info, &only);
	if (err)
		return err;

	list_for_each_entry(dev, &tern_inject_devices, outage.node)
		if (!only || only == dev)
			any |= tern_outage_end(dev, fault);
	tern_outages_settle();
	if (any)
		return 0;
	if (fault == TERN_FAULT_PORT_DOWN)
		return inject_refuse(info->extack, -EALREADY, "no port-down is in effect there");
	return inject_refuse(info->extack, -EALREADY, "no device-fatal is in effect there");
}

static int inject_doit(struct sk_buff *skb, struct genl_info *info)
{
	int err = 0;

	if (!tern_sent_by_admin(skb))
		return -EPERM;

	mutex_lock(&tern_inject_lock);
	switch (info->genlhdr->cmd) {
	case TERN_INJECT_NEW_RULE:
		err = inject_new_rule(info);
		break;
	case TERN_INJECT_DEL_RULE:
		err = inject_del_rule(info);
		break;
	case TERN_INJECT_RESTORE:
		err = inject_restore(info);
		break;
	default:
		inject_delete(NULL);
	}
	mutex_unlock(&tern_inject_lock);
	return err;
}

static int inject_start_dump(struct netlink_callback *cb)
{
	return tern_sent_by_admin(cb->skb) ? 0 : -EPERM;
}

/* A dump resumes after the rule whose number is in cb->args[0]. */
static int inject_dumpit(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct tern_rule *rule;

	mutex_lock(&tern_inject_lock);
	list_for_each_entry(rule, &tern_rules, node) {
		if (rule->id <= (u32)cb->args[0])
			continue;
		if (inject_put_rule(skb, rule, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				    TERN_INJECT_GET_RULES))
			break;
		cb->args[0] = rule->id;
	}
	mutex_unlock(&tern_inject_lock);
	return skb->len;
}

static const struct genl_ops inject_ops[] = {
	{ .cmd = TERN_INJECT_NEW_RULE, .doit = inject_doit, .flags = GENL_ADMIN_PERM },
	{ .cmd = TERN_INJECT_DEL_RULE, .doit = inject_doit, .flags = GENL_ADMIN_PERM },
	{ .cmd = TERN_INJECT_CLEAR, .doit = inject_doit, .flags = GENL_ADMIN_PERM },
	{ .cmd = TERN_INJECT_GET_RULES, .start = inject_start_dump, .dumpit = inject_dumpit,
	  .flags = GENL_ADMIN_PERM },
	{ .cmd = TERN_INJECT_RESTORE, .doit = inject_doit, .flags = GENL_ADMIN_PERM },
};

static struct genl_family inject_family __ro_after_init = {
	.name = TERN_INJECT_FAMILY,
	.version = TERN_INJECT_VERSION,
	.maxattr = ARRAY_SIZE(inject_policy) - 1,
	.policy = inject_policy,
	.netnsok = true,
	.parallel_ops = true,
	.module = THIS_MODULE,
	.ops = inject_ops,
	.n_ops = ARRAY_SIZE(inject_ops),
};

int __init tern_inject_init(void)
{
	int err = tern_outages_init();

	if (err)
		return err;
	err = genl_register_family(&inject_family);
	if (err)
		tern_outages_exit();
	return err;
}

void tern_inject_exit(void)
{
	genl_unregister_family(&inject_family);
	mutex_lock(&tern_inject_lock);
	inject_delete(NULL);
	mutex_unlock(&tern_inject_lock);
	tern_outages_exit();
}

MODULE_ALIAS_GENL_FAMILY(TERN_INJECT_FAMILY);
