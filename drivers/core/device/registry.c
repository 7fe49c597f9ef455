// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating, registering and removing devices. A device follows its network interface, and goes when
 * the interface goes. Anyone may unregister a device at any time, other drivers included, so all
 * teardown is in the dealloc_driver verb.
 */
#include <linux/random.h>
#include <linux/rhashtable.h>
#include <linux/rtnetlink.h>
#include <net/net_namespace.h>
#include <rdma/ib_marshall.h>
#include <tern/core/param.h>

#include "../queue/queue.h"
#include "device.h"

static u32 vendor_id = TERN_VENDOR_ID;
TERN_NUMBER_PARAM(vendor_id, vendor_id, 0, 0xffffff);
MODULE_PARM_DESC(vendor_id, "The vendor id of links that are added later (default: 0x02544e)");

static u32 vendor_part_id;
TERN_NUMBER_PARAM(vendor_part_id, vendor_part_id, 0, U16_MAX);
MODULE_PARM_DESC(vendor_part_id, "The part id of links that are added later (default: 0)");

/* The lock guards the list, and is taken inside RTNL. Leaving the list is removal's last step. */
static DEFINE_MUTEX(registry_lock);
static LIST_HEAD(devices);
static struct workqueue_struct *removal_wq;

static void registry_removal_work(struct work_struct *work)
{
	struct tern_device *dev = container_of(work, struct tern_device, removal);

	wait_for_completion(&dev->setup_done);
	ib_unregister_device(&dev->ibdev);
	put_device(&dev->ibdev.dev);
}

static void registry_queue_removal(struct tern_device *dev)
{
	lockdep_assert_held(&registry_lock);

	get_device(&dev->ibdev.dev);
	if (!queue_work(removal_wq, &dev->removal))
		put_device(&dev->ibdev.dev);
}

static int registry_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(info);
	struct tern_device *dev;

	mutex_lock(&registry_lock);
	list_for_each_entry(dev, &devices, node) {
		if (dev->netdev != netdev)
			continue;
		if (event == NETDEV_UNREGISTER)
			registry_queue_removal(dev);
		else if (event == NETDEV_CHANGENAME)
			tern_parent_relink(dev);
		else if (!dev->driver->trains_link &&
			 (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE))
			tern_port_update(dev, tern_port_is_up(dev));
	}
	mutex_unlock(&registry_lock);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = {
	.notifier_call = registry_netdev_event,
};

/*
 * A dying namespace has already lost its interfaces. Their devices must close their sockets before
 * the namespace is freed.
 */
static void __net_exit registry_net_exit_batch(struct list_head *nets)
{
	flush_workqueue(removal_wq);
}

static struct pernet_operations net_ops = {
	.exit_batch = registry_net_exit_batch,
};

static void flush_program_qp(struct tern_qp *qp)
{
	if (!qp->user)
		return;

	tern_qp_lock(qp);
	if (tern_qp_state(qp) != IB_QPS_RESET) {
		tern_qp_fail(qp, TERN_WHY(DEVICE_REMOVED));
		tern_side_progress(&qp->sq.side);
		tern_side_progress(&qp->rq.side);
	}
	tern_qp_unlock(qp);
	tern_qp_finish_flush(qp);
}

/*
 * When a device is removed, ib_uverbs destroys a program's QPs with no completions, so a program
 * that only polls would never notice. This flushes the QPs first.
 */
static void flush_client_remove(struct ib_device *ibdev, void *data)
{
	struct tern_device *dev = to_tern_device(ibdev);
	struct tern_qp *qp;

	WRITE_ONCE(dev->leaving, true);
	mutex_lock(&dev->qp_list_lock);
	list_for_each_entry(qp, &dev->qp_list, node) {
		flush_program_qp(qp);
		cond_resched();
	}
	mutex_unlock(&dev->qp_list_lock);
}

/* A device that moves to another namespace is removed from its clients, and then added again. */
static int flush_client_add(struct ib_device *ibdev)
{
	struct tern_device *dev = tern_device_of(ibdev);

	if (!dev)
		return -EOPNOTSUPP;
	WRITE_ONCE(dev->leaving, false);
	return 0;
}

/*
 * ib_core removes a device from its clients in the reverse of the order in which they registered.
 * flush_client has to come before ib_uverbs, so ib_uverbs must load before this module, and stay
 * loaded. On newer kernels no function that a driver calls is in ib_uverbs, so this reference
 * creates the dependency.
 */
static const void *const uverbs_dependency __used = ib_copy_qp_attr_to_user;

static struct ib_client flush_client = {
	.name = "tern_flush",
	.add = flush_client_add,
	.remove = flush_client_remove,
	.no_kverbs_req = true,
};

static int registry_add(struct tern_device *dev, struct net_device *netdev)
{
	struct tern_device *other;

	ASSERT_RTNL();
	lockdep_assert_held(&registry_lock);

	if (netdev->reg_state != NETREG_REGISTERED)
		return -ENODEV;
	list_for_each_entry(other, &devices, node)
		if (other->netdev == netdev && other->driver == dev->driver)
			return -EEXIST;

	dev_hold(netdev);
	dev->netdev = netdev;
	dev->net = dev_net(netdev);
	dev->active = !dev->driver->trains_link && tern_port_is_up(dev);
	list_add_tail(&dev->node, &devices);
	return 0;
}

static void tern_dealloc_driver(struct ib_device *ibdev)
{
	struct tern_device *dev = to_tern_device(ibdev);

	tern_parent_remove(dev);
	dev->driver->release(dev);
	free_percpu(dev->counters);
	rhashtable_destroy(&dev->qps);
	rhashtable_destroy(&dev->mrs);
	rhashtable_destroy(&dev->xrc_srqs);

	mutex_lock(&registry_lock);
	list_del(&dev->node);
	mutex_unlock(&registry_lock);
	dev_put(dev->netdev);
}

/*
 * This takes the place of ib_device_set_netdev(). Tern shares its driver ids with in-tree drivers,
 * such as rxe, and that call would let them find this device and take it for one of their own.
 */
static struct net_device *tern_get_netdev(struct ib_device *ibdev, u32 port)
{
	struct net_device *netdev = to_tern_device(ibdev)->netdev;

	dev_hold(netdev);
	return netdev;
}

static const struct ib_device_ops registry_ops = {
	.dealloc_driver = tern_dealloc_driver,
	.get_netdev = tern_get_netdev,
};

struct tern_device *tern_device_alloc(struct tern_driver *driver,
				      struct net_device *netdev, size_t size)
{
	struct ib_device *ibdev = tern_ib_alloc_device(size);
	struct tern_device *dev;
	int err = -ENOMEM;

	if (!ibdev)
		return ERR_PTR(-ENOMEM);

	dev = to_tern_device(ibdev);
	dev->driver = driver;
	dev->vendor_id = READ_ONCE(vendor_id);
	dev->part_id = READ_ONCE(vendor_part_id);
	mutex_init(&dev->qp_list_lock);
	INIT_LIST_HEAD(&dev->qp_list);
	init_completion(&dev->setup_done);
	INIT_WORK(&dev->removal, registry_removal_work);
	dev->qpn_secret = get_random_u32();

	dev->counters = alloc_percpu(struct tern_counters);
	if (!dev->counters || tern_numbers_init(&dev->qps))
		goto free;
	if (tern_numbers_init(&dev->mrs))
		goto free_qps;
	if (tern_numbers_init(&dev->xrc_srqs))
		goto free_mrs;

	/* An interface that has just changed namespace may still have a device being removed. */
	flush_workqueue(removal_wq);

	rtnl_lock();
	mutex_lock(&registry_lock);
	err = registry_add(dev, netdev);
	mutex_unlock(&registry_lock);
	rtnl_unlock();
	if (err)
		goto free_xrc_srqs;

	ib_set_device_ops(ibdev, &registry_ops);
	return dev;

free_xrc_srqs:
	rhashtable_destroy(&dev->xrc_srqs);
free_mrs:
	rhashtable_destroy(&dev->mrs);
free_qps:
	rhashtable_destroy(&dev->qps);
free:
	free_percpu(dev->counters);
	ib_dealloc_device(ibdev);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(tern_device_alloc);

/*
 * Frees the device unless it was registered, and lets a waiting removal go ahead. The caller has
 * taken a reference, which this drops.
 */
static void registry_finish_setup(struct tern_device *dev, bool registered)
{
	if (!registered)
		ib_dealloc_device(&dev->ibdev);
	complete_all(&dev->setup_done);
	put_device(&dev->ibdev.dev);
}

int tern_device_register(struct tern_device *dev, const char *name)
{
	int err;

	tern_device_set_verbs(dev);
	get_device(&dev->ibdev.dev);
	err = tern_parent_add(dev) ?: ib_register_device(&dev->ibdev, name, NULL);
	registry_finish_setup(dev, !err);
	return err;
}
EXPORT_SYMBOL_GPL(tern_device_register);

void tern_device_abandon(struct tern_device *dev)
{
	get_device(&dev->ibdev.dev);
	registry_finish_setup(dev, false);
}
EXPORT_SYMBOL_GPL(tern_device_abandon);

struct tern_device *tern_device_of(struct ib_device *ibdev)
{
	return ibdev->ops.get_netdev == tern_get_netdev ? to_tern_device(ibdev) : NULL;
}
EXPORT_SYMBOL_GPL(tern_device_of);

void tern_driver_register(struct tern_driver *driver)
{
	rdma_link_register(&driver->link);
}
EXPORT_SYMBOL_GPL(tern_driver_register);

/* ib_unregister_driver() would also remove the devices of the in-tree driver with the same id. */
void tern_driver_unregister(struct tern_driver *driver)
{
	struct tern_device *dev;

	rdma_link_unregister(&driver->link);

	mutex_lock(&registry_lock);
	list_for_each_entry(dev, &devices, node)
		if (dev->driver == driver)
			registry_queue_removal(dev);
	mutex_unlock(&registry_lock);
	flush_workqueue(removal_wq);
}
EXPORT_SYMBOL_GPL(tern_driver_unregister);

int __init tern_registry_init(void)
{
	int err;

	removal_wq = alloc_workqueue("tern_removal", WQ_UNBOUND, 0);
	if (!removal_wq)
		return -ENOMEM;

	err = register_pernet_subsys(&net_ops);
	if (err)
		goto destroy_wq;

	err = register_netdevice_notifier(&netdev_notifier);
	if (err)
		goto unregister_net;

	err = ib_register_client(&flush_client);
	if (err)
		goto unregister_notifier;
	return 0;

unregister_notifier:
	unregister_netdevice_notifier(&netdev_notifier);
unregister_net:
	unregister_pernet_subsys(&net_ops);
destroy_wq:
	destroy_workqueue(removal_wq);
	return err;
}

void tern_registry_exit(void)
{
	ib_unregister_client(&flush_client);
	unregister_netdevice_notifier(&netdev_notifier);
	unregister_pernet_subsys(&net_ops);
	destroy_workqueue(removal_wq);
}
