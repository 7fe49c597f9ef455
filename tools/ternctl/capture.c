// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes a cable's frames apart, and saves the InfiniBand packets in them as a pcap file. A bridge
 * is never a cable, and its Ethernet frames are saved as they are.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <tern_cable.h>
#include <unistd.h>

#include "ternctl.h"

#define PCAP_MAGIC		0xa1b2c3d4
#define LINKTYPE_ETHERNET	1
#define LINKTYPE_ERF		197
#define ERF_INFINIBAND		21
#define ERF_VARYING_LENGTH	0x04
#define SOCKET_BYTES		(32 << 20)

struct pcap_record {
	__u32 seconds, microseconds, saved_len, len;
};

/* Wireshark knows InfiniBand in a pcap file only behind the header of Endace's cards. */
struct record {
	struct pcap_record pcap;
	struct {
		__le64 time;
		__u8 type, flags;
		__be16 record_len, losses, packet_len;
	} erf;
};

/* Each direction of each cable has one. */
struct bundle {
	struct bundle *next;
	int interface;
	bool outgoing;
	__u32 sequence;		/* of the frame that would go on with it */
	__u32 done;
	__u8 bytes[USHRT_MAX];
};

struct capture {
	FILE *file;
	unsigned long left;	/* packets */
	unsigned int interface;	/* 0 stands for what arrives on every cable. */
	bool is_bridge;
	struct timeval arrival;	/* of the frame in hand */
	struct bundle *bundles;
};

static bool names_a_bridge(const char *name)
{
	struct ethtool_drvinfo info = { .cmd = ETHTOOL_GDRVINFO };
	struct ifreq request = { .ifr_data = (char *)&info };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", name);
	ioctl(fd, SIOCETHTOOL, &request);
	close(fd);
	return !strcmp(info.driver, "bridge");
}

static int open_socket(const struct capture *capture)
{
	struct sock_filter only_cable[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, SKF_AD_OFF + SKF_AD_PROTOCOL),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TERN_CABLE_ETHERTYPE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, UINT_MAX),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	struct sock_fprog filter = { ARRAY_SIZE(only_cable), only_cable };
	/* Only a socket for all protocols sees what is sent. */
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = capture->interface,
	};
	/* A bridge shows the frames that it forwards only while it is promiscuous. */
	struct packet_mreq all = { .mr_ifindex = capture->interface, .mr_type = PACKET_MR_PROMISC };
	int fd = socket(AF_PACKET, capture->is_bridge ? SOCK_RAW : SOCK_DGRAM, 0);
	int bytes = SOCKET_BYTES, inbound = !capture->interface;

	if (fd < 0 ||
	    (capture->is_bridge ?
	     setsockopt(fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &all, sizeof(all)) :
	     setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter))) ||
	    setsockopt(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &inbound, sizeof(inbound)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)))
		err(EXIT_FAILURE, "cannot capture");
	/* The first such request has the kernel note when each frame arrives. */
	ioctl(fd, SIOCGSTAMP, &(struct timeval){});
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &bytes, sizeof(bytes)))
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	return fd;
}

static FILE *open_file(const char *name, __u32 link_type)
{
	const struct {
		__u32 magic;
		__u16 major, minor;
		__u32 zone, accuracy, most, link_type;
	} header = { PCAP_MAGIC, 2, 4, 0, 0, USHRT_MAX, link_type };
	FILE *file = strcmp(name, "-") ? fopen(name, "w") : stdout;

	if (!file || !fwrite(&header, sizeof(header), 1, file) || fflush(file))
		err(EXIT_FAILURE, "%s", name);
	return file;
}

static void save(struct capture *capture, const struct bundle *bundle, __u32 packet_len)
{
	/* The direction shows as the capture's interface: 0 is in, and 1 is out. */
	__u8 flags = ERF_VARYING_LENGTH | bundle->outgoing;
	struct timeval now = capture->arrival;
	__u64 time = (__u64)now.tv_sec << 32 | ((__u64)now.tv_usec << 32) / 1000000;

	for (__u32 at = 0; at < bundle->done && capture->left; at += packet_len, capture->left--) {
		__u32 len = bundle->done - at < packet_len ? bundle->done - at : packet_len;
		__u32 whole = sizeof(((struct record *)NULL)->erf) + len;
		struct record record = {
			{ now.tv_sec, now.tv_usec, whole, whole },
			{ htole64(time), ERF_INFINIBAND, flags, htons(whole), 0, htons(len) },
		};

		fwrite(&record, sizeof(record), 1, capture->file);
		fwrite(bundle->bytes + at, len, 1, capture->file);
	}
}

static void take_frame(struct capture *capture, struct bundle *bundle, const __u8 *frame,
		       size_t len)
{
	struct tern_cable_part part;
	size_t offset, total;

	if (len < sizeof(part))
		return;
	memcpy(&part, frame, sizeof(part));
	offset = ntohs(part.offset);
	total = ntohs(part.len);
	if (part.header.version != TERN_CABLE_VERSION || part.header.kind != TERN_CABLE_PART ||
	    offset >= total || !part.packet_len ||
	    (offset && (offset != bundle->done || ntohl(part.header.sequence) != bundle->sequence)))
		return;

	len -= sizeof(part);
	if (len > total - offset)
		len = total - offset;
	memcpy(bundle->bytes + offset, frame + sizeof(part), len);
	bundle->done = offset + len;
	bundle->sequence = ntohl(part.header.sequence) + 1;
	if (bundle->done == total)
		save(capture, bundle, ntohs(part.packet_len));
}

static struct bundle *bundle_of(struct capture *capture, const struct sockaddr_ll *from)
{
	bool outgoing = from->sll_pkttype == PACKET_OUTGOING;
	struct bundle *bundle;

	for (bundle = capture->bundles; bundle; bundle = bundle->next)
		if (bundle->interface == from->sll_ifindex && bundle->outgoing == outgoing)
			return bundle;
	bundle = calloc(1, sizeof(*bundle));
	if (!bundle)
		err(EXIT_FAILURE, "cannot capture");
	bundle->interface = from->sll_ifindex;
	bundle->outgoing = outgoing;
	bundle->next = capture->bundles;
	capture->bundles = bundle;
	return bundle;
}

static void save_ethernet(struct capture *capture, const __u8 *frame, __u32 len)
{
	struct pcap_record record = { capture->arrival.tv_sec, capture->arrival.tv_usec, len, len };

	fwrite(&record, sizeof(record), 1, capture->file);
	fwrite(frame, len, 1, capture->file);
	capture->left--;
}

/* Until none is waiting, or for a while. */
static void take_frames(struct capture *capture, int fd)
{
	static __u8 frame[USHRT_MAX];

	for (int i = 0; i < SOCKET_BYTES / ETH_DATA_LEN && capture->left; i++) {
		struct sockaddr_ll from = {};
		ssize_t len = recvfrom(fd, frame, sizeof(frame), MSG_DONTWAIT,
				       (struct sockaddr *)&from,
				       &(socklen_t){ sizeof(from) });

		if (len < 0 && errno != EAGAIN && errno != ENETDOWN)
			err(EXIT_FAILURE, "cannot capture");
		if (len < 0)
			return;
		ioctl(fd, SIOCGSTAMP, &capture->arrival);
		if (capture->is_bridge)
			save_ethernet(capture, frame, len);
		else
			take_frame(capture, bundle_of(capture, &from), frame, len);
	}
}

static int open_signals(void)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	fd = sigprocmask(SIG_BLOCK, &set, NULL) ?: signalfd(-1, &set, 0);
	if (fd < 0)
		err(EXIT_FAILURE, "signalfd");
	return fd;
}

void capture(const struct arguments *arguments)
{
	static struct capture capture = { .left = ULONG_MAX };
	struct pollfd events[2] = { { .events = POLLIN }, { .events = POLLIN } };
	struct tpacket_stats stats = {};

	if (arguments->count > 2)
		capture.left = parse_number(arguments->words[2], "the count", 1, UINT_MAX);
	/* The kernel lets no interface have this name. */
	if (strcmp(arguments->words[0], "all"))
		capture.interface = parse_interface(arguments->words[0]);
	capture.is_bridge = names_a_bridge(arguments->words[0]);
	events[0].fd = open_socket(&capture);
	events[1].fd = open_signals();
	capture.file = open_file(arguments->words[1],
				 capture.is_bridge ? LINKTYPE_ETHERNET : LINKTYPE_ERF);

	while (capture.left && !events[1].revents) {
		if (poll(events, ARRAY_SIZE(events), -1) < 0 && errno != EINTR)
			err(EXIT_FAILURE, "poll");
		take_frames(&capture, events[0].fd);
		if (fflush(capture.file) || ferror(capture.file))
			err(EXIT_FAILURE, "%s", arguments->words[1]);
	}

	getsockopt(events[0].fd, SOL_PACKET, PACKET_STATISTICS, &stats,
		   &(socklen_t){ sizeof(stats) });
	if (stats.tp_drops)
		warnx("%u frames came too fast, and are missing", stats.tp_drops);
}
