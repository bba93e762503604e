// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/direct_setup.h"

Wire__DirectPorts *direct_setup_ports(const struct config *config, Wire__DirectPorts *ports)
{
	*ports = (Wire__DirectPorts)WIRE(direct_ports);
	return parse_port_range(config->direct_ports, &ports->first, &ports->last) ? ports : NULL;
}

char *direct_setup_host(const struct config *config, const struct member *node,
			struct host_port *parsed)
{
	if (node == node->cluster->self || node->route.path.length || !node->profile.features ||
	    !direct_setup_ports(config, &(Wire__DirectPorts){}) ||
	    !address_parse(node->address, parsed))
		*parsed->host = '\0';
	return parsed->host;
}
