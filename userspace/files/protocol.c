// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/protocol.h"

#include <errno.h>
#include <unistd.h>

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(KEEPER_FDS_MAX * sizeof(int))];
};

socklen_t keeper_address(struct sockaddr_un *address, u64 kind, unsigned int slot)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			"loadshare/files/%u/" HEX_ID_FORMAT "/%u", getuid(), kind, slot);
}

bool peer_is_own_user(int socket)
{
	struct ucred peer;

	return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	       peer.uid == getuid();
}

int packet_send(int socket, const char *text, const int *fds, size_t count)
{
	union control control = { .header = { .cmsg_len = CMSG_LEN(count * sizeof(*fds)),
					      .cmsg_level = SOL_SOCKET,
					      .cmsg_type = SCM_RIGHTS } };
	struct msghdr message = { .msg_iov = &(struct iovec){ (char *)text, strlen(text) + 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = count ? control.header.cmsg_len : 0 };

	if (count)
		memcpy(CMSG_DATA(&control.header), fds, count * sizeof(*fds));
	return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

size_t packet_receive(int socket, char text[TEXT_SIZE], int fds[KEEPER_FDS_MAX])
{
	union control control = {};
	struct msghdr message = { .msg_iov = &(struct iovec){ text, TEXT_SIZE - 1 },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = fds ? CMSG_LEN(KEEPER_FDS_MAX * sizeof(int)) :
							  0 };
	ssize_t size;

	/* A reset is reported before the last packet is read. */
	do
		size = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
	while (size < 0 && (errno == EINTR || errno == ECONNRESET));
	if (size <= 0) {
		snprintf(text, TEXT_SIZE, "ls-files has died");
		return 0;
	}
	text[size] = '\0';
	if (!fds || !message.msg_controllen)
		return 0;
	memcpy(fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
	return (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
}
