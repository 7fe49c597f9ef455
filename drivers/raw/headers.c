// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses a frame's Ethernet, VLAN, IP, TCP and UDP headers. The kernel's flow dissector is not
 * used: it looks inside tunnels, and a BPF program can replace it, so rules would change meaning.
 */
#include <linux/if_vlan.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_verbs.h>

#include "headers.h"

/* Copies out the header at @offset, which need not be aligned. Returns false if it is cut short. */
static bool headers_read(void *header, u32 size, const u8 *frame, u32 len, u32 offset)
{
	if (offset + size > len)
		return false;
	memcpy(header, frame + offset, size);
	return true;
}

static void headers_parse_ports(struct raw_headers *h, const u8 *frame, u32 len, u32 offset)
{
	struct raw_fields *f = &h->fields;
	struct udphdr ports;

	if (!headers_read(&ports, sizeof(ports), frame, len, offset))
		return;
	if (f->protocol == IPPROTO_UDP)
		f->layers |= RAW_UDP;
	else if (f->protocol == IPPROTO_TCP && offset + sizeof(struct tcphdr) <= len)
		f->layers |= RAW_TCP;
	else
		return;
	f->src_port = ports.source;
	f->dst_port = ports.dest;
	h->transport = offset;
}

static void headers_parse_ipv4(struct raw_headers *h, const u8 *frame, u32 len)
{
	struct raw_fields *f = &h->fields;
	struct iphdr ip;

	if (!headers_read(&ip, sizeof(ip), frame, len, h->network) || ip.version != 4 ||
	    ip.ihl * 4 < sizeof(ip) || h->network + ip.ihl * 4 > len)
		return;
	f->layers |= RAW_IPV4;
	f->src_ip.s6_addr32[0] = ip.saddr;
	f->dst_ip.s6_addr32[0] = ip.daddr;
	f->protocol = ip.protocol;
	f->tos = ip.tos;
	f->ttl = ip.ttl;
	f->ip_flags = (ip.frag_off & htons(IP_DF) ? IB_IPV4_DONT_FRAG : 0) |
		      (ip.frag_off & htons(IP_MF) ? IB_IPV4_MORE_FRAG : 0);
	if (!ip_is_fragment(&ip))
		headers_parse_ports(h, frame, len, h->network + ip.ihl * 4);
}

static void headers_parse_ipv6(struct raw_headers *h, const u8 *frame, u32 len)
{
	u32 offset = h->network + sizeof(struct ipv6hdr);
	struct raw_fields *f = &h->fields;
	struct ipv6_opt_hdr extension;
	struct ipv6hdr ip;

	if (!headers_read(&ip, sizeof(ip), frame, len, h->network) || ip.version != 6)
		return;
	f->layers |= RAW_IPV6;
	f->src_ip = ip.saddr;
	f->dst_ip = ip.daddr;
	f->flow_label = ip6_flowlabel(&ip);
	f->protocol = ip.nexthdr;
	f->tos = ip6_tclass(ip6_flowinfo(&ip));
	f->ttl = ip.hop_limit;

	while (f->protocol == NEXTHDR_HOP || f->protocol == NEXTHDR_ROUTING ||
	       f->protocol == NEXTHDR_DEST || f->protocol == NEXTHDR_FRAGMENT) {
		bool fragment = f->protocol == NEXTHDR_FRAGMENT;

		if (!headers_read(&extension, sizeof(extension), frame, len, offset))
			return;
		f->protocol = extension.nexthdr;
		if (fragment)
			return;
		offset += ipv6_optlen(&extension);
	}
	headers_parse_ports(h, frame, len, offset);
}

/* Fills in @h from the first @len bytes of a frame, which include its Ethernet header. */
void raw_headers_parse(struct raw_headers *h, const u8 *frame, u32 len)
{
	const struct ethhdr *ethernet = (const struct ethhdr *)frame;
	struct raw_fields *f = &h->fields;
	struct vlan_hdr tag;

	len = min(len, RAW_PARSE_DEPTH);
	*h = (struct raw_headers) { .network = ETH_HLEN };
	memcpy(f->dst_mac, ethernet->h_dest, ETH_ALEN);
	memcpy(f->src_mac, ethernet->h_source, ETH_ALEN);
	f->ether_type = ethernet->h_proto;

	while (eth_type_vlan(f->ether_type) &&
	       headers_read(&tag, sizeof(tag), frame, len, h->network)) {
		if (!(f->layers & RAW_VLAN))
			f->vlan_tag = tag.h_vlan_TCI;
		f->layers |= RAW_VLAN;
		f->ether_type = tag.h_vlan_encapsulated_proto;
		h->network += sizeof(tag);
	}

	if (f->ether_type == htons(ETH_P_IP))
		headers_parse_ipv4(h, frame, len);
	else if (f->ether_type == htons(ETH_P_IPV6))
		headers_parse_ipv6(h, frame, len);
}
