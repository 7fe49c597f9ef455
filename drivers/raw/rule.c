// SPDX-License-Identifier: GPL-2.0-only
/* The verbs that create and destroy a flow rule. ib_uverbs keeps a QP while it has rules. */
#include <linux/rtnetlink.h>

#include "raw.h"

/* This is a rule as ib_core knows it. */
struct raw_rule_handle {
	struct ib_flow ibflow;
	struct raw_rule rule;
	struct raw_openings openings;
	struct rcu_head rcu;
};

static void rule_uninstall(struct raw_port *port, struct raw_rule_handle *handle)
{
	raw_table_remove(&port->table, &handle->rule);
	raw_steer_update(port);
}

/* Refuses a rule that could not be translated or inserted, with the errno that suits the reason. */
static int rule_refuse(const struct raw_qp *raw, struct tern_why why)
{
	int err = -EINVAL;

	if (why.reason == TERN_REASON_RULE_EXISTS)
		err = -EEXIST;
	else if (why.reason == TERN_REASON_RAW_LIMIT || why.reason == TERN_REASON_NO_KERNEL_MEMORY)
		err = -ENOMEM;
	else if (why.reason == TERN_REASON_RULE_UNSUPPORTED && why.numbers[0] != TERN_RULE_TYPE)
		err = -EOPNOTSUPP;
	return tern_qp_refuse(&raw->qp, err, why);
}

static int rule_install(struct raw_port *port, struct raw_rule_handle *handle,
			const struct raw_shape *shape)
{
	const struct raw_qp *raw = handle->rule.target;
	struct raw_rule *rule = &handle->rule;
	struct tern_why why;
	int err;

	if (port->gone)
		return tern_qp_refuse(&raw->qp, -ENODEV, TERN_WHY(RAW_INTERFACE_GONE));
	why = raw_table_insert(&port->table, shape, rule);
	if (why.reason)
		return rule_refuse(raw, why);

	/* A frame that is only to be dropped need not be let in. */
	err = raw_steer_update(port);
	if (!err && !rule->drops)
		err = raw_filter_open(port, &rule->key.value, &shape->mask, &handle->openings);
	if (!err)
		return 0;
	rule_uninstall(port, handle);
	return tern_qp_refuse(&raw->qp, err, TERN_WHY(RULE_REFUSED_BY_HOST));
}

static struct ib_flow *raw_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				       struct ib_udata *udata)
{
	struct raw_rule_handle *handle;
	struct raw_shape shape = {};
	struct raw_port *port;
	struct tern_why why;
	int err;

	if (!udata || ibqp->qp_type != IB_QPT_RAW_PACKET)
		return ERR_PTR(tern_refuse(ibqp->device, -EOPNOTSUPP,
					   TERN_WHY(RULE_NEEDS_RAW_QP, ibqp->qp_type)));
	port = raw_port_get(&tern_udata_context(udata)->ibucontext);
	if (IS_ERR(port))
		return ERR_CAST(port);

	handle = kzalloc_obj(*handle, GFP_KERNEL_ACCOUNT);
	if (!handle)
		return ERR_PTR(tern_refuse(ibqp->device, -ENOMEM, TERN_WHY(NO_KERNEL_MEMORY)));
	handle->rule.target = to_raw_qp(tern_qp_of(ibqp));

	why = raw_specs_translate(attr, &shape, &handle->rule);
	if (why.reason) {
		err = rule_refuse(handle->rule.target, why);
	} else {
		rtnl_lock();
		err = rule_install(port, handle, &shape);
		rtnl_unlock();
	}
	if (!err)
		return &handle->ibflow;

	kfree_rcu(handle, rcu);
	return ERR_PTR(err);
}

static int raw_destroy_flow(struct ib_flow *ibflow)
{
	struct raw_rule_handle *handle = container_of(ibflow, struct raw_rule_handle, ibflow);
	struct raw_qp *raw = handle->rule.target;

	rtnl_lock();
	raw_filter_close(raw->port, &handle->openings);
	rule_uninstall(raw->port, handle);
	rtnl_unlock();
	kfree_rcu(handle, rcu);
	return 0;
}

const struct ib_device_ops raw_rule_ops = {
	.create_flow = raw_create_flow,
	.destroy_flow = raw_destroy_flow,
};
