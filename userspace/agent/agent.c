// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/agent.h"

#include <signal.h>

#include "agent/registry/msg_relay.h"
#include "agent/systemd.h"

static void member_changed(void *context, struct member *member)
{
	struct agent *agent = context;
	struct agent_setup *setup = agent->setup;

	origin_member_changed(&agent->origin, member);
	handovers_member_changed(&agent->workflow.handovers);
	msg_relay_member_changed(&agent->registry, member);
	rename_member_changed(&agent->rename, member);
	followers_member_changed(&agent->followers, member);
	exec_member_changed(&agent->exec, member);
	peer_cache_update(&agent->peer_cache);
	/* Clients wait for the first measurement, so they never see an unknown load. */
	if (!agent->serving && agent->cluster.self->status.load.measured) {
		agent->serving = true;
		server_start(&setup->server, setup->loop, dispatch_request, agent);
		say("%s is ready on %s", setup->config->name, setup->config->socket);
		systemd_notify_ready();
	}
}

/* The client may be one that comes back to tell of a job or a process of the last run. */
static void prolong_adoption(void *context)
{
	struct agent *agent = context;

	agent->exec.prolonged_ns = agent->origin.since_ns = agent->registry.start_ns = clock_ns();
}

static void init_parts(struct agent *agent, struct agent_setup *setup)
{
	static const struct cluster_ops ops = { .member_changed = member_changed,
						.receive = dispatch_peer_message };
	struct cluster *cluster = &agent->cluster;
	struct local_node *local = &agent->local;
	struct config *config = setup->config;

	*agent = (struct agent){
		.setup = setup,
		.rpc = { .cluster = cluster, .may_ask = dispatch_may_ask },
		.users = { .kind = &nss_user_rights, .loop = setup->loop },
		.local = { .cluster = cluster,
			   .config = config,
			   .load = &agent->load,
			   .journal = &setup->journal,
			   .shares = &agent->shares,
			   .info = &setup->info,
			   .launcher = setup->launcher,
			   .owner = setup->server.owner },
		.jobs = { .origin = &agent->origin,
			  .workflow = &agent->workflow,
			  .exec = &agent->exec },
		.files = { .origin = &agent->origin, .local = local },
		.followers = { .rpcs = &agent->rpc },
		.settings = { .config = config, .local = local, .origin = &agent->origin },
		.rekey = { .cluster = cluster,
			   .keys = &setup->keys,
			   .path = config->key_file,
			   .fd = setup->key_fd },
	};
	/* member_changed() uses these five, and is called from load_init() on. */
	cluster_init(cluster, setup->loop, config->name, &ops, agent);
	peer_cache_init(&agent->peer_cache, cluster, &setup->journal);
	registry_init(&agent->registry, cluster, config, &agent->rpc);
	origin_init(&agent->origin, cluster, config, &setup->journal, &agent->shares);
	workflow_init(&agent->workflow, &agent->origin, &agent->rpc);

	load_init(&agent->load, config, setup->telemetry, setup->info.use_cgroups, cluster);
	local_node_init(local);
	paging_init(&agent->paging, cluster, &setup->faults);
	gangs_init(&agent->gangs, local, &agent->paging);
	exec_init(&agent->exec, local, &agent->gangs);
	subscriptions_init(&agent->subscriptions, cluster, &setup->journal);
	settings_init(&agent->settings);
}

int agent_init(struct agent *agent, struct agent_setup *setup, struct error *error)
{
	const struct config *config = setup->config;
	int err;

	init_parts(agent, setup);
	setup->server.early_client_waits = prolong_adoption;
	watch_fd(&agent->hangup, setup->loop, SIGHUP, EV_SIGNAL, settings_reload, &agent->settings);
	watch_start(&agent->hangup);

	learning_restore(&agent->origin.learning);
	err = load_check_rule(&agent->load, &config->load, error);
	err = err ?: exec_recover(&agent->exec, error);
	err = err ?: origin_recover(&agent->origin, error);
	if (!err)
		rename_init(&agent->rename, &agent->origin, &agent->exec);
	if (!err && *config->metrics_listen)
		err = metrics_http_open(&agent->metrics_http, &agent->jobs, error);
	if (!err && *config->key_file)
		err = cluster_join(&agent->cluster, &setup->keys, &setup->roster, config->listen,
				   config->peers, error);
	if (agent->cluster.transport)
		peer_cache_greet(&agent->peer_cache);
	return err;
}

void agent_exit(struct agent *agent)
{
	watch_stop(&agent->hangup);
	rekey_exit(&agent->rekey);
	rename_exit(&agent->rename);
	subscriptions_exit(&agent->subscriptions);
	settings_exit(&agent->settings);
	metrics_http_close(agent->metrics_http);
	files_exit(&agent->files);
	exec_exit(&agent->exec);
	gangs_exit(&agent->gangs);
	paging_exit(&agent->paging);
	local_node_exit(&agent->local);
	load_exit(&agent->load);
	/* These go first, since closing the clients would cancel their jobs. */
	origin_exit(&agent->origin);
	workflow_exit(&agent->workflow);
	shares_exit(&agent->shares);
	registry_exit(&agent->registry);
	server_exit(&agent->setup->server);
	deferred_rpcs_free(&agent->deferred_rpcs);
	nss_cache_exit(&agent->users);
	peer_cache_exit(&agent->peer_cache);
	cluster_exit(&agent->cluster);
}
