// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Toeplitz hash of receive side scaling. Each set bit of the input selects the 32 bits of the
 * key that start at the same position, and the hash is the XOR of those windows. The input is the
 * source address, the destination address, the source port and the destination port, without the
 * fields that the QP does not hash or that the frame lacks.
 */
#include <tern/compat.h>
#include <tern/core/raw.h>
#include <tern/core/why.h>
#include <tern_reasons/raw.h>

#include "headers.h"

#define HASH_IPV4	(TERN_HASH_SRC_IPV4 | TERN_HASH_DST_IPV4)
#define HASH_IPV6	(TERN_HASH_SRC_IPV6 | TERN_HASH_DST_IPV6)
#define HASH_TCP	(TERN_HASH_SRC_PORT_TCP | TERN_HASH_DST_PORT_TCP)
#define HASH_UDP	(TERN_HASH_SRC_PORT_UDP | TERN_HASH_DST_PORT_UDP)

/* The key has a window for each bit of the longest input. */
static_assert(2 * sizeof(struct in6_addr) + 2 * sizeof(__be16) + sizeof(u32) <= TERN_HASH_KEY_LEN);

/* Like mlx5, a QP hashes one version of IP and one transport protocol. */
int raw_toeplitz_check(struct ib_device *ibdev, const struct tern_rx_hash *hash)
{
	u64 unknown = hash->fields & ~(u64)(HASH_IPV4 | HASH_IPV6 | HASH_TCP | HASH_UDP);
	u64 fields = hash->fields;

	if (unknown)
		return tern_refuse(ibdev, -EOPNOTSUPP, TERN_WHY(RSS_FIELDS_UNKNOWN, unknown));
	if ((fields & HASH_IPV4 && fields & HASH_IPV6) || (fields & HASH_TCP && fields & HASH_UDP))
		return tern_refuse(ibdev, -EINVAL, TERN_WHY(RSS_FIELDS_MIXED, fields));
	return 0;
}

/* Returns the share of the hash that the next @len bytes of input have, and advances *@key. */
static u32 toeplitz_add(const u8 **key, const void *input, u32 len)
{
	u32 hash = 0;

	for (const u8 *byte = input; len; len--, byte++, ++*key) {
		u64 window = (u64)get_unaligned_be32(*key) << BITS_PER_BYTE | (*key)[sizeof(u32)];

		for (unsigned long bits = *byte; bits; bits &= bits - 1)
			hash ^= window >> (__ffs(bits) + 1);
	}
	return hash;
}

u32 raw_toeplitz_hash(const struct tern_rx_hash *hash, const struct raw_fields *f)
{
	u32 address_len = f->layers & RAW_IPV6 ? sizeof(struct in6_addr) : sizeof(__be32);
	u64 present = (f->layers & RAW_IPV4 ? HASH_IPV4 : 0) |
		      (f->layers & RAW_IPV6 ? HASH_IPV6 : 0) |
		      (f->layers & RAW_TCP ? HASH_TCP : 0) | (f->layers & RAW_UDP ? HASH_UDP : 0);
	u64 fields = hash->fields & present;
	const u8 *key = hash->key;
	u32 value = 0;

	if (fields & (TERN_HASH_SRC_IPV4 | TERN_HASH_SRC_IPV6))
		value ^= toeplitz_add(&key, &f->src_ip, address_len);
	if (fields & (TERN_HASH_DST_IPV4 | TERN_HASH_DST_IPV6))
		value ^= toeplitz_add(&key, &f->dst_ip, address_len);
	if (fields & (TERN_HASH_SRC_PORT_TCP | TERN_HASH_SRC_PORT_UDP))
		value ^= toeplitz_add(&key, &f->src_port, sizeof(f->src_port));
	if (fields & (TERN_HASH_DST_PORT_TCP | TERN_HASH_DST_PORT_UDP))
		value ^= toeplitz_add(&key, &f->dst_port, sizeof(f->dst_port));
	return value;
}
