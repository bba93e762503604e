// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/agent.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "agent/attached.h"
#include "agent/detached.h"
#include "agent/errands.h"
#include "agent/privilege.h"
#include "agent/queries.h"
#include "base/program.h"

struct agent {
	struct config *config;
	struct event_base *loop;
	/* What is had with privilege. */
	struct job_site site;
	int launcher, key_fd;
	struct keys keys;
	struct server server;
	struct journal journal;
	struct telemetry *telemetry;

	struct cluster cluster;
	struct origin origin;
	struct load load;
	struct host host;
	struct orders orders;
	struct errands errands;
	bool serving;
	struct watch interrupted, terminated, launcher_died;
};

static void answer(struct agent *agent, struct client *client, const Wire__Query *query)
{
	query_answer(client, query, &agent->host, &agent->origin, &agent->site);
}

static void answer_nodes(void *context, struct client *client)
{
	answer(context, client, &(Wire__Query)WIRE(query, .topic = WIRE__QUERY__TOPIC__NODES));
}

static void take_request(void *context, struct client *client, Wire__Local *request)
{
	u32 topic = request->query ? request->query->topic : WIRE__QUERY__TOPIC__NONE;
	struct agent *agent = context;

	if (request->run && request->run->detached)
		detached_submit(&agent->origin, client, request->run);
	else if (request->run)
		attached_submit(&agent->origin, client, request->run);
	else if (is_notice(request->notice, WIRE__NOTICE__KIND__RESUME))
		attached_resume(&agent->origin, client, request->notice->record);
	else if (is_notice(request->notice, WIRE__NOTICE__KIND__ADOPT))
		host_adopt(&agent->host, client, request->notice->start);
	else if (topic >= WIRE__QUERY__TOPIC__PING)
		errands_request(&agent->errands, client, request->query);
	else if (topic == WIRE__QUERY__TOPIC__NODES)
		errands_survey(&agent->errands, client, answer_nodes, agent);
	else
		answer(agent, client, request->query);
}

static void take_message(void *context, struct member *from, Wire__Peer *message)
{
	struct agent *agent = context;

	if (message->dealing) {
		host_receive(&agent->host, from, message->dealing);
		origin_receive(&agent->origin, from, message->dealing);
	}
	if (message->waiting)
		admission_take_tickets(&agent->host, from, message->waiting);
	if (message->errand)
		errands_receive(&agent->errands, from, message->errand);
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

static int serve(struct agent *agent, struct error *error)
{
	static const struct cluster_ops cluster_ops = { member_changed, take_message };
	struct event_base *loop = agent->loop;
	struct config *config = agent->config;
	int err;

	cluster_init(&agent->cluster, loop, config->name, &cluster_ops, agent);
	origin_init(&agent->origin, &agent->cluster, config, &agent->journal);
	load_init(&agent->load, config, agent->telemetry, &agent->cluster);
	host_init(&agent->host, &agent->cluster, config, &agent->load, &agent->journal,
		  agent->launcher);
	agent->orders =
		(struct orders){ &agent->cluster,     config,	    &agent->origin, &agent->host,
				 agent->server.owner, &agent->keys, agent->key_fd };
	agent->errands = (struct errands){ &agent->orders };

	watch_fd(&agent->interrupted, loop, SIGINT, EV_SIGNAL, stop, loop);
	watch_fd(&agent->terminated, loop, SIGTERM, EV_SIGNAL, stop, loop);
	watch_fd(&agent->launcher_died, loop, agent->launcher, EV_READ, stop_failing, loop);
	watch_start(&agent->interrupted);
	watch_start(&agent->terminated);
	watch_start(&agent->launcher_died);

	err = load_check_rule(&agent->load, &config->load, error);
	err = err ?: keeping_recover(&agent->host, error);
	err = err ?: detached_recover(&agent->origin, error);
	if (!err && *config->key_file)
		err = cluster_join(&agent->cluster, &agent->keys, config->listen, config->peers,
				   error);
	if (!err && (event_base_dispatch(loop) || !event_base_got_break(loop)))
		err = error_set(error, ECHILD, "the launcher has died; start the agent again");

	watch_stop(&agent->launcher_died);
	watch_stop(&agent->terminated);
	watch_stop(&agent->interrupted);
	host_exit(&agent->host);
	load_exit(&agent->load);
	/* Before its clients go, which would cancel their jobs. */
	origin_exit(&agent->origin);
	server_exit(&agent->server);
	cluster_exit(&agent->cluster);
	return err;
}

static int start_launcher(struct agent *agent, struct error *error)
{
	const struct config *config = agent->config;
	struct access_rules rules = { config->allow_root, config->min_uid, config->allow_groups };

	agent->site = (struct job_site){ config->name, config->socket, *config->gpus };
	if (config->use_cgroups && config->role != ROLE_CLIENT && geteuid() == 0) {
		agent->site.use_cgroups = !cgroups_prepare(config_job_memory(config), error);
		if (!agent->site.use_cgroups)
			say("%s; jobs will have no cgroups", error->text);
	}
	agent->launcher = launcher_start(&rules, &agent->site);
	return agent->launcher < 0 ?
		       error_set(error, -agent->launcher, "cannot start the launcher: %m") :
		       0;
}

static int open_key(struct agent *agent, struct error *error)
{
	const char *path = agent->config->key_file;

	if (!*path)
		return 0;
	agent->key_fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	agent->key_fd = agent->key_fd < 0 ? -errno : agent->key_fd;
	return keys_read(path, &agent->keys, error);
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

static int use_privilege(struct agent *agent, struct error *error)
{
	const struct config *config = agent->config;
	struct identity identity;
	int err = privilege_choose(config->user, &identity, error);

	privilege_use();
	err = err ?: open_key(agent, error);
	err = err ?: server_bind(&agent->server, config->socket, error);
	err = err   ?:
		      journal_open(&agent->journal, agent->loop, config->state_dir, identity.uid,
				   error);
	if (!err && !agent->journal.database)
		say("running with no journal, and so no detached jobs: %s",
		    agent->journal.why_not.text);
	err = err ?: load_telemetry(agent, error);
	return err ?: privilege_drop(&identity, config->use_module, error);
}

int agent_run(struct config *config, struct error *error)
{
	struct agent *agent = allocate(struct agent);
	int err;

	*agent = (struct agent){ config, .key_fd = -EBADF,
				 .journal = { .directory = -1, .spool = -1 } };
	err = start_launcher(agent, error);
	if (!err) {
		signal(SIGPIPE, SIG_IGN);
		agent->loop = must(loop_new(LOOP_MANY_SOCKETS));
		err = use_privilege(agent, error);
		err = err ?: serve(agent, error);

		telemetry_free(agent->telemetry);
		journal_close(&agent->journal);
		event_base_free(agent->loop);
		close(agent->launcher);
	}
	free(agent);
	return err;
}
