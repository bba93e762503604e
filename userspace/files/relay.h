/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ls-files brings a job's directories to its node. It runs as the job's user, once at each end:
 *
 *	job -> FUSE -> sshfs -> ls-files -> agents, or a direct connection -> ls-files ->
 *sftp-server
 *
 * The relay is the part that both ends have. It carries one socket over a channel, so a lost
 * connection or a restarted agent only delays the files. It never touches them itself, and so can
 * always give up: the process exits when the other end has been silent for too long.
 */
#ifndef LOADSHARE_FILES_RELAY_H
#define LOADSHARE_FILES_RELAY_H

#include "base/watchdog.h"
#include "wire/bridge.h"
#include "wire/direct.h"

struct relay {
	/* The owner sets these. If .keeper is not negative, it is told why the process exits. */
	struct event_base *loop;
	const Wire__FilesSetup *setup;
	int keeper;

	Wire__FilesMsg header;
	/* NULL while no agent is connected. */
	struct link *agent;
	u32 reconnects;
	struct watch reconnect, report;
	struct watchdog silence;
	struct channel channel;
	struct direct direct;
	struct bridges bridges;
};

/* Takes over @agent, which is a socket; or connects, if that is negative. */
void relay_init(struct relay *relay, int agent);
/* Takes over @fd, which leads to sshfs or sftp-server. */
void relay_carry(struct relay *relay, int fd);
/* The mount now serves @job, which its origin has to know. */
void relay_set_job(struct relay *relay, u64 job);
/* Tells the other end, and exits. */
_Noreturn void relay_close(struct relay *relay, const char *why);

#endif
