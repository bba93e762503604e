/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trial connection, to learn why an address does not answer. It carries no message. */
#ifndef LOADSHARE_CLUSTER_PROBE_H
#define LOADSHARE_CLUSTER_PROBE_H

#include "cluster/transport.h"

/* Enough for a handshake on any network that a cluster could use. */
#define PROBE_NS (1500 * NSEC_PER_MSEC)

/* In order of how far the attempt got. */
enum reach {
	REACH_NO_SUCH_NAME,
	REACH_SILENT,
	REACH_REFUSED,
	REACH_CONNECTED,
	REACH_KEY_REFUSED,
	REACH_KEY_TAKEN,
};

struct probe {
	/* NULL unless it is under way. */
	void *socket, *monitor;
};

void probe_start(struct probe *probe, struct transport *transport, const char *address);
/* Harmless on one that is not under way. */
enum reach probe_finish(struct probe *probe);

#endif
