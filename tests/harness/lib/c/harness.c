// SPDX-License-Identifier: GPL-2.0-only
/* Runs the chosen cases and reports them as TAP. */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

#include "harness.h"

#define CASE_LIMIT_S 400
#define EXIT_SKIP 77

struct port port_a, port_b;
bool bursts_expected, iwarp, stock_rnic;

static struct {
	char name[96];
	void (*run)(void);
} cases[1024];
static unsigned int nr_cases;
static char latest_note[128];

void add_case(const char *file, const char *name, void (*run)(void))
{
	const char *subject = basename(file);

	check(nr_cases < ARRAY_SIZE(cases));
	snprintf(cases[nr_cases].name, sizeof(cases->name), "%.*s.%s",
		 (int)strcspn(subject, "."), subject, name);
	cases[nr_cases++].run = run;
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(latest_note, sizeof(latest_note), format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	printf("# ");
	if (*latest_note)
		printf("%s: ", latest_note);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	printf("\n");
	exit(EXIT_FAILURE);
}

void check_at(const char *file, int line, const char *text, bool holds)
{
	if (!holds)
		fail("%s:%d: %s is false (last error: %m)", file, line, text);
}

void check_eq_at(const char *file, int line, const char *text, __s64 got, __s64 wanted)
{
	if (got != wanted)
		fail("%s:%d: %s is %lld, not %lld", file, line, text, got, wanted);
}

__u64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

bool keep_waiting(__u64 start_ms, unsigned int limit_ms)
{
	bool in_time = now_ms() - start_ms < limit_ms;

	usleep(500);
	return in_time;
}

void await_child(pid_t child)
{
	int status;

	check_eq(waitpid(child, &status, 0), child);
	check_eq(status, 0);
}

__u64 hw_counter(const struct ibv_device *device, const char *name)
{
	char path[2 * IBV_SYSFS_PATH_MAX];
	__u64 value;
	FILE *file;

	/* The kernel caches a port's counters for 10 ms, and for the rest of that tick. */
	usleep(25000);
	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/%s", device->ibdev_path, name);
	file = fopen(path, "r");
	check(file);
	check_eq(fscanf(file, "%llu", &value), 1);
	fclose(file);
	return value;
}

__u64 random_u64(void)
{
	static __u64 state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

__u32 random_below(__u32 limit)
{
	return (random_u64() >> 16) % limit;
}

void random_fill(void *buffer, size_t length)
{
	__u64 word;

	for (; length >= sizeof(word); buffer += sizeof(word), length -= sizeof(word)) {
		word = random_u64();
		memcpy(buffer, &word, sizeof(word));
	}
	word = random_u64();
	memcpy(buffer, &word, length);
}

static void find_port(struct port *port, struct ibv_device **devices, const char *name,
		      const char *address)
{
	struct ibv_device_attr limits;
	struct ibv_context *context;
	struct ibv_gid_entry entry;
	struct ibv_port_attr attr;

	note("%s at %s", name, address);
	while (*devices && strcmp(ibv_get_device_name(*devices), name))
		devices++;
	port->device = *devices;
	check(port->device);
	context = ibv_open_device(port->device);
	check(context);
	check_eq(ibv_query_port(context, 1, &attr), 0);
	iwarp = port->device->transport_type == IBV_TRANSPORT_IWARP;
	check_eq(ibv_query_device(context, &limits), 0);
	stock_rnic = iwarp && limits.max_sge == SIW_MAX_SGE;
	port->lid = attr.lid;
	port->by_lid = !strcmp(address, "lid");
	if (port->lid) {
		check_eq(ibv_query_gid(context, 1, 0, &port->gid), 0);
	} else if (inet_pton(AF_INET6, address, port->gid.raw) != 1) {
		memset(port->gid.raw + 10, 0xff, 2);
		check_eq(inet_pton(AF_INET, address, port->gid.raw + 12), 1);
	}
	while (port->device->transport_type == IBV_TRANSPORT_IB && !port->lid &&
	       (ibv_query_gid_ex(context, 1, port->gid_index, &entry, 0) ||
		entry.gid_type != IBV_GID_TYPE_ROCE_V2 ||
		memcmp(&entry.gid, &port->gid, sizeof(entry.gid))))
		check(++port->gid_index < attr.gid_tbl_len);
	ibv_close_device(context);
	note("");
}

static bool passes(void (*run)(void))
{
	pid_t child = fork();
	int status;

	check(child >= 0);
	if (!child) {
		alarm(CASE_LIMIT_S);
		run();
		exit(EXIT_SUCCESS);
	}
	check_eq(waitpid(child, &status, 0), child);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
	return !status;
}

static bool chosen(const char *name, char **patterns)
{
	const char *only = getenv("TERN_CASE");

	if (only && *only && !strstr(name, only))
		return false;
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

int main(int argc, char **argv)
{
	unsigned int ran = 0, failed = 0;
	struct ibv_device **devices;

	setlinebuf(stdout);
	if (argc > 1 && !strcmp(argv[1], "--bursts")) {
		bursts_expected = true;
		argc--;
		argv++;
	}
	if (argc < 6) {
		fputs("usage: verbs-cases [--bursts] DEVICE ADDRESS DEVICE ADDRESS PATTERN...\n",
		      stderr);
		return 2;
	}
	devices = ibv_get_device_list(NULL);
	check(devices);
	find_port(&port_a, devices, argv[1], argv[2]);
	find_port(&port_b, devices, argv[3], argv[4]);

	for (unsigned int i = 0; i < nr_cases; i++) {
		bool ok;

		if (!chosen(cases[i].name, argv + 5))
			continue;
		ok = passes(cases[i].run);
		printf("%s %u %s\n", ok ? "ok" : "not ok", ++ran, cases[i].name);
		failed += !ok;
	}
	if (!ran) {
		puts("no case matches");
		return getenv("TERN_CASE") ? EXIT_SKIP : EXIT_FAILURE;
	}
	printf("1..%u\n", ran);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
