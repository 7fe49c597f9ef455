// SPDX-License-Identifier: GPL-2.0-only
/* Buffers, Unix sockets and signals. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "courier.h"

void *must_have(void *memory)
{
	if (!memory)
		errx(EXIT_OWN_FAILURE, "out of memory");
	return memory;
}

void bytes_append(struct bytes *bytes, const void *data, size_t len)
{
	if (!len)
		return;
	bytes->data = must_have(realloc(bytes->data, bytes->len + len));
	memcpy(bytes->data + bytes->len, data, len);
	bytes->len += len;
}

void bytes_consume(struct bytes *bytes, size_t len)
{
	bytes->len -= len;
	memmove(bytes->data, bytes->data + len, bytes->len);
}

/* A socket's address is short and a folder's path may be long, so this goes by a descriptor. */
static int socket_at(const char *path, typeof(connect) *attach)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *name = basename(path);
	char *parent = must_have(name > path ? strndup(path, name - path) : strdup("."));
	int folder = open(parent, O_PATH | O_CLOEXEC);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder, name);
	if (fd >= 0 && attach(fd, (struct sockaddr *)&address, sizeof(address))) {
		close(fd);
		fd = -1;
	}
	close(folder);
	free(parent);
	return fd;
}

/* The socket gets its name only when it listens, since scripts wait for that name. */
int socket_listen(const char *path)
{
	char *draft;
	int fd;

	if (asprintf(&draft, "%s.new", path) < 0)
		must_have(NULL);
	fd = socket_at(draft, bind);
	if (fd < 0 || listen(fd, SOMAXCONN) || rename(draft, path))
		err(EXIT_OWN_FAILURE, "cannot listen at %s", path);
	free(draft);
	return fd;
}

int socket_connect(const char *path)
{
	return socket_at(path, connect);
}

/* Blocks the signals, and returns a descriptor from which to read them. */
int signals_open(const int *signals, size_t count)
{
	sigset_t set;
	int fd;

	sigemptyset(&set);
	while (count--)
		sigaddset(&set, signals[count]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (fd < 0)
		err(EXIT_OWN_FAILURE, "signalfd");
	return fd;
}

int status_as_shell(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
