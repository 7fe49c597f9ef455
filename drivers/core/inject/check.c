// SPDX-License-Identifier: GPL-2.0-only
/* Refuses a rule whose attributes do not go together, or that could never come true. */
#include "inject.h"

#define ALWAYS		(RULE_BIT(FAULT) | RULE_BIT(DEVICE) | RULE_QPS | RULE_OWNERS)
#define SCHEDULE	(RULE_TRIGGERS | RULE_BIT(SEED) | RULE_BIT(COUNT) | RULE_BIT(SCOPE))

#define VERBS_ON_QPS	(BIT(TERN_CALL_MODIFY_QP) | BIT(TERN_CALL_ATTACH_MCAST) | \
			 BIT(TERN_CALL_CREATE_FLOW))

#define refuse_rule(...)	inject_refuse(extack, -EINVAL, __VA_ARGS__)

static bool rule_has_both(const struct tern_rule *rule, u32 some, u32 others)
{
	return rule->given & some && rule->given & others;
}

static u32 check_allowed_attributes(const struct tern_rule *rule)
{
	u32 lasting = BIT(rule->fault) & OUTAGE_FAULTS ? RULE_BIT(DURATION) : 0;

	switch (rule->fault) {
	case TERN_FAULT_REQUEST:
		return SCHEDULE | RULE_BIT(VALUE) | RULE_BIT(KINDS);
	case TERN_FAULT_VERB:
		return SCHEDULE | RULE_BIT(VALUE) | RULE_BIT(KINDS) | RULE_BIT(STATE);
	case TERN_FAULT_RNR:
		return SCHEDULE | RULE_BIT(DURATION);
	case TERN_FAULT_DROP ... TERN_FAULT_DAMAGE:
		return SCHEDULE | RULE_BIT(KINDS) | RULE_BIT(DIRECTION) | RULE_BIT(DURATION) |
		       (rule->fault == TERN_FAULT_DELAY ? RULE_BIT(VALUE) : 0);
	case TERN_FAULT_STRICT:
		return RULE_BIT(VALUE) | RULE_BIT(KINDS) | RULE_BIT(SEED);
	default:
		return lasting | (tern_rule_is_at_once(rule) ? 0 : SCHEDULE | RULE_BIT(KINDS));
	}
}

static u32 check_known_kinds(const struct tern_rule *rule)
{
	if (BIT(rule->fault) & PACKET_FAULTS)
		return BIT(TERN_NR_PACKET_KINDS) - 1;
	if (rule->fault == TERN_FAULT_STRICT)
		return BIT(TERN_NR_STRICT_TRAITS) - 1;
	return BIT(rule->fault == TERN_FAULT_VERB ? TERN_NR_VERB_KINDS : TERN_NR_REQUEST_KINDS) - 1;
}

static int check_attributes(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	u32 extra = rule->given & ~(ALWAYS | check_allowed_attributes(rule));

	if (extra & RULE_BIT(DURATION))
		return inject_refuse(extack, -EINVAL,
				     "only port-down, device-fatal, rnr and the faults of packets last for a time");
	if (extra & RULE_BIT(STATE) ||
	    (rule->given & RULE_BIT(STATE) && rule->kinds != BIT(TERN_CALL_MODIFY_QP)))
		return refuse_rule("only modify_qp can be selected by the state that it asks for");
	if (extra && tern_rule_is_at_once(rule))
		return inject_refuse(extack, -EINVAL,
				     "this event would happen at once; to make it wait for a request, add nth, after, every or probability");
	if (extra)
		return refuse_rule("the rule has an option that does not apply to its fault");

	if (rule_has_both(rule, RULE_BIT(NTH), RULE_BIT(AFTER)))
		return refuse_rule("nth and after both say where to start; give one of them");
	if (rule_has_both(rule, RULE_BIT(EVERY), RULE_BIT(CHANCE)))
		return refuse_rule("every and probability both say how often; give one of them");
	if (rule_has_both(rule, RULE_BIT(CONSUMER), RULE_BIT(PID) | RULE_BIT(COMMAND)))
		return refuse_rule("a kernel consumer has no pid and no command");
	if (rule->given & RULE_BIT(KINDS) &&
	    (!rule->kinds || rule->kinds & ~check_known_kinds(rule)))
		return refuse_rule("the rule's kinds are not among those of its fault");
	if (rule->given & RULE_BIT(CONSUMER) && rule->dev && rule->dev->driver->programs_only)
		return refuse_rule("this device has no kernel consumers");
	return 0;
}

static int check_verb(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	if (!rule->value || rule->value > EHWPOISON)
		return refuse_rule("a verb must fail with an errno that programs know");
	if (rule->given & (RULE_BIT(QPN) | RULE_BIT(NTH_QP)) && !(rule->kinds & VERBS_ON_QPS))
		return inject_refuse(extack, -EINVAL,
				     "this verb acts on no QP; select it by device, pid or command, and by nth");
	if (rule->given & RULE_BIT(QP_TYPE) &&
	    !(rule->kinds & (VERBS_ON_QPS | BIT(TERN_CALL_CREATE_QP))))
		return refuse_rule("this verb has no type of QP");
	return 0;
}

static int check_strict(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	if (!rule->value || rule->value > TERN_STRICT_MAX_DELAY)
		return refuse_rule("the delay of strict mode is from 1us to 100ms");
	if (rule->given & RULE_BIT(QPN))
		return refuse_rule("only a new QP can be strict; use comm and nth-qp");
	return 0;
}

/* Explains the statuses that no rule can give on any link type, and what to do instead. */
static int check_status(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	if (rule->value == IB_WC_SUCCESS || rule->value > IB_WC_GENERAL_ERR)
		return refuse_rule("a request must fail with a status of an error");

	switch (rule->value) {
	case IB_WC_WR_FLUSH_ERR:
		return refuse_rule("requests are flushed only when their QP fails; use qp-fatal");
	case IB_WC_FATAL_ERR:
		return refuse_rule("a fatal error belongs to a whole device; use device-fatal");
	case IB_WC_REM_OP_ERR:
		return inject_refuse(extack, -EINVAL,
				     "only the responder can cause rem_op_err; there, use 'fail recv loc_prot_err'");
	case IB_WC_LOC_ACCESS_ERR:
		return inject_refuse(extack, -EINVAL,
				     "only a requester's bad key causes loc_access_err; there, use 'fail write rem_access_err'");
	default:
		return 0;
	}
}

static bool check_transports_can_fail(const struct tern_rule *rule,
				      const struct tern_transport *transport)
{
	for (; transport->opcodes; transport++)
		if ((!(rule->given & RULE_BIT(QP_TYPE)) || rule->qp_type == transport->type) &&
		    tern_inject_can_fail(transport, rule->kinds, rule->value))
			return true;
	return false;
}

/* Returns whether a device could ever suffer a rule's fault. */
static bool check_device_can(const struct tern_rule *rule, const struct tern_device *dev)
{
	const struct tern_driver *driver = dev->driver;

	if (rule->given & RULE_BIT(QP_TYPE) && !tern_transport_find(dev, rule->qp_type))
		return false;

	switch (rule->fault) {
	case TERN_FAULT_REQUEST:
		return check_transports_can_fail(rule, driver->transports) ||
		       (driver->raw && check_transports_can_fail(rule, driver->raw->transports));
	case TERN_FAULT_DROP:
	case TERN_FAULT_REPEAT:
		return !driver->over_stream;
	case TERN_FAULT_SRQ_ERROR:
	case TERN_FAULT_SRQ_LIMIT:
		return dev->ibdev.ops.create_srq;
	case TERN_FAULT_LID_CHANGE ... TERN_FAULT_REREGISTER:
		return tern_event_fits(rule->fault, dev, NULL, false);
	default:
		return true;
	}
}

/* A rule with no device is judged by the present ones. If there are none yet, it is accepted. */
static int check_devices(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	bool has_type = !(rule->given & RULE_BIT(QP_TYPE));
	struct tern_device *dev;

	if (list_empty(&tern_inject_devices))
		return 0;
	list_for_each_entry(dev, &tern_inject_devices, outage.node) {
		if (rule->dev && rule->dev != dev)
			continue;
		if (check_device_can(rule, dev))
			return 0;
		has_type = has_type || tern_transport_find(dev, rule->qp_type);
	}

	if (!has_type)
		return refuse_rule("no selected device has that type of QP");
	if (rule->fault == TERN_FAULT_REQUEST)
		return inject_refuse(extack, -EINVAL,
				     "no such request can end with that status, on the selected devices and types of QP; ternctl(8) lists those that can");
	if (BIT(rule->fault) & PACKET_FAULTS)
		return refuse_rule("TCP would hide a lost or repeated frame; use delay or damage");
	if (BIT(rule->fault) & DEVICE_FAULTS)
		return refuse_rule("only a port with a subnet manager has that event");
	return refuse_rule("no selected device has SRQs");
}

/* A QP's number is random, so a rule that names one that does not exist is a mistake. */
static int check_named_qp(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	struct tern_device *dev;
	struct tern_qp *qp = NULL;
	int err = 0;

	rcu_read_lock();
	list_for_each_entry(dev, &tern_inject_devices, outage.node)
		if (!qp && (!rule->dev || rule->dev == dev))
			qp = tern_number_find(&dev->qps, rule->qpn);

	if (!qp)
		err = inject_refuse(extack, -ENOENT,
				    "no selected device has a QP with that number; for a QP that is yet to come, use comm and nth-qp");
	else if (rule->fault != TERN_FAULT_REQUEST)
		err = 0;
	else if (!tern_inject_can_fail(qp->transport, rule->kinds, rule->value))
		err = inject_refuse(extack, -EINVAL,
				    "no such request can end with that status on this type of QP; ternctl(8) lists those that can");
	else if (tern_qp_sends(qp) && !tern_inject_can_give_up(qp, rule->value))
		err = refuse_rule("this QP has been told to retry for ever, so it never gives up");
	rcu_read_unlock();
	return err;
}

int tern_rule_check(const struct tern_rule *rule, struct netlink_ext_ack *extack)
{
	int err = check_attributes(rule, extack);

	lockdep_assert_held(&tern_inject_lock);

	if (!err && rule->fault == TERN_FAULT_REQUEST)
		err = check_status(rule, extack);
	if (!err && rule->fault == TERN_FAULT_VERB)
		err = check_verb(rule, extack);
	if (!err && rule->fault == TERN_FAULT_STRICT)
		err = check_strict(rule, extack);
	if (!err && rule->fault == TERN_FAULT_DELAY &&
	    (!rule->value || rule->value > TERN_INJECT_MAX_DELAY))
		err = refuse_rule("a delay is from 1 microsecond to 10 seconds");
	if (!err && rule->given & RULE_BIT(QPN))
		err = check_named_qp(rule, extack);
	return err ?: check_devices(rule, extack);
}
