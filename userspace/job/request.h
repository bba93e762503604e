/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one message from the agent to the launcher. Without descriptors, it asks to kill the job. */
#ifndef LOADSHARE_JOB_REQUEST_H
#define LOADSHARE_JOB_REQUEST_H

#include <string.h>
#include <sys/socket.h>

#include "job/cgroup.h"
#include "job/spool.h"

/* Where the launcher and each supervisor have what they inherit. The first is their socket. */
#define FIRST_FD 3
#define REQUEST_FDS_MAX (1 + SPOOL_FILES_MAX)

struct request {
	struct launch launch;
	struct iovec vector;
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(REQUEST_FDS_MAX * sizeof(int))];
};

static inline void request_init(struct request *request, size_t fd_count)
{
	memset(request, 0, sizeof(*request));
	request->vector = (struct iovec){ &request->launch, sizeof(request->launch) };
	request->header = (struct msghdr){
		.msg_iov = &request->vector,
		.msg_iovlen = 1,
		.msg_control = request->control,
		/* Exactly, or there could be room for one more. */
		.msg_controllen = fd_count ? CMSG_LEN(fd_count * sizeof(int)) : 0,
	};
}

/* The launcher's arguments. Those that say yes or no are empty for no. */
enum launcher_argument {
	ARGUMENT_NODE = 1,
	ARGUMENT_SOCKET,
	ARGUMENT_HAS_GPUS,
	ARGUMENT_USE_CGROUPS,
	ARGUMENT_ALLOW_ROOT,
	ARGUMENT_MIN_UID,
	ARGUMENT_ALLOW_GROUPS,
	ARGUMENT_COUNT
};

#endif
