// SPDX-License-Identifier: GPL-2.0-or-later
/* The agent's start as root, in the one order that is safe, and its loop. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "agent/admin/launcher_monitor.h"
#include "agent/agent.h"
#include "agent/privilege.h"
#include "agent/systemd.h"
#include "base/program.h"
#include "store/host_name.h"
#include "store/identity.h"

extern const char launcher_image[], launcher_image_end[];

static void stop(void *context)
{
	event_base_loopbreak(context);
}

static void stop_failing(void *context)
{
	event_base_loopexit(context, NULL);
}

static int serve(struct agent_setup *setup, struct error *error)
{
	struct agent *agent = allocate(struct agent);
	struct watch interrupted, terminated, launcher_died;
	struct launcher_monitor monitor;
	struct event_base *loop = setup->loop;
	int err = agent_init(agent, setup, error);

	watch_fd(&interrupted, loop, SIGINT, EV_SIGNAL, stop, loop);
	watch_fd(&terminated, loop, SIGTERM, EV_SIGNAL, stop, loop);
	watch_fd(&launcher_died, loop, setup->launcher, EV_READ, stop_failing, loop);
	watch_start(&interrupted);
	watch_start(&terminated);
	watch_start(&launcher_died);
	launcher_monitor_init(&monitor, &agent->local);
	systemd_init(loop);
	if (!err && (event_base_dispatch(loop) || !event_base_got_break(loop)))
		err = error_set(error, ECHILD, "the launcher has died; start the agent again");

	systemd_exit();
	launcher_monitor_exit(&monitor);
	watch_stop(&launcher_died);
	watch_stop(&terminated);
	watch_stop(&interrupted);
	agent_exit(agent);
	free(agent);
	return err;
}

static int start_launcher(struct agent_setup *setup, const char *socket,
			  const struct identity *identity, struct error *error)
{
	const struct config *config = setup->config;
	struct access_rules rules = config_access_rules(config);
	int fd = socket ? link_connect(socket) :
			  launcher_start(launcher_image, launcher_image_end - launcher_image);
	int err;

	setup->launcher = fd;
	setup->info = (struct node_info){ .node = config->name,
					  .socket = config->socket,
					  .use_cgroups = config->use_cgroups &&
							 config->role != ROLE_CLIENT &&
							 geteuid() == 0 };
	if (config->role != ROLE_CLIENT && !config_has_no_gpus(config))
		setup->info.devices = allocate(struct devices);
	err = fd < 0 ? fd :
		       launcher_set_up(fd, &rules, config_job_memory(config), identity->uid,
				       identity->gid, &setup->info);
	if (!err)
		return 0;
	close(fd);
	return error_set(error, -err, "cannot start the launcher%s%s: %m",
			 socket ? " through " : "", socket ?: "");
}

static int open_key(struct agent_setup *setup, struct error *error)
{
	const char *path = setup->config->key_file;

	if (!*path)
		return 0;
	setup->key_fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	setup->key_fd = setup->key_fd < 0 ? -errno : setup->key_fd;
	return keys_read(path, &setup->keys, error) ?:
		       roster_open(&setup->roster, path, &setup->keys, true, error);
}

static int load_telemetry(struct agent_setup *setup, struct error *error)
{
	if (setup->config->source == SOURCE_PROC)
		return 0;
	setup->telemetry = telemetry_load(error);
	if (!setup->telemetry && setup->config->source == SOURCE_BPF)
		return error_append(error, -EPERM, "; or set load.source = auto");
	if (!setup->telemetry)
		say("%s; reading /proc instead", error->text);
	return 0;
}

static int open_as_root(struct agent_setup *setup, const struct identity *identity,
			struct error *error)
{
	const struct config *config = setup->config;
	int err;

	privilege_raise_limits();
	err = open_key(setup, error);
	err = err ?: server_bind(&setup->server, config->socket, error);
	if (!err) {
		host_name_mark_state_dir(config->state_dir);
		err = journal_open(&setup->journal, setup->loop, config->state_dir, identity->uid,
				   error);
	}
	if (!err && setup->journal.database)
		err = identity_check(&setup->journal, config->state_dir, config->name, error);
	else if (!err)
		say("running with no journal, and so no detached jobs: %s",
		    setup->journal.why_not.text);
	err = err ?: load_telemetry(setup, error);
	if (!err && config->use_module)
		faults_load(&setup->faults, setup->telemetry);
	return err ?: privilege_drop(identity, config->use_module, error);
}

int agent_run(struct config *config, const char *launcher_socket, struct error *error)
{
	struct agent_setup *setup = allocate(struct agent_setup);
	struct identity identity;
	int err;

	*setup = (struct agent_setup){
		.config = config, .key_fd = -EBADF, .roster.fd = -EBADF, .journal = JOURNAL_CLOSED
	};
	err = privilege_choose(config->user, &identity, error);
	err = err ?: start_launcher(setup, launcher_socket, &identity, error);
	if (!err) {
		signal(SIGPIPE, SIG_IGN);
		setup->loop = must(loop_new(LOOP_MANY_SOCKETS));
		err = open_as_root(setup, &identity, error);
		err = err ?: serve(setup, error);

		faults_exit(&setup->faults);
		telemetry_free(setup->telemetry);
		roster_close(&setup->roster);
		journal_close(&setup->journal);
		event_base_free(setup->loop);
		close(setup->launcher);
	}
	free(setup->info.devices);
	free(setup);
	return err;
}
