// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/leader.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>
#include <utlist.h>

#include "base/loop.h"
#include "slurm/common/allocation.h"
#include "slurm/node/files.h"
#include "slurm/node/launch.h"
#include "slurm/node/parts.h"
#include "slurm/node/step.h"

/* For salloc to notice that its job has started. */
#define OWNER_NS (30 * NSEC_PER_SEC)
/* The supervisor's clock starts a little before ours. */
#define LIMIT_SLACK_NS (2 * NSEC_PER_SEC)

struct leader {
	json_t *request, *variables;
	struct job_nodes nodes;
	/* The script or srun's step. Zero for salloc. */
	pid_t child;
	int listener, signals;
	/* Zero for no limit. */
	u64 end_ns;
	bool is_ending;
	/* From salloc; or a failure, once a node is lost. */
	int code;
	u32 next_step;
	struct peer *peers;
	struct event_base *loop;
	struct watch accepting, signalled, warning, unowned;
};

struct peer {
	struct leader *leader;
	int fd;
	bool is_owner;
	/* The step that it has asked for, and once it runs that step's layout. */
	json_t *step, *layout;
	struct watch readable;
	struct peer *prev, *next;
};

static bool is_for(const struct leader *leader, const char *command)
{
	return !strcmp(text_at(leader->request, "slurm"), command);
}

static void send_signal(const struct leader *leader, int number, const char *to)
{
	/* Each srun in our group passes it on to its tasks. */
	if (!strcmp(to, "all") && is_for(leader, "sbatch"))
		kill(0, number);
	else if (!strcmp(to, "script") && is_for(leader, "sbatch"))
		kill(leader->child, number);
	else if (strcmp(to, "script") != 0)
		for (const struct peer *peer = leader->peers; peer; peer = peer->next)
			if (peer->layout)
				message_send(peer->fd, json_pack("{si}", "signal", number));
}

static void start_waiting_steps(struct leader *leader)
{
	struct error why;

	for (struct peer *peer = leader->peers; peer; peer = peer->next) {
		int err = peer->step && !peer->layout ?
				  step_allocate(&leader->nodes, peer->step, &peer->layout, &why) :
				  -EAGAIN;

		if (!err) {
			message_send(peer->fd, json_pack("{si sO}", "id", leader->next_step++,
							 "layout", peer->layout));
		} else if (err != -EAGAIN) {
			message_send(peer->fd, json_pack("{ss}", "error", why.text));
			json_decref(peer->step);
			peer->step = NULL;
		}
	}
}

static void peer_free(struct peer *peer)
{
	step_release(&peer->leader->nodes, peer->step, peer->layout);
	DL_DELETE(peer->leader->peers, peer);
	watch_stop(&peer->readable);
	close(peer->fd);
	json_decref(peer->step);
	json_decref(peer->layout);
	free(peer);
}

static void peer_spoke(void *context)
{
	struct peer *peer = context;
	struct leader *leader = peer->leader;
	json_t *message = message_receive(peer->fd);

	if (!message && peer->is_owner)
		exit(leader->code);
	if (!message) {
		peer_free(peer);
	} else if (json_object_get(message, "step") && !peer->step) {
		peer->step = json_incref(json_object_get(message, "step"));
	} else if (json_object_get(message, "signal")) {
		send_signal(leader, (int)count_at(message, "signal"), text_at(message, "to"));
		message_send(peer->fd, json_object());
	} else if (flag_at(message, "owns")) {
		peer->is_owner = true;
		leader->code = EXIT_FAILURE;
		watch_stop(&leader->unowned);
	} else if (peer->is_owner) {
		leader->code = (int)count_at(message, "exit");
	}
	json_decref(message);
	start_waiting_steps(leader);
}

static void accept_peer(void *context)
{
	struct leader *leader = context;
	int fd = allocation_accept(leader->listener);
	struct peer *peer;

	if (fd < 0)
		return;
	peer = allocate(struct peer);
	*peer = (struct peer){ .leader = leader, .fd = fd };
	DL_APPEND(leader->peers, peer);
	watch_fd(&peer->readable, leader->loop, fd, EV_READ, peer_spoke, peer);
	watch_start(&peer->readable);
	message_send(fd, json_pack("{sO}", "variables", leader->variables));
}

/* Scripts and people search a job's output for these words. */
static void announce_end(struct leader *leader, const char *cause)
{
	char date[32];

	if (leader->is_ending)
		return;
	leader->is_ending = true;
	strftime(date, sizeof(date), "%FT%T", localtime(&(time_t){ time(NULL) }));
	if (is_for(leader, "sbatch"))
		say("error: *** JOB %s ON %s CANCELLED AT %s %s***", variable("SLURM_JOB_ID"),
		    variable("SLURMD_NODENAME"), date, cause);
}

static bool is_at_limit(const struct leader *leader)
{
	return leader->end_ns && clock_ns() + LIMIT_SLACK_NS >= leader->end_ns;
}

/* Any child but the first held one of the job's other nodes. */
static void reap(struct leader *leader)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == leader->child)
			exit_with(status ?: W_EXITCODE(leader->code, 0));
		if (leader->is_ending || is_at_limit(leader))
			continue;
		announce_end(leader, "DUE TO NODE FAILURE ");
		leader->code = EXIT_FAILURE;
		kill(0, SIGTERM);
		watch_after(&leader->unowned, OWNER_NS);
	}
}

/* The supervisor sends the signals that end a job to our whole group, and the others only to us. */
static void take_signal(void *context)
{
	struct leader *leader = context;
	struct signalfd_siginfo info;
	int number = read(leader->signals, &info, sizeof(info)) > 0 ? (int)info.ssi_signo : 0;
	bool ends = number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;

	if (number == SIGCHLD)
		reap(leader);
	else if (ends && !leader->child)
		exit_with(number);
	else if (!number || (pid_t)info.ssi_pid == getpid())
		return;
	else if (number == SIGTERM)
		announce_end(leader, is_at_limit(leader) ? "DUE TO TIME LIMIT " : "");
	else if (!ends && leader->child && number != SIGCONT && number != SIGWINCH)
		kill(leader->child, number);
}

static void send_warning(void *context)
{
	const struct leader *leader = context;

	send_signal(leader, (int)count_at(leader->request, "signal"),
		    text_at(leader->request, "signal_to"));
}

static void give_up(void *context)
{
	exit(EXIT_FAILURE);
}

static _Noreturn void serve(struct leader *leader)
{
	u64 warning_ns = count_at(leader->request, "signal_seconds") * NSEC_PER_SEC;
	struct rlimit files;

	/* Each step that runs or waits has a connection. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	leader->loop = must(loop_new(LOOP_ANY_FILES));
	watch_fd(&leader->accepting, leader->loop, leader->listener, EV_READ, accept_peer, leader);
	watch_start(&leader->accepting);
	watch_fd(&leader->signalled, leader->loop, leader->signals, EV_READ, take_signal, leader);
	watch_start(&leader->signalled);
	watch_timer(&leader->warning, leader->loop, send_warning, leader);
	watch_timer(&leader->unowned, leader->loop, give_up, leader);
	/* A warning that is due at the start waits a second, so that there is a process to take it.
	 */
	if (leader->end_ns && count_at(leader->request, "signal"))
		watch_after(&leader->warning,
			    max(leader->end_ns - min(leader->end_ns, clock_ns() + warning_ns),
				NSEC_PER_SEC));
	if (!leader->child && !flag_at(leader->request, "no_shell"))
		watch_after(&leader->unowned, OWNER_NS);
	event_base_dispatch(leader->loop);
	die("cannot wait for the job's steps");
}

static _Noreturn void run_child(struct leader *leader, char **arguments)
{
	struct error why;
	int fd;

	close(leader->listener);
	if (is_for(leader, "sbatch"))
		launch_script(arguments);
	program_invocation_short_name = "srun";
	fd = allocation_connect(job_number(variable("SLURM_JOB_ID")), 0, &why);
	if (fd < 0)
		die("cannot reach the job's leader: %s", why.text);
	exit(step_run(json_object_get(leader->request, "step"), fd, arguments));
}

int leader_main(char **arguments)
{
	struct leader leader = { .request = json_loads(variable(REQUEST_VARIABLE), 0, NULL) };
	int fds[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };
	struct file_name_values values;
	sigset_t all, own;

	if (!leader.request)
		die("--leader is only for sbatch, salloc and srun to use");
	unsetenv(REQUEST_VARIABLE);
	if (count_at(leader.request, "minutes"))
		leader.end_ns = clock_ns() +
				count_at(leader.request, "minutes") * 60ULL * NSEC_PER_SEC;
	sigfillset(&all);
	/* srun stops when its job does. */
	if (json_object_get(leader.request, "step"))
		sigdelset(&all, SIGTSTP);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &all, &own);
	launch_set_identity();
	values = files_own_values();
	files_open(leader.request, &values, FILES_ALL, fds);
	files_use(fds);
	parts_take(&leader.nodes, leader.request);
	launch_set_nodes(&leader.nodes, leader.request);
	leader.variables = launch_list_variables();
	leader.listener = allocation_listen(values.job);
	if (arguments[0] && !(leader.child = start_child())) {
		sigprocmask(SIG_SETMASK, &own, NULL);
		run_child(&leader, arguments);
	}
	leader.signals = signalfd(-1, &all, SFD_CLOEXEC);
	serve(&leader);
}
