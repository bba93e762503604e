// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/agent.h"

#include <signal.h>
#include <unistd.h>

#include "agent/changes.h"
#include "agent/host.h"
#include "agent/privilege.h"
#include "agent/queries.h"
#include "base/program.h"
#include "job/launcher.h"

struct agent {
	struct config *config;
	/* What is had with privilege. */
	int launcher;
	u8 key[KEY_SIZE];
	struct server server;
	struct telemetry *telemetry;

	struct event_base *loop;
	struct cluster cluster;
	struct origin origin;
	struct load load;
	struct host host;
	struct changes changes;
	bool serving;
	struct watch interrupted, terminated, launcher_died;
};

static void take_request(void *context, struct client *client, Wire__Local *request)
{
	struct agent *agent = context;

	if (request->run)
		origin_submit(&agent->origin, client, request->run);
	else if (request->notice && request->notice->kind == WIRE__NOTICE__KIND__ADOPT)
		host_adopt(&agent->host, client, request->notice);
	else if (request->query && request->query->topic == WIRE__QUERY__TOPIC__SET)
		changes_request(&agent->changes, client, request->query);
	else
		query_answer(client, request->query, &agent->load, &agent->origin);
}

static void take_message(void *context, struct member *from, Wire__Peer *message)
{
	struct agent *agent = context;

	host_receive(&agent->host, from, message);
	origin_receive(&agent->origin, from, message);
	if (message->change)
		changes_receive(&agent->changes, from, message->change);
}

static void member_changed(void *context, struct member *member)
{
	struct agent *agent = context;

	origin_member_changed(&agent->origin, member);
	/* Clients wait for the first measurement, rather than be told that nothing is known. */
	if (!agent->serving && agent->cluster.self->status.load.measured) {
		agent->serving = true;
		server_start(&agent->server, agent->loop, take_request, agent);
		say("%s is ready on %s", agent->config->name, agent->config->socket);
	}
}

static void stop(void *context)
{
	event_base_loopbreak(context);
}

static void stop_failing(void *context)
{
	event_base_loopexit(context, NULL);
}

static int load_telemetry(struct agent *agent, struct error *error)
{
	if (agent->config->source == SOURCE_PROC)
		return 0;
	agent->telemetry = telemetry_load(error);
	if (!agent->telemetry && agent->config->source == SOURCE_BPF)
		return error_set(error, EPERM, "%s; or set load.source = auto", error->text);
	if (!agent->telemetry)
		say("%s; reading /proc instead", error->text);
	return 0;
}

static int serve(struct agent *agent, struct error *error)
{
	static const struct cluster_ops cluster_ops = { member_changed, take_message };
	struct config *config = agent->config;
	struct event_base *loop = agent->loop = must(loop_new(LOOP_MANY_SOCKETS));
	int err;

	cluster_init(&agent->cluster, loop, config->name, &cluster_ops, agent);
	origin_init(&agent->origin, &agent->cluster, config);
	load_init(&agent->load, config, agent->telemetry, &agent->cluster);
	host_init(&agent->host, &agent->cluster, &agent->load, agent->launcher);
	agent->changes = (struct changes){ &agent->cluster, config, &agent->load,
					   agent->server.owner };

	watch_fd(&agent->interrupted, loop, SIGINT, EV_SIGNAL, stop, loop);
	watch_fd(&agent->terminated, loop, SIGTERM, EV_SIGNAL, stop, loop);
	watch_fd(&agent->launcher_died, loop, agent->launcher, EV_READ, stop_failing, loop);
	watch_start(&agent->interrupted);
	watch_start(&agent->terminated);
	watch_start(&agent->launcher_died);

	err = load_check_rule(&agent->load, &config->load, error);
	if (!err && *config->key_file)
		err = cluster_join(&agent->cluster, agent->key, config->listen, config->peers,
				   error);
	if (!err && (event_base_dispatch(loop) || !event_base_got_break(loop)))
		err = error_set(error, ECHILD, "the launcher has died; start the agent again");

	watch_stop(&agent->launcher_died);
	watch_stop(&agent->terminated);
	watch_stop(&agent->interrupted);
	server_exit(&agent->server);
	host_exit(&agent->host);
	load_exit(&agent->load);
	origin_exit(&agent->origin);
	cluster_exit(&agent->cluster);
	event_base_free(loop);
	return err;
}

int agent_run(struct config *config, struct error *error)
{
	struct access_rules rules = { config->allow_root, config->min_uid, config->allow_groups };
	struct job_site site = { config->name, config->socket };
	int launcher = launcher_start(&rules, &site), err = 0;
	struct agent *agent;

	if (launcher < 0)
		return error_set(error, -launcher, "cannot start the launcher: %m");
	agent = allocate(struct agent);
	agent->config = config;
	agent->launcher = launcher;
	signal(SIGPIPE, SIG_IGN);
	privilege_use();

	if (*config->key_file)
		err = key_read(config->key_file, agent->key, error);
	err = err							      ?:
		      server_bind(&agent->server, config->socket, error)      ?:
		      load_telemetry(agent, error)			      ?:
		      privilege_drop(config->user, config->use_module, error) ?:
										serve(agent, error);

	telemetry_free(agent->telemetry);
	close(launcher);
	free(agent);
	return err;
}
