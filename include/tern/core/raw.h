/* SPDX-License-Identifier: GPL-2.0-only */
/* What the core and the layouts know about raw packet QPs, which a layer above them implements. */
#ifndef TERN_CORE_RAW_H
#define TERN_CORE_RAW_H

#include <linux/bits.h>
#include <linux/types.h>

struct ib_device_attr;
struct tern_device;
struct tern_transport;

#define TERN_HASH_KEY_LEN	40

/* The fields that an RSS QP can hash. The values are those of enum ibv_rx_hash_fields. */
#define TERN_HASH_SRC_IPV4	BIT(0)
#define TERN_HASH_DST_IPV4	BIT(1)
#define TERN_HASH_SRC_IPV6	BIT(2)
#define TERN_HASH_DST_IPV6	BIT(3)
#define TERN_HASH_SRC_PORT_TCP	BIT(4)
#define TERN_HASH_DST_PORT_TCP	BIT(5)
#define TERN_HASH_SRC_PORT_UDP	BIT(6)
#define TERN_HASH_DST_PORT_UDP	BIT(7)

/**
 * struct tern_rx_hash - the Toeplitz hash of an RSS QP
 * @fields: the fields to hash, not yet checked
 * @key: the key
 */
struct tern_rx_hash {
	u64 fields;
	u8 key[TERN_HASH_KEY_LEN];
};

/**
 * struct tern_raw_ops - what raw packet QPs add to the devices of a link type
 * @transports: further QP types; ends with an empty entry
 * @set_verbs: gives a new device the verbs for flow rules and work queues
 * @add_caps: adds the capabilities, for a context whose layout has &tern_layout.every_verb
 */
struct tern_raw_ops {
	const struct tern_transport *transports;
	void (*set_verbs)(struct tern_device *dev);
	void (*add_caps)(const struct tern_device *dev, struct ib_device_attr *attr);
};

#endif /* TERN_CORE_RAW_H */
