// SPDX-License-Identifier: GPL-2.0-only
/*
 * Translates the attributes of ibv_create_flow() to a rule. ib_uverbs has copied the specs and
 * checked their sizes. A spec also requires its header to be there, even if its mask is empty.
 */
#include <rdma/ib_verbs.h>

#include "table.h"

/* A completion has 24 bits for the tag, as on mlx5. */
#define MAX_FLOW_TAG	GENMASK(23, 0)

/* A rule has at most one spec of each of these kinds. */
enum spec_kind {
	SPEC_LINK,
	SPEC_NETWORK,
	SPEC_TRANSPORT,
	SPEC_ACTION,
};

static void spec_copy_ethernet(struct raw_fields *to, const struct ib_flow_eth_filter *from)
{
	memcpy(to->dst_mac, from->dst_mac, ETH_ALEN);
	memcpy(to->src_mac, from->src_mac, ETH_ALEN);
	to->ether_type = from->ether_type;
	to->vlan_tag = from->vlan_tag;
}

static void spec_copy_ipv4(struct raw_fields *to, const struct ib_flow_ipv4_filter *from)
{
	to->layers |= RAW_IPV4;
	to->src_ip.s6_addr32[0] = from->src_ip;
	to->dst_ip.s6_addr32[0] = from->dst_ip;
	to->protocol = from->proto;
	to->tos = from->tos;
	to->ttl = from->ttl;
	to->ip_flags = from->flags;
}

static void spec_copy_ipv6(struct raw_fields *to, const struct ib_flow_ipv6_filter *from)
{
	to->layers |= RAW_IPV6;
	memcpy(&to->src_ip, from->src_ip, sizeof(to->src_ip));
	memcpy(&to->dst_ip, from->dst_ip, sizeof(to->dst_ip));
	to->flow_label = from->flow_label;
	to->protocol = from->next_hdr;
	to->tos = from->traffic_class;
	to->ttl = from->hop_limit;
}

static void spec_copy_ports(struct raw_fields *to, const struct ib_flow_tcp_udp_filter *from,
			    u32 type)
{
	to->layers |= type == IB_FLOW_SPEC_TCP ? RAW_TCP : RAW_UDP;
	to->src_port = from->src_port;
	to->dst_port = from->dst_port;
}

/* Adds a spec to a rule and its mask. Returns the spec's kind, or -EOPNOTSUPP. */
static int spec_apply(const union ib_flow_spec *spec, struct raw_fields *mask,
		      struct raw_rule *rule)
{
	struct raw_fields *value = &rule->key.value;

	switch (spec->type) {
	case IB_FLOW_SPEC_ETH:
		spec_copy_ethernet(value, &spec->eth.val);
		spec_copy_ethernet(mask, &spec->eth.mask);
		if (mask->vlan_tag) {
			value->layers |= RAW_VLAN;
			mask->layers |= RAW_VLAN;
		}
		return SPEC_LINK;
	case IB_FLOW_SPEC_IPV4:
		spec_copy_ipv4(value, &spec->ipv4.val);
		spec_copy_ipv4(mask, &spec->ipv4.mask);
		return SPEC_NETWORK;
	case IB_FLOW_SPEC_IPV6:
		spec_copy_ipv6(value, &spec->ipv6.val);
		spec_copy_ipv6(mask, &spec->ipv6.mask);
		return SPEC_NETWORK;
	case IB_FLOW_SPEC_TCP:
	case IB_FLOW_SPEC_UDP:
		spec_copy_ports(value, &spec->tcp_udp.val, spec->type);
		spec_copy_ports(mask, &spec->tcp_udp.mask, spec->type);
		return SPEC_TRANSPORT;
	case IB_FLOW_SPEC_ACTION_TAG:
		rule->tag = spec->flow_tag.tag_id;
		return SPEC_ACTION;
	case IB_FLOW_SPEC_ACTION_DROP:
		rule->drops = true;
		return SPEC_ACTION;
	default:
		return -EOPNOTSUPP;
	}
}

/* Returns whether the spec of one layer names another protocol than the next layer's spec is of. */
static bool specs_contradict(const struct raw_fields *value, const struct raw_fields *mask)
{
	__be16 ether_type = htons(value->layers & RAW_IPV4 ? ETH_P_IP : ETH_P_IPV6);
	u8 protocol = value->layers & RAW_TCP ? IPPROTO_TCP : IPPROTO_UDP;

	return (value->layers & (RAW_IPV4 | RAW_IPV6) &&
		(value->ether_type ^ ether_type) & mask->ether_type) ||
	       (value->layers & (RAW_TCP | RAW_UDP) &&
		(value->protocol ^ protocol) & mask->protocol);
}

/* @kinds has a bit for each kind of spec that the rule has. */
static struct tern_why specs_classify(const struct ib_flow_attr *attr, unsigned long kinds,
				      struct raw_shape *shape, struct raw_rule *rule)
{
	shape->traps = !(attr->flags & IB_FLOW_ATTR_FLAGS_DONT_TRAP);

	switch (attr->type) {
	case IB_FLOW_ATTR_NORMAL:
		/* Within a priority, the rules that do not trap see a frame first. */
		shape->class = RAW_NORMAL;
		shape->rank = 2 * attr->priority + shape->traps;
		return rule->drops && !shape->traps ? TERN_WHY(RULE_CANNOT_DROP) :
						      TERN_NOTHING_WRONG;
	case IB_FLOW_ATTR_MC_DEFAULT:
		shape->class = RAW_DEFAULT;
		shape->mask.dst_mac[0] = 1;
		rule->key.value.dst_mac[0] = 1;
		break;
	case IB_FLOW_ATTR_ALL_DEFAULT:
		shape->class = RAW_DEFAULT;
		shape->rank = 1;
		break;
	case IB_FLOW_ATTR_SNIFFER:
		shape->class = RAW_SNIFFER;
		if (rule->drops)
			return TERN_WHY(RULE_CANNOT_DROP);
		break;
	default:
		return TERN_WHY(RULE_UNSUPPORTED, TERN_RULE_TYPE, attr->type);
	}
	if (kinds & ~BIT(SPEC_ACTION) || !shape->traps)
		return TERN_WHY(RULE_TAKES_NO_SPECS);
	return TERN_NOTHING_WRONG;
}

/* Fills in a zeroed @shape and @rule, except for the rule's target; or returns why it cannot. */
struct tern_why raw_specs_translate(const struct ib_flow_attr *attr, struct raw_shape *shape,
				    struct raw_rule *rule)
{
	struct raw_fields *value = &rule->key.value;
	const void *next = attr->flows;
	unsigned long kinds = 0;

	if (attr->flags & ~IB_FLOW_ATTR_FLAGS_DONT_TRAP)
		return TERN_WHY(RULE_UNSUPPORTED, TERN_RULE_FLAGS, attr->flags);

	for (u32 i = 0; i < attr->num_of_specs; i++) {
		const union ib_flow_spec *spec = next;
		int kind = spec_apply(spec, &shape->mask, rule);

		if (kind < 0)
			return TERN_WHY(RULE_UNSUPPORTED, TERN_RULE_SPEC_TYPE, spec->type);
		if (rule->tag > MAX_FLOW_TAG)
			return TERN_WHY(RULE_TAG_TOO_LARGE, rule->tag);
		if (__test_and_set_bit(kind, &kinds))
			return TERN_WHY(RULE_SPEC_REPEATED, i);
		next += spec->size;
	}
	for (unsigned int i = 0; i < ARRAY_SIZE(value->words); i++)
		value->words[i] &= shape->mask.words[i];

	if (specs_contradict(value, &shape->mask))
		return TERN_WHY(RULE_CONTRADICTS);
	return specs_classify(attr, kinds, shape, rule);
}
