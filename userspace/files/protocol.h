/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a supervisor says to the keeper of a mount.
 *
 * The first message to ls-files is a FilesSetup. A supervisor then sends requests. The answer to an
 * ATTACH or a REFRESH is one zero byte. Any other text says why the mount is over, and may come at
 * any time.
 */
#ifndef LOADSHARE_FILES_PROTOCOL_H
#define LOADSHARE_FILES_PROTOCOL_H

#include <sys/socket.h>
#include <sys/un.h>

#include "job/bring.h"

/* The socket that ls-files is started with. */
#define FILES_FD 3
/* How many idle mounts of one kind can wait for another job. */
#define KEEPER_SLOTS 64
/* A user namespace, and a detached mount of each directory that is not shared. */
#define KEEPER_FDS_MAX (1 + BRING_MAX)

struct keeper_request {
	enum {
		/* Forget what is cached, and send the descriptors. */
		KEEPER_ATTACH,
		/* Only the first. */
		KEEPER_REFRESH,
		/* Give the mount up unless the next request comes within .deadline_ms. */
		KEEPER_HURRY,
		/* No process of the job is left, so the mount may serve another. */
		KEEPER_RELEASE,
	} what;
	u64 job;
	int deadline_ms;
};

/* Where an idle mount waits. Returns the size of the address. */
socklen_t keeper_address(struct sockaddr_un *address, u64 kind, unsigned int slot);
/* Anyone can take or call such an address. */
bool peer_is_own_user(int socket);

/* Sends @text with its NUL, and @fds. */
int packet_send(int socket, const char *text, const int *fds, size_t count);
/* Returns how many descriptors came. At the end of the connection, @text says that. */
size_t packet_receive(int socket, char text[TEXT_SIZE], int fds[KEEPER_FDS_MAX]);

#endif
