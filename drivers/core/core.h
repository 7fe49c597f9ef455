/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What all parts of tern_core share, and no other module sees: limits, PDs and address handles.
 * Each subfolder has a header of its own. Calls between the subfolders go one way:
 *
 *	device/	registration, the port, sysfs and counters; calls all the others
 *	inject/	faults on demand; queue/ and device/ also call its hooks
 *	queue/	QPs, CQs and SRQs
 *	memory/	regions, windows and the copies to and from them
 *	work/	deferred work: the engine, events, pollers and the sweep, for each user
 *	why/	the records of what was refused, has failed or was dropped
 *	crc/	the CRCs, and the copies that compute one
 */
#ifndef TERN_CORE_H
#define TERN_CORE_H

#include <tern/compat.h>
#include <tern/core/qp.h>
#include <tern/core/raw.h>
#include <tern_reasons/objects.h>

#define TERN_MAX_OBJECTS	BIT(20)		/* of each kind, on each device */
#define TERN_MAX_WR		(BIT(15) - 1)
#define TERN_MAX_CQE		(BIT(21) - 1)
#define TERN_MAX_FAST_REG_PAGES	BIT(16)

/**
 * struct tern_pd - a protection domain
 * @ibpd: the PD as ib_core knows it
 * @user: the user who allocated the PD; NULL for a kernel consumer
 * @ahs: a program's address handles, as &struct tern_ah_entry by number; read under RCU
 * @qps_made: the number of QPs that a kernel consumer has created in the PD
 */
struct tern_pd {
	struct ib_pd ibpd;
	struct tern_user *user;
	struct xarray ahs;
	atomic_t qps_made;
};

static inline struct tern_pd *to_tern_pd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct tern_pd, ibpd);
}

static inline struct tern_user *tern_qp_user(const struct tern_qp *qp)
{
	return qp->user;
}

/* Counts a new object against the device's limit. Returns 0 or -ENOMEM. */
static inline int tern_object_charge(struct ib_device *ibdev, enum tern_object kind)
{
	atomic_t *count = &to_tern_device(ibdev)->objects[kind];

	if (atomic_add_unless(count, 1, TERN_MAX_OBJECTS))
		return 0;
	return tern_refuse(ibdev, -ENOMEM, TERN_WHY(OBJECT_LIMIT, TERN_MAX_OBJECTS, kind));
}

static inline void tern_object_uncharge(struct ib_device *ibdev, enum tern_object kind)
{
	atomic_dec(&to_tern_device(ibdev)->objects[kind]);
}

static inline const struct tern_transport *tern_transport_among(const struct tern_transport *list,
								enum ib_qp_type type)
{
	for (; list->opcodes; list++)
		if (list->type == type)
			return list;
	return NULL;
}

/* Returns how a device carries a type of QP, or NULL if it does not offer the type. */
static inline const struct tern_transport *tern_transport_find(const struct tern_device *dev,
							       enum ib_qp_type type)
{
	const struct tern_driver *driver = dev->driver;

	return tern_transport_among(driver->transports, type) ?:
	       (driver->raw ? tern_transport_among(driver->raw->transports, type) : NULL);
}

/* ah.c */
extern const struct ib_device_ops tern_ah_ops;
const struct tern_av *tern_ah_av(struct ib_ah *ibah);
int tern_ah_init(void);
void tern_ah_exit(void);

/* pd.c */
extern const struct ib_device_ops tern_pd_ops;

/* Returns the layout that the command of GET_CONTEXT or QUERY_DEVICE asks for. */
const struct tern_layout *tern_layout_requested(const struct tern_device *dev,
						struct ib_udata *udata);

/* memory/ */
extern const struct ib_device_ops tern_mr_ops;
extern const struct ib_device_ops tern_mw_ops;
int tern_mr_fast_reg(struct ib_pd *pd, u32 value, int access);
struct tern_why tern_mr_fast_reg_why(struct ib_pd *pd, u32 value);
struct tern_why tern_mw_bind(struct tern_qp *qp, const struct tern_bind *bind);

#endif /* TERN_CORE_H */
