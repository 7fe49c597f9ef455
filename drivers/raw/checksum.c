// SPDX-License-Identifier: GPL-2.0-only
/* The checksum offloads: IBV_SEND_IP_CSUM, and the IBV_WC_IP_CSUM_OK of a completion. */
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <net/checksum.h>
#include <net/ip6_checksum.h>
#include <tern/compat.h>

#include "headers.h"

static __sum16 checksum_of_ipv4_header(const struct raw_headers *h, const u8 *frame)
{
	return ip_compute_csum(frame + h->network, (frame[h->network] & 0xf) * 4);
}

static u32 checksum_field_offset(const struct raw_headers *h)
{
	return h->transport + (h->fields.layers & RAW_TCP ? offsetof(struct tcphdr, check) :
							    offsetof(struct udphdr, check));
}

/*
 * Returns the length of the TCP segment or UDP datagram, as the IP header gives it. Returns 0 if
 * there is none, or if that length does not agree with the frame.
 */
static u32 checksum_covered_len(const struct raw_headers *h, const u8 *frame, u32 len)
{
	const u8 *ip = frame + h->network;
	u32 end = h->network;

	if (!(h->fields.layers & (RAW_TCP | RAW_UDP)))
		return 0;
	if (h->fields.layers & RAW_IPV4)
		end += get_unaligned_be16(ip + offsetof(struct iphdr, tot_len));
	else
		end += get_unaligned_be16(ip + offsetof(struct ipv6hdr, payload_len)) +
		       sizeof(struct ipv6hdr);
	if (end > len || end < checksum_field_offset(h) + sizeof(__sum16))
		return 0;
	return end - h->transport;
}

static __sum16 checksum_of_transport(const struct raw_headers *h, const u8 *frame, u32 covered)
{
	__wsum sum = csum_partial(frame + h->transport, covered, 0);
	const struct raw_fields *f = &h->fields;

	if (f->layers & RAW_IPV6)
		return csum_ipv6_magic(&f->src_ip, &f->dst_ip, covered, f->protocol, sum);
	return csum_tcpudp_magic(f->src_ip.s6_addr32[0], f->dst_ip.s6_addr32[0], covered,
				 f->protocol, sum);
}

/* Writes the checksums of IPv4, TCP and UDP, where the frame has those headers. */
void raw_checksums_fill(const struct raw_headers *h, u8 *frame, u32 len)
{
	u32 covered = checksum_covered_len(h, frame, len);
	__sum16 *field, sum;

	if (h->fields.layers & RAW_IPV4) {
		field = (__sum16 *)(frame + h->network + offsetof(struct iphdr, check));
		put_unaligned(0, field);
		put_unaligned(checksum_of_ipv4_header(h, frame), field);
	}
	if (!covered)
		return;

	field = (__sum16 *)(frame + checksum_field_offset(h));
	put_unaligned(0, field);
	sum = checksum_of_transport(h, frame, covered);
	if (!sum && h->fields.layers & RAW_UDP)
		sum = CSUM_MANGLED_0;
	put_unaligned(sum, field);
}

/*
 * Returns whether the frame is TCP or UDP over IPv4, with no wrong checksum. If the frame is
 * @trusted, the host has verified or computed the checksum of TCP or UDP already.
 */
bool raw_checksums_hold(const struct raw_headers *h, const u8 *frame, u32 len, bool trusted)
{
	u32 covered = checksum_covered_len(h, frame, len);

	if (!(h->fields.layers & RAW_IPV4) || !covered || checksum_of_ipv4_header(h, frame))
		return false;
	if (h->fields.layers & RAW_UDP && !get_unaligned_be16(frame + checksum_field_offset(h)))
		return true;
	return trusted || !checksum_of_transport(h, frame, covered);
}
