// SPDX-License-Identifier: GPL-2.0-only
/*
 * The states that injected events leave a device in: a port that is down, a device that is dead,
 * and the QPs that a failed CQ or SRQ takes with it. An event may be raised under a QP's lock, so
 * it only marks the device, which stops the traffic at once. tern_outages_settle() does the rest.
 *
 * An outage lasts no longer than its rule, so the static key is on throughout.
 */
#include <linux/rtnetlink.h>
#include <tern_reasons/inject.h>

#include "../queue/queue.h"
#include "inject.h"

LIST_HEAD(tern_inject_devices);

static void outages_work_run(struct work_struct *work)
{
	mutex_lock(&tern_inject_lock);
	tern_outages_settle();
	mutex_unlock(&tern_inject_lock);
}

static DECLARE_DELAYED_WORK(outages_work, outages_work_run);

static struct tern_hold *outage_hold(struct tern_device *dev, enum tern_fault fault)
{
	return fault == TERN_FAULT_PORT_DOWN ? &dev->outage.down : &dev->outage.dead;
}

/* Sets a flag of a &struct tern_outage that asks for work. Call in any context. */
void tern_outage_request(bool *flag)
{
	/* This pairs with outage_take_request(), after which the earlier marks must be seen. */
	smp_store_release(flag, true);
	mod_delayed_work(system_dfl_wq, &outages_work, 0);
}

/* Call in any context, and from a hook only in the RCU section in which the rule was found. */
void tern_outage_begin(struct tern_device *dev, const struct tern_hit *hit)
{
	struct tern_hold *hold = outage_hold(dev, hit->fault);

	if (cmpxchg(&hold->rule, 0, hit->rule))
		return;
	if (hit->duration)
		WRITE_ONCE(hold->until, get_jiffies_64() + msecs_to_jiffies(hit->duration));
	tern_outage_request(&dev->outage.has_victims);
}

static void outage_release(struct tern_hold *hold)
{
	WRITE_ONCE(hold->until, 0);
	/* The next hold's time must not be overwritten. This pairs with the cmpxchg() above. */
	smp_store_release(&hold->rule, 0);
}

/* Returns the number of devices that a rule is keeping down or dead. */
u32 tern_outages_of(const struct tern_rule *rule)
{
	struct tern_device *dev;
	u32 count = 0;

	list_for_each_entry(dev, &tern_inject_devices, outage.node)
		count += READ_ONCE(outage_hold(dev, rule->fault)->rule) == rule->id;
	return count;
}

/* Fails a QP as a card does by itself, with an event. Either side is locked. */
void tern_inject_fail_qp(struct tern_qp *qp, struct tern_why why)
{
	if (tern_qp_fail(qp, why))
		tern_event_raise(&qp->events, IB_EVENT_QP_FATAL);
}

static u32 cq_broken_by(struct ib_cq *ibcq)
{
	return ibcq ? READ_ONCE(to_tern_cq(ibcq)->broken_by) : 0;
}

/*
 * A dead device spares its management QPs, since ib_core would never bring them back. They carry
 * nothing meanwhile.
 */
static void outage_fail_if_victim(struct tern_qp *qp)
{
	u32 cq = cq_broken_by(qp->ibqp->send_cq) ?: cq_broken_by(qp->ibqp->recv_cq);
	u32 srq = qp->rq.srq ? READ_ONCE(qp->rq.srq->broken_by) : 0;
	u32 dead = READ_ONCE(qp->dev->outage.dead.rule);

	if (dead && qp->type != IB_QPT_SMI && qp->type != IB_QPT_GSI)
		tern_qp_fail(qp, TERN_WHY(INJECTED_DEVICE_FATAL, dead));
	else if (cq)
		tern_inject_fail_qp(qp, TERN_WHY(INJECTED_CQ_ERROR, cq));
	else if (srq)
		tern_inject_fail_qp(qp, TERN_WHY(INJECTED_SRQ_ERROR, srq));
}

/* Tells one QP of each run of the same owner's, so that the owner's log is not flooded. */
static void outage_tell_owner(struct tern_qp *qp, pid_t *last_pid)
{
	u32 rule = READ_ONCE(qp->dev->outage.down.rule);

	if (rule && qp->owner.pid && qp->owner.pid != *last_pid)
		tern_qp_note(qp, TERN_WHY(INJECTED_PORT_DOWN, rule));
	*last_pid = qp->owner.pid ?: *last_pid;
}

static void outage_visit_qps(struct tern_device *dev, bool changed)
{
	struct tern_qp *qp;
	pid_t last_pid = 0;

	mutex_lock(&dev->qp_list_lock);
	list_for_each_entry(qp, &dev->qp_list, node) {
		tern_qp_lock(qp);
		if (tern_qp_state(qp) != IB_QPS_RESET) {
			outage_fail_if_victim(qp);
			if (changed) {
				outage_tell_owner(qp, &last_pid);
				tern_qp_schedule(qp);
			}
		}
		tern_qp_unlock(qp);
		cond_resched();
	}
	mutex_unlock(&dev->qp_list_lock);
}

static void outage_update_port(struct tern_device *dev)
{
	if (dev->driver->cut_port)
		dev->driver->cut_port(dev, dev->outage.told_cut);
	if (dev->driver->trains_link)
		return;
	rtnl_lock();
	tern_port_update(dev, tern_port_is_up(dev));
	rtnl_unlock();
}

/*
 * ib_core passes on no GID event of a driver's, since it raises its own as its table changes. This
 * calls the consumers' handlers as ib_core would.
 */
static void outage_announce_gids(struct ib_device *ibdev)
{
	struct ib_event event = { .device = ibdev, .element.port_num = TERN_PORT,
				  .event = IB_EVENT_GID_CHANGE };
	struct ib_event_handler *handler;

	down_read(&ibdev->event_handler_rwsem);
	list_for_each_entry(handler, &ibdev->event_handler_list, list)
		handler->handler(handler, &event);
	up_read(&ibdev->event_handler_rwsem);
}

static bool outage_take_request(bool *flag)
{
	if (!READ_ONCE(*flag))
		return false;
	/* A mark that is made from here on is either seen by the caller, or sets the flag again. */
	smp_store_mb(*flag, false);
	return true;
}

/* Brings the driver, the QPs and the consumers into line with a device's marks. */
static void outage_settle(struct tern_device *dev)
{
	struct tern_outage *outage = &dev->outage;
	bool has_victims = outage_take_request(&outage->has_victims);
	bool changed = outage->told_cut != tern_outage_holds(outage);
	bool dead = READ_ONCE(outage->dead.rule);

	if (outage_take_request(&outage->gid_changed))
		outage_announce_gids(&dev->ibdev);
	if (dead && !outage->told_dead)
		tern_port_announce(dev, IB_EVENT_DEVICE_FATAL);
	outage->told_dead = dead;
	if (changed) {
		outage->told_cut = !outage->told_cut;
		outage_update_port(dev);
	}
	if (changed || has_victims)
		outage_visit_qps(dev, changed);
}

/*
 * Returns whether the device was in that state. tern_outages_settle() must follow.
 *
 * An outage that has only just begun is announced first. Otherwise its end would be no change, and
 * nothing would restart the QPs that it has stopped.
 */
bool tern_outage_end(struct tern_device *dev, enum tern_fault fault)
{
	struct tern_hold *hold = outage_hold(dev, fault);

	lockdep_assert_held(&tern_inject_lock);

	if (!READ_ONCE(hold->rule))
		return false;
	outage_settle(dev);
	outage_release(hold);
	return true;
}

/* Ends a hold whose time has come. Returns the earlier of @next and the time that it has left. */
static u64 outage_expire(struct tern_hold *hold, u64 next)
{
	u64 until = READ_ONCE(hold->until), now = get_jiffies_64();

	if (until && time_before64(now, until))
		return min(next, until - now);
	if (until)
		outage_release(hold);
	return next;
}

/*
 * Settles every device, and deletes the rules of the events that were raised at once and have left
 * no state. Even the shortest outage is announced before it expires.
 */
void tern_outages_settle(void)
{
	struct tern_rule *rule, *next_rule;
	struct tern_device *dev;
	u64 next = U64_MAX;
	LIST_HEAD(gone);

	lockdep_assert_held(&tern_inject_lock);

	list_for_each_entry(dev, &tern_inject_devices, outage.node) {
		outage_settle(dev);
		next = outage_expire(&dev->outage.dead, outage_expire(&dev->outage.down, next));
		outage_settle(dev);
	}
	if (next != U64_MAX)
		queue_delayed_work(system_dfl_wq, &outages_work, next);

	list_for_each_entry_safe(rule, next_rule, &tern_rules, node)
		if (tern_rule_is_at_once(rule) && !tern_outages_of(rule))
			tern_rules_unlink(rule, &gone);
	if (!list_empty(&gone))
		synchronize_rcu_expedited();
	tern_rules_free(&gone);
}

/* Frees rules that have been unlinked, and ends their outages. No hook uses them afterwards. */
void tern_outages_delete_rules(struct list_head *gone)
{
	struct tern_device *dev;
	struct tern_rule *rule;

	if (list_empty(gone))
		return;
	synchronize_rcu_expedited();
	list_for_each_entry(rule, gone, gone)
		list_for_each_entry(dev, &tern_inject_devices, outage.node)
			if (READ_ONCE(outage_hold(dev, rule->fault)->rule) == rule->id)
				tern_outage_end(dev, rule->fault);
	tern_outages_settle();
	tern_rules_free(gone);
}

/* A device that moves to another namespace is removed and added again, and so starts afresh. */
static int outage_client_add(struct ib_device *ibdev)
{
	struct tern_device *dev = tern_device_of(ibdev);

	if (!dev)
		return -EOPNOTSUPP;
	mutex_lock(&tern_inject_lock);
	tern_outage_end(dev, TERN_FAULT_PORT_DOWN);
	tern_outage_end(dev, TERN_FAULT_DEVICE_FATAL);
	list_add_tail(&dev->outage.node, &tern_inject_devices);
	outage_settle(dev);
	mutex_unlock(&tern_inject_lock);
	return 0;
}

/*
 * The outage ends, since consumers may have to exchange packets in order to leave. Nothing would
 * end a later one, so a rule for all devices spares a device that has left the list.
 */
static void outage_client_remove(struct ib_device *ibdev, void *data)
{
	struct tern_device *dev = to_tern_device(ibdev);
	struct tern_rule *rule, *next;
	LIST_HEAD(gone);

	mutex_lock(&tern_inject_lock);
	list_for_each_entry_safe(rule, next, &tern_rules, node)
		if (rule->dev == dev)
			tern_rules_unlink(rule, &gone);
	tern_outages_delete_rules(&gone);
	list_del_init(&dev->outage.node);
	if (tern_injecting())
		synchronize_rcu_expedited();
	tern_outage_end(dev, TERN_FAULT_PORT_DOWN);
	tern_outage_end(dev, TERN_FAULT_DEVICE_FATAL);
	outage_settle(dev);
	tern_outages_settle();
	mutex_unlock(&tern_inject_lock);
}

static struct ib_client outage_client = {
	.name = "tern_inject",
	.add = outage_client_add,
	.remove = outage_client_remove,
	.no_kverbs_req = true,
};

int __init tern_outages_init(void)
{
	return ib_register_client(&outage_client);
}

void tern_outages_exit(void)
{
	ib_unregister_client(&outage_client);
	cancel_delayed_work_sync(&outages_work);
}
