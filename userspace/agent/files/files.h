/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Passes messages between the two ends of a job's brought directories, and starts the end that
 * serves them. files/relay.h describes the ends.
 *
 * A server is started only for a job that is running on the node that asks, with that job's own
 * list of directories. It is closed a few seconds after the last such job has ended.
 */
#ifndef LOADSHARE_AGENT_FILES_FILES_H
#define LOADSHARE_AGENT_FILES_FILES_H

#include "agent/common/local_node.h"
#include "agent/origin/origin.h"

struct files {
	struct origin *origin;
	const struct local_node *local;
	struct files_end *ends;
};

/* An end has connected. */
request_fn handle_files;
void files_receive(struct files *files, struct member *from, Wire__FilesMsg *msg);
/* The ends run on, and connect to the next agent. */
void files_exit(struct files *files);

#endif
