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

static int rule_install(struct raw_port *port, struct raw_rule_handle *handle,
			const struct raw_shape *shape)
{
	struct raw_rule *rule = &handle->rule;
	int err;

	if (port->gone)
		return -ENODEV;
	err = raw_table_insert(&port->table, shape, rule);
	if (err)
		return err;

	/* A frame that is only to be dropped need not be let in. */
	err = raw_steer_update(port);
	if (!err && !rule->drops)
		err = raw_filter_open(port, &rule->key.value, &shape->mask, &handle->openings);
	if (err)
		rule_uninstall(port, handle);
	return err;
}

static struct ib_flow *raw_create_flow(struct ib_qp *ibqp, struct ib_flow_attr *attr,
				       struct ib_udata *udata)
{
	struct raw_rule_handle *handle;
	struct raw_shape shape = {};
	struct raw_port *port;
	int err;

	if (!udata || ibqp->qp_type != IB_QPT_RAW_PACKET)
		return ERR_PTR(-EOPNOTSUPP);
	port = raw_port_get(&tern_udata_context(udata)->ibucontext);
	if (IS_ERR(port))
		return ERR_CAST(port);

	handle = kzalloc_obj(*handle, GFP_KERNEL_ACCOUNT);
	if (!handle)
		return ERR_PTR(-ENOMEM);
	handle->rule.target = to_raw_qp(tern_qp_of(ibqp));

	err = raw_specs_translate(attr, &shape, &handle->rule);
	if (!err) {
		rtnl_lock();
		err = rule_install(port, handle, &shape);
		rtnl_unlock();
	}
	if (!err)
		return &handle->ibflow;

	ibdev_dbg(ibqp->device, "refused a flow of type %u with %u specs: %pe\n", attr->type,
		  attr->num_of_specs, ERR_PTR(err));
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
