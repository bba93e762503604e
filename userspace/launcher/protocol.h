/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the agent sends the launcher: one set-up message while the agent is still root, and from
 * then on requests. A request with descriptors starts a supervisor, and one without kills a job.
 */
#ifndef LOADSHARE_LAUNCHER_PROTOCOL_H
#define LOADSHARE_LAUNCHER_PROTOCOL_H

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "launcher/cgroup.h"
#include "launcher/devices.h"
#include "store/spool.h"

/* The launcher and each supervisor inherit descriptors from here up. The first is their socket. */
#define FIRST_FD 3
#define LAUNCHER_PROTOCOL 0xffff0002U
#define REQUEST_FDS_MAX (1 + SPOOL_FILES_MAX)

struct launcher_request {
	struct launch launch;
	struct iovec vector;
	struct msghdr header;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(REQUEST_FDS_MAX * sizeof(int))];
};

static inline void request_init(struct launcher_request *request, size_t fd_count)
{
	memset(request, 0, sizeof(*request));
	request->vector = (struct iovec){ &request->launch, sizeof(request->launch) };
	request->header = (struct msghdr){
		.msg_iov = &request->vector,
		.msg_iovlen = 1,
		.msg_control = request->control,
		/* The exact length, since padding could leave room for one more descriptor. */
		.msg_controllen = fd_count ? CMSG_LEN(fd_count * sizeof(int)) : 0,
	};
}

/* Every string is NUL-terminated. */
struct launcher_setup {
	/* LAUNCHER_PROTOCOL. Release 0.1.0 has the start of a name here. */
	u32 protocol;
	char node[NODE_NAME_SIZE], socket[sizeof(struct sockaddr_un)];
	bool wants_cgroups, wants_devices, allow_root;
	u32 min_uid;
	/* The account that looks for GPUs. */
	u32 agent_uid, agent_gid;
	u64 guest_memory;
	char allow_groups[];
};

/* The answer to the set-up. The launcher sends nothing else. */
struct launcher_ready {
	bool has_cgroups;
	struct error why_not;
	struct devices devices;
};

#endif
