/* SPDX-License-Identifier: GPL-2.0-or-later */
/* "lsctl set": carries a change to its node, where the user's right to make it is checked. */
#ifndef LOADSHARE_AGENT_CHANGES_H
#define LOADSHARE_AGENT_CHANGES_H

#include "agent/load.h"
#include "agent/server.h"

struct changes {
	struct cluster *cluster;
	struct config *config;
	struct load *load;
	/* Who started the agent. */
	uid_t owner;
	struct pending_change *pending;
};

void changes_request(struct changes *changes, struct client *client, const Wire__Query *query);
void changes_receive(struct changes *changes, struct member *from, const Wire__Change *change);

#endif
