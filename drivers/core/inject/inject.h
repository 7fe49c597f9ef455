/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Faults on demand. A file calls only the files that are listed below it:
 *
 *	control.c	the netlink family
 *	check.c		which rules can come true
 *	verbs.c		failing a verb
 *	request.c	failing a work request, and withholding a receive
 *	raise.c		raising an event
 *	outage.c	the devices, and the states that events leave them in
 *	rules.c		the list of rules, and their counts
 *	rule.h		what one rule selects and hits
 */
#ifndef TERN_CORE_INJECT_H
#define TERN_CORE_INJECT_H

#include <linux/mutex.h>
#include <linux/netlink.h>
#include <tern/core/inject.h>

#include "../core.h"
#include "rule.h"

/* This guards changes to the rules, the list of devices, and the ending of outages. */
extern struct mutex tern_inject_lock;

/* Evaluates to @err, after giving the user the reason, which must be a string literal. */
#define inject_refuse(extack, err, ...) ({ NL_SET_ERR_MSG(extack, __VA_ARGS__); (err); })

/* control.c */
int tern_inject_init(void);
void tern_inject_exit(void);

/* check.c */
int tern_rule_check(const struct tern_rule *rule, struct netlink_ext_ack *extack);

/* verbs.c */
void tern_inject_wrap_verbs(struct tern_device *dev);

/* request.c */
bool tern_inject_can_fail(const struct tern_transport *transport, u32 kinds, u32 status);
bool tern_inject_can_give_up(const struct tern_qp *qp, u32 status);
void tern_inject_send(struct tern_qp *qp, struct tern_send_wqe *wqe);
bool tern_inject_recv(struct tern_qp *qp, struct tern_recv_wqe *wqe);
bool tern_inject_rnr(struct tern_qp *qp);

/* raise.c */
bool tern_event_fits(u32 fault, const struct tern_device *dev, const struct tern_qp *qp,
		     bool receiving);
void tern_inject_event(struct tern_qp *qp, const struct tern_hit *hit, bool receiving);
void tern_inject_at_once(struct tern_rule *rule);

/* outage.c */
extern struct list_head tern_inject_devices;

void tern_outage_begin(struct tern_device *dev, const struct tern_hit *hit);
bool tern_outage_end(struct tern_device *dev, enum tern_fault fault);
u32 tern_outages_of(const struct tern_rule *rule);
void tern_inject_fail_qp(struct tern_qp *qp, struct tern_why why);
void tern_outages_settle(void);
void tern_outage_request(bool *flag);
void tern_outages_delete_rules(struct list_head *gone);
int tern_outages_init(void);
void tern_outages_exit(void);

/* rules.c */
extern struct list_head tern_rules;
int tern_rules_add(struct tern_rule *rule);
void tern_rules_unlink(struct tern_rule *rule, struct list_head *gone);
void tern_rules_free(struct list_head *gone);
void tern_rules_forget_qp(const struct tern_qp *qp);
struct tern_subject tern_subject_of(struct tern_device *dev, const struct tern_qp *qp, u32 faults,
				    u32 kinds);
struct tern_hit tern_rule_hit(const struct tern_rule *rule);
bool tern_rules_consult(const struct tern_subject *subject, struct tern_hit *hit);

#endif /* TERN_CORE_INJECT_H */
