// SPDX-License-Identifier: GPL-2.0-only
/*
 * The client's terminal. Output that goes to a terminal comes from one in the guest too. If the
 * input is from that terminal as well, it is made raw, and the guest's does the editing. Otherwise
 * its modes stay, since another program in the pipeline, such as a pager, may be using it.
 */
#include <stdlib.h>
#include <unistd.h>

#include "courier.h"

static int own_terminal = -1;
static struct termios own_modes;
static bool is_interactive, is_raw;

bool terminal_is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void terminal_describe(struct request *request)
{
	bool *on = request->on_terminal;

	on[STDOUT_FILENO] = isatty(STDOUT_FILENO);
	on[STDERR_FILENO] = isatty(STDERR_FILENO);
	if (!on[STDOUT_FILENO] && !on[STDERR_FILENO])
		return;
	own_terminal = on[STDOUT_FILENO] ? STDOUT_FILENO : STDERR_FILENO;
	tcgetattr(own_terminal, &own_modes);
	ioctl(own_terminal, TIOCGWINSZ, &request->size);

	/* A terminal that is raw already belongs to someone else, such as another run. */
	is_interactive = on[STDOUT_FILENO] && isatty(STDIN_FILENO) &&
			 !terminal_is_in_background() && own_modes.c_lflag & ICANON;
	on[STDIN_FILENO] = is_interactive;
	request->modes = own_modes;
	if (!is_interactive)
		request->modes.c_oflag = own_modes.c_oflag & OPOST ? 0 : OPOST | ONLCR;
	atexit(terminal_release);
}

void terminal_take(void)
{
	struct termios raw = own_modes;

	if (!is_interactive || is_raw || terminal_is_in_background())
		return;
	cfmakeraw(&raw);
	is_raw = !tcsetattr(own_terminal, TCSADRAIN, &raw);
}

bool terminal_is_taken(void)
{
	return is_raw;
}

void terminal_release(void)
{
	if (is_raw)
		tcsetattr(own_terminal, TCSADRAIN, &own_modes);
	is_raw = false;
}

void terminal_send_size(void)
{
	struct winsize size;

	if (!ioctl(own_terminal, TIOCGWINSZ, &size))
		channel_send(FRAME_RESIZE, 0, &size, sizeof(size));
}
