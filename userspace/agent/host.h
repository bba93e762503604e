/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The jobs that run on this node, whoever sent them: admission, launching, and relaying between
 * each job's supervisor and its origin.
 *
 * Only a job that was admitted here can be started, and its entry goes when it ends. So however
 * often a Start is repeated, the job runs at most once.
 */
#ifndef LOADSHARE_AGENT_HOST_H
#define LOADSHARE_AGENT_HOST_H

#include "agent/load.h"
#include "agent/server.h"

struct host {
	struct cluster *cluster;
	struct load *load;
	int launcher;
	struct hosted *jobs;
	u64 since_ns;
};

void host_init(struct host *host, struct cluster *cluster, struct load *load, int launcher);
/* Jobs from other nodes run on, for the next agent to adopt. */
void host_exit(struct host *host);

/* Takes whatever part of @message is for a host. */
void host_receive(struct host *host, struct member *from, Wire__Peer *message);

/* @client is the supervisor of a job that an earlier agent started. */
void host_adopt(struct host *host, struct client *client, const Wire__Notice *notice);

#endif
