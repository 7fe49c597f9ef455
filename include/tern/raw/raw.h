/* SPDX-License-Identifier: GPL-2.0-only */
/* Raw packet QPs, flow steering, work queues and RSS, for a link type whose port is Ethernet. */
#ifndef TERN_RAW_H
#define TERN_RAW_H

#include <tern/core/raw.h>

/* The value for &tern_driver.raw. */
extern const struct tern_raw_ops tern_raw_ops;

int tern_raw_init(void);

/* Call this once no device is left. */
void tern_raw_exit(void);

/* Frees whatever raw QPs have added to a device that has no objects left. Takes RTNL. */
void tern_raw_release(struct tern_device *dev);

#endif /* TERN_RAW_H */
