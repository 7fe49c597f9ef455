/* SPDX-License-Identifier: GPL-2.0-only */
/* Raw packet QPs, the frames that they send, and flow rules. These need Tern's own provider. */
#ifndef ETHERNET_H
#define ETHERNET_H

#include <linux/if_ether.h>
#include <net/if.h>
#include <netinet/in.h>

#include "pair.h"

/* The EtherType of a frame that is not IP. IEEE has set it aside for experiments. */
#define LOCAL_TYPE 0x88b5
#define RAW_DEPTH 64
#define SLOT_SIZE 2048U

/* A unicast address and a multicast address that no interface has. */
extern const __u8 other_mac[ETH_ALEN], group_mac[ETH_ALEN];

/* The last slot of @side's memory is for sending. Each other slot is for the receive of that ID. */
struct station {
	struct side side;
	struct ibv_cq_ex *cq;	/* the receive CQ */
	char interface[IF_NAMESIZE];
	__u8 mac[ETH_ALEN];
	unsigned int posted, taken;
};

/* A field left at zero takes a default: an untagged frame of LOCAL_TYPE for other_mac. */
struct frame_form {
	const __u8 *to;
	__u16 outer_vlan;	/* an 802.1ad tag */
	__u16 vlan;
	int ip;			/* the version */
	__u8 protocol;		/* TCP or UDP, which is the default */
	const char *source, *destination;
	__u16 source_port, port;
	__u8 tos;
	__u32 length;
};

/* The offsets of the IP header, and of the two checksums, are 0 if the frame lacks them. */
struct frame {
	__u8 bytes[SLOT_SIZE];
	__u32 length, network, ip_checksum, checksum;
};

struct arrival {
	const __u8 *bytes;
	__u32 length, flags, tag, qpn;
	__u16 vlan;
};

struct rule {
	struct ibv_flow_attr attr;
	__u8 specs[512];
};

/* Opens a context of its own, and creates no QP. */
struct station *station_create(const struct port *port);
/* Returns the verb's result. */
struct ibv_qp *station_try_qp(struct station *s, __u32 create_flags);
/* Takes a QP from the reset state to RTS. */
void station_start(struct station *s);
/* Returns a station whose QP is in RTS, with @receives posted. */
struct station *station_open(const struct port *port, unsigned int receives);
/* Describes the next receive. */
struct ibv_recv_wr *station_next_receive(struct station *s, __u32 length);
void station_post_receives(struct station *s, unsigned int count);

/* The payload is random, and the checksums are right. */
struct frame *frame_build(struct frame_form form);
#define frame(...) frame_build((struct frame_form){ __VA_ARGS__ })
/* Returns whether the checksums of an IPv4 frame with no VLAN tag are right. */
bool ipv4_checksums_hold(const __u8 *bytes);

/* Returns the status of the request's completion. */
enum ibv_wc_status station_try_send(struct station *s, const struct frame *f, unsigned int flags);
void station_send(struct station *s, const struct frame *f);
struct arrival station_take(struct station *s);
/* The next arrival must be this frame, padded to the shortest length of Ethernet. */
struct arrival station_expect(struct station *s, const struct frame *f);

/* Returns a normal rule with no specs. */
struct rule *rule_new(void);
/* Appends a spec, which the caller fills in. */
void *rule_add(struct rule *r, enum ibv_flow_spec_type type, size_t size);
#define add_spec(r, type, name) \
	({ (struct ibv_flow_spec_##name *)rule_add(r, IBV_FLOW_SPEC_##type, \
						   sizeof(struct ibv_flow_spec_##name)); })
struct rule *rule_for_mac(const __u8 *mac);
struct rule *rule_for_port(enum ibv_flow_spec_type protocol, __u16 port);
struct rule *rule_of_type(enum ibv_flow_attr_type type);
struct ibv_flow *station_attach(struct station *s, struct rule *r);

/* Runs a shell command, which must succeed. */
void run_command(const char *format, ...);

#endif
