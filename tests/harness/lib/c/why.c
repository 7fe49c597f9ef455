// SPDX-License-Identifier: GPL-2.0-only
#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

#include "why.h"

static char said[64 * KIB];

static bool driver_is_tern(void)
{
	return !strcmp(getenv("TERN_DRIVER") ?: "tern", "tern");
}

static void ask_why(void)
{
	char command[64];
	FILE *output;

	snprintf(command, sizeof(command), "exec ternctl why %d", getpid());
	output = popen(command, "r");
	check(output);
	said[fread(said, 1, sizeof(said) - 1, output)] = 0;
	check_eq(pclose(output), 0);
}

static bool has_line(const char *ending)
{
	char pattern[1024];

	snprintf(pattern, sizeof(pattern), "*%s", ending);
	for (char *line = strtok(strdupa(said), "\n"); line; line = strtok(NULL, "\n"))
		if (!fnmatch(pattern, line, 0))
			return true;
	return false;
}

void expect_why(const char *format, ...)
{
	__u64 start = now_ms();
	char ending[1000];
	va_list values;

	va_start(values, format);
	vsnprintf(ending, sizeof(ending), format, values);
	va_end(values);
	/* Starting ternctl is slow, so its last answer is searched first. */
	while (driver_is_tern() && !has_line(ending)) {
		if (!keep_waiting(start, PATIENCE_MS))
			fail("wanted the reason '%s', but ternctl why says:\n%s", ending, said);
		ask_why();
	}
}

void expect_no_why(const char *pattern)
{
	if (!driver_is_tern())
		return;
	ask_why();
	if (has_line(pattern))
		fail("wanted no reason '%s', but ternctl why says:\n%s", pattern, said);
}

void clear_why(void)
{
	check(!driver_is_tern() || !system("exec ternctl why clear"));
	said[0] = 0;
}

const char *address_text(const struct port *port)
{
	const struct in6_addr *address = (const struct in6_addr *)&port->gid;
	static char text[INET6_ADDRSTRLEN];

	if (IN6_IS_ADDR_V4MAPPED(address))
		return inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof(text));
	return inet_ntop(AF_INET6, address, text, sizeof(text));
}
