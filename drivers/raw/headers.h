/* SPDX-License-Identifier: GPL-2.0-only */
/* What flow steering, RSS and the checksum offloads read in an Ethernet frame. */
#ifndef TERN_RAW_HEADERS_H
#define TERN_RAW_HEADERS_H

#include <linux/bits.h>
#include <linux/if_ether.h>
#include <linux/in6.h>
#include <linux/types.h>

struct ib_device;
struct tern_rx_hash;

/* As on a card, the parser has a fixed depth. A header that ends beyond it counts as absent. */
#define RAW_PARSE_DEPTH	192U

/* The headers that a frame has. A fragment of an IP packet has neither TCP nor UDP. */
#define RAW_VLAN	BIT(0)
#define RAW_IPV4	BIT(1)
#define RAW_IPV6	BIT(2)
#define RAW_TCP		BIT(3)
#define RAW_UDP		BIT(4)

/**
 * struct raw_fields - the fields of a frame that a rule can match; 0 if the frame lacks the header
 * @dst_mac: the destination MAC address
 * @src_mac: the source MAC address
 * @ether_type: the EtherType that follows the last VLAN tag
 * @vlan_tag: the priority and the id in the first VLAN tag
 * @src_ip: the source address. An IPv4 address is in the first word.
 * @dst_ip: the destination address, likewise
 * @flow_label: IPv6's flow label
 * @src_port: TCP's or UDP's source port
 * @dst_port: TCP's or UDP's destination port
 * @protocol: IPv4's protocol, or the next header after IPv6's extension headers
 * @tos: IPv4's type of service, or IPv6's traffic class
 * @ttl: IPv4's time to live, or IPv6's hop limit
 * @ip_flags: bits from &enum ib_ipv4_flags
 * @layers: the headers that the frame has, such as %RAW_IPV4
 * @words: all of the above, for masking and hashing. There is no padding.
 */
struct raw_fields {
	union {
		struct {
			u8 dst_mac[ETH_ALEN];
			u8 src_mac[ETH_ALEN];
			__be16 ether_type;
			__be16 vlan_tag;
			struct in6_addr src_ip;
			struct in6_addr dst_ip;
			__be32 flow_label;
			__be16 src_port;
			__be16 dst_port;
			u8 protocol;
			u8 tos;
			u8 ttl;
			u8 ip_flags;
			u32 layers;
		};
		u64 words[8];
	};
};

static_assert(offsetofend(struct raw_fields, layers) == sizeof(struct raw_fields));

/**
 * struct raw_headers - a parsed frame
 * @fields: the values
 * @network: the offset of the IP header, if there is one
 * @transport: the offset of the TCP or UDP header, if there is one
 */
struct raw_headers {
	struct raw_fields fields;
	u16 network;
	u16 transport;
};

/* headers.c */
void raw_headers_parse(struct raw_headers *h, const u8 *frame, u32 len);

/* checksum.c */
void raw_checksums_fill(const struct raw_headers *h, u8 *frame, u32 len);
bool raw_checksums_hold(const struct raw_headers *h, const u8 *frame, u32 len, bool trusted);

/* toeplitz.c */
int raw_toeplitz_check(struct ib_device *ibdev, const struct tern_rx_hash *hash);
u32 raw_toeplitz_hash(const struct tern_rx_hash *hash, const struct raw_fields *fields);

#endif /* TERN_RAW_HEADERS_H */
