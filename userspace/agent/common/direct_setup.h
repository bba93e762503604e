/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an agent tells its processes, so that they can make the connections of wire/direct.h. */
#ifndef LOADSHARE_AGENT_COMMON_DIRECT_SETUP_H
#define LOADSHARE_AGENT_COMMON_DIRECT_SETUP_H

#include "agent/common/config.h"
#include "cluster/cluster.h"

/* Fills in @ports and returns it. Returns NULL if this node has no direct connections. */
Wire__DirectPorts *direct_setup_ports(const struct config *config, Wire__DirectPorts *ports);

/* The address to dial @node at, in @parsed. It is empty if there is no point in trying. */
char *direct_setup_host(const struct config *config, const struct member *node,
			struct host_port *parsed);

#endif
