// SPDX-License-Identifier: GPL-2.0-only
/*
 * TERN_WHY=1: printing the process's records of reasons on its standard error. The records are read
 * when the program meets a failure, when it closes a context, and when it exits.
 *
 * The kernel counts a repeat in its first record, so a repeat is not printed again. A token bucket
 * bounds the lines of a program that keeps failing in new ways.
 */
#include <reasons.h>
#include <time.h>
#include <unistd.h>

#include "method.h"
#include "why.h"

/* So many lines may come at once. After that, one more may come each second. */
#define MAX_LINES	100

#define PREFIX		"libtern: "

bool why_is_printed;

/**
 * struct printer - what has been printed
 * @lock: guards the members below, and &context.removal_printed
 * @contexts: the open contexts, through any of which the records can be read
 * @started: a context has been opened
 * @serial: that of the last record that was read
 * @lines: the number of lines that may be printed now
 * @refilled: the second at which @lines was last raised
 * @left_out: the number of records that have been read but not printed, since the last line
 */
static struct printer {
	pthread_mutex_t lock;
	LIST_HEAD(, context) contexts;
	bool started;
	__u64 serial;
	time_t lines;
	time_t refilled;
	unsigned long left_out;
} printer = { .lock = PTHREAD_MUTEX_INITIALIZER, .lines = MAX_LINES };

static void printer_lock(void)
{
	pthread_mutex_lock(&printer.lock);
}

static void printer_unlock(void)
{
	pthread_mutex_unlock(&printer.lock);
}

/* Returns 0, ENOENT if there is no further record, or EIO if the device has been removed. */
static int read_record(struct ibv_context *context, struct tern_why_record *record)
{
	struct method method;
	int error;

	method_begin(&method, context, UVERBS_OBJECT_DEVICE, TERN_METHOD_DEVICE_NEXT_REASON);
	method_value(&method, TERN_ATTR_REASON_AFTER, printer.serial);
	method_out(&method, TERN_ATTR_REASON_RECORD, record, sizeof(*record));
	error = method_try(&method);
	if (!error)
		printer.serial = record->serial;
	return error;
}

static bool take_line(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	printer.lines += now.tv_sec - printer.refilled;
	printer.refilled = now.tv_sec;
	if (printer.lines > MAX_LINES)
		printer.lines = MAX_LINES;
	if (printer.lines <= 0)
		return false;
	printer.lines--;
	return true;
}

static void print_left_out(void)
{
	if (printer.left_out)
		dprintf(STDERR_FILENO, PREFIX "reasons that came too fast to be printed: %lu\n",
			printer.left_out);
	printer.left_out = 0;
}

/* A line is one write(), so that the lines of several processes do not mix. */
static void print_line(const struct tern_why_record *record)
{
	char line[1024] = "";
	FILE *to = fmemopen(line, sizeof(line) - 1, "w");

	if (!to)
		return;
	print_record(to, record);
	fclose(to);
	print_left_out();
	dprintf(STDERR_FILENO, PREFIX "%s\n", line);
}

/* Other threads may be adding records all the while, so one call reads a bounded number. */
static void print_records(struct context *context)
{
	struct tern_why_record record;
	int error = 0;

	for (int i = 0; i < 10 * MAX_LINES && !error; i++) {
		error = read_record(&context->ibv, &record);
		if (!error && take_line())
			print_line(&record);
		else if (!error)
			printer.left_out++;
	}
	if (error == EIO && !context->removal_printed) {
		dprintf(STDERR_FILENO, PREFIX "%s: the device has been removed\n",
			context->ibv.device->name);
		context->removal_printed = true;
	}
}

/* A thread that was cancelled in write() would keep the lock, and maybe that of a queue. */
static void print_safely(struct context *context, bool last)
{
	int saved_errno = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	printer_lock();
	if (context)
		print_records(context);
	else
		LIST_FOREACH(context, &printer.contexts, link)
			print_records(context);
	if (last)
		print_left_out();
	printer_unlock();
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved_errno;
}

void why_print(struct ibv_context *context)
{
	if (why_is_printed)
		print_safely(to_context(context), false);
}

/* Any records from before the first context are those of a program that has called exec(). */
void why_add_context(struct ibv_context *context)
{
	struct tern_why_record record;
	int saved_errno = errno;

	if (!why_is_printed)
		return;
	printer_lock();
	while (!printer.started)
		printer.started = read_record(context, &record);
	LIST_INSERT_HEAD(&printer.contexts, to_context(context), link);
	printer_unlock();
	errno = saved_errno;
}

void why_remove_context(struct ibv_context *context)
{
	if (!why_is_printed)
		return;
	why_print(context);
	printer_lock();
	LIST_REMOVE(to_context(context), link);
	printer_unlock();
}

static void print_at_exit(void)
{
	print_safely(NULL, true);
}

/* The sentences have addresses and keys, which a privileged program must not show its caller. */
void why_read_environment(void)
{
	const char *value = secure_getenv("TERN_WHY");

	why_is_printed = value && *value && strcmp(value, "0");
	if (!why_is_printed)
		return;
	pthread_atfork(printer_lock, printer_unlock, printer_unlock);
	atexit(print_at_exit);
}
