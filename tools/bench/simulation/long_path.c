// SPDX-License-Identifier: GPL-2.0-only
/* One sender on 10 Gb/s with a round trip of 2 ms. Prints one seed's figures as a JSON object. */
#include "../../../tests/kunit/network.h"

#define WARM_UP_NS	(150 * NSEC_PER_MSEC)

static void simulate(u32 seed, u64 ns, bool reads, u32 mtu_shift, bool lossy)
{
	struct shape shape = network_long_path(mtu_shift, lossy ? SZ_256K : SZ_16M);
	struct network *net;
	char name[32];

	shape.reads = reads ? 100 : 0;
	shape.lose = lossy;
	net = network_open(NULL, seed, shape);
	network_run(net, WARM_UP_NS);
	network_measure(net, ns);

	snprintf(name, sizeof(name), "%s %u %s", reads ? "read" : "write", 1U << mtu_shift,
		 lossy ? "lossy" : "clean");
	printf("\"%s used\": %f, \"%s backlog\": %u", name,
	       (double)net->delivered * shape.packet_ns / ns, name,
	       net->largest_backlog << mtu_shift);
	network_close(net);
}

int main(int argc, char **argv)
{
	u64 ns = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;

	if (!ns) {
		fprintf(stderr, "usage: %s SEED NANOSECONDS\n", argv[0]);
		return 2;
	}
	for (u32 i = 0; i < 8; i++) {
		printf(i ? ", " : "{");
		simulate(atoi(argv[1]), ns, i & 4, i & 2 ? 12 : 10, i & 1);
	}
	puts("}");
	return 0;
}
