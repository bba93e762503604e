// SPDX-License-Identifier: GPL-2.0-or-later
/* Sets up and shuts down a real agent, as agent/agent.c does. No other file knows its structs. */
#include <errno.h>
#include <unistd.h>

#include "agent/agent.h"
#include "base/program.h"
#include "kernel.h"

struct fake_agent {
	struct config config;
	struct agent_setup setup;
	struct agent agent;
};

void fake_agent_init(void *unused)
{
	struct fake_agent *agent = current->context = allocate(struct fake_agent);
	struct config *config = &agent->config;
	struct agent_setup *setup = &agent->setup;
	struct error error;

	*setup = (struct agent_setup){ .loop = loop_of(current),
				       .roster.fd = -EBADF,
				       .config = config,
				       .launcher = -1,
				       .key_fd = -EBADF,
				       .keys.count = 1 };
	if (config_read(config, current->node->config, &error) ||
	    server_bind(&setup->server, config->socket, &error) ||
	    journal_open(&setup->journal, setup->loop, config->state_dir, geteuid(), &error) ||
	    agent_init(&agent->agent, setup, &error))
		fail("%s cannot start: %s", current->name, error.text);
}

void fake_agent_exit(void *unused)
{
	struct fake_agent *agent = current->context;

	agent_exit(&agent->agent);
	journal_close(&agent->setup.journal);
	config_exit(&agent->config);
}
