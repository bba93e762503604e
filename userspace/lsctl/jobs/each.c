// SPDX-License-Identifier: GPL-2.0-or-later
/* A child for each node runs the job, and this process labels the lines that come from them. */
#include <event2/buffer.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/loop.h"
#include "base/node_list.h"
#include "lsctl/common/launch.h"

/* A longer line is broken. */
#define LINE_MAX_BYTES (1 << 20)

extern const struct command command_run;

struct node_job {
	const char *node;
	pid_t pid;
	struct output {
		const char *node;
		int fd;
		FILE *to;
		struct evbuffer *buffer;
		struct watch readable;
	} outputs[2];
};

static void print_line(struct output *output, size_t length, size_t newline)
{
	fprintf(output->to, "%s: ", output->node);
	if (length)
		fwrite(evbuffer_pullup(output->buffer, (ssize_t)length), 1, length, output->to);
	fputc('\n', output->to);
	evbuffer_drain(output->buffer, length + newline);
}

static void label_lines(void *context)
{
	struct output *output = context;
	bool has_ended = evbuffer_read(output->buffer, output->fd, -1) <= 0;
	ssize_t newline;
	size_t rest;

	while ((newline = evbuffer_search(output->buffer, "\n", 1, NULL).pos) >= 0)
		print_line(output, newline, 1);
	rest = evbuffer_get_length(output->buffer);
	if (rest && (has_ended || rest >= LINE_MAX_BYTES))
		print_line(output, rest, 0);
	fflush(output->to);
	if (!has_ended)
		return;
	watch_stop(&output->readable);
	evbuffer_free(output->buffer);
	close(output->fd);
}

static _Noreturn void run_on_node(struct invocation *invocation, struct loadshare_job *job,
				  const char *node, int pipes[2][2])
{
	/* If lsctl dies, so do this child and its job. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	dup2(pipes[0][1], STDOUT_FILENO);
	dup2(pipes[1][1], STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	invocation->command = &command_run;
	invocation->json = false;
	loadshare_job_set(job, "on", node);
	loadshare_job_set(job, "no-bring", NULL);
	_exit(launch(invocation, job, operands(invocation, 1, INT_MAX),
		     (struct launch_flags){ .no_input = true }));
}

static void start_on_node(struct node_job *node_job, struct invocation *invocation,
			  struct loadshare_job *job, struct event_base *loop)
{
	int pipes[2][2];

	if (pipe(pipes[0]) || pipe(pipes[1]) || (node_job->pid = fork()) < 0) {
		say("cannot start a process for %s: %m", node_job->node);
		exit(EXIT_FAILURE);
	}
	if (node_job->pid == 0)
		run_on_node(invocation, job, node_job->node, pipes);
	for (int i = 0; i < 2; i++) {
		struct output *output = &node_job->outputs[i];

		close(pipes[i][1]);
		*output = (struct output){ .node = node_job->node,
					   .fd = pipes[i][0],
					   .to = i ? stderr : stdout,
					   .buffer = must(evbuffer_new()) };
		watch_fd(&output->readable, loop, output->fd, EV_READ, label_lines, output);
		watch_start(&output->readable);
	}
}

static bool wait_for_node(const struct node_job *node_job, json_t *results)
{
	int status = W_EXITCODE(EXIT_OWN_FAILURE, 0);

	waitpid(node_job->pid, &status, 0);
	if (results)
		json_array_append_new(results, describe_exit(node_job->node, status));
	else if (WIFSIGNALED(status))
		say("on %s it was killed: %s", node_job->node, strsignal(WTERMSIG(status)));
	else if (status)
		say("on %s it exited with %d", node_job->node, WEXITSTATUS(status));
	return !status;
}

static int fan_out(struct invocation *invocation, struct loadshare_job *job, const json_t *nodes)
{
	struct node_job *node_jobs = allocate_array(struct node_job, json_array_size(nodes));
	json_t *results = invocation->json ? json_array() : NULL, *node;
	struct event_base *loop = must(loop_new(LOOP_ANY_FILES));
	size_t i;
	bool ok = true;

	json_array_foreach(nodes, i, node) {
		node_jobs[i].node = json_string_value(json_object_get(node, "name"));
		start_on_node(&node_jobs[i], invocation, job, loop);
	}
	event_base_dispatch(loop);
	for (i = 0; i < json_array_size(nodes); i++)
		ok &= wait_for_node(&node_jobs[i], results);
	if (results)
		print_json(stderr, results);
	event_base_free(loop);
	free(node_jobs);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int node_score(const json_t *node)
{
	return 2 * !strcmp(text_of(node, "health"), "up") +
	       !strcmp(text_of(node, "state"), "underloaded");
}

/* Frees @nodes. With a @key, keeps for each of its values the first node with the best score. */
static json_t *choose_nodes(json_t *nodes, const char *key)
{
	json_t *by_value = json_object(), *chosen = json_array(), *node, *best;
	const char *value;
	size_t i;

	json_array_foreach(nodes, i, node) {
		value = json_string_value(json_object_get(node, key ?: "name"));
		best = json_object_get(by_value, value);
		if (node_takes_callers_jobs(node) && (!best || node_score(node) > node_score(best)))
			json_object_set(by_value, value, node);
	}
	json_object_foreach(by_value, value, node)
		json_array_append(chosen, node);
	json_decref(by_value);
	json_decref(nodes);
	return chosen;
}

static int run(struct invocation *invocation)
{
	struct loadshare_job *job = must(loadshare_job_new(invocation->handle));
	const char *requirement = NULL, *per = NULL;
	int err, status = EXIT_FAILURE;
	json_t *nodes;
	char *json;

	parse_options(invocation, job, ONCE("require", &requirement), ONCE("per", &per));
	if (per && strcmp(per, "arch") != 0)
		bad_usage(invocation, "--per takes only arch");
	operands(invocation, 1, INT_MAX);
	err = loadshare_select_nodes(invocation->handle, requirement, NULL, &json);
	nodes = err ? NULL : choose_nodes(parse_answer(json), per);
	if (err)
		status = options_failed(invocation, err);
	else if (json_array_size(nodes))
		status = fan_out(invocation, job, nodes);
	else
		say("no node %s; see 'lsctl nodes'",
		    requirement ? "meets the requirement and takes jobs" : "takes jobs");
	json_decref(nodes);
	loadshare_job_free(job);
	return status;
}

const struct command command_each = {
	.name = "each",
	.synopsis = "[OPTIONS] [--] COMMAND...",
	.summary = "Run a command on every node, and label its output",
	.help = "It has no stdin. A node that is down or draining counts as a failure, and a\n"
		"client is left out.\n" EXPRESSION_HELP REQUIRE_HELP
		"  --per arch   only one node of each architecture, and a free one if there is\n"
		"  --json       at the end, print each node's status on stderr\n",
	.example = "lsctl each -- uname -r",
	.run = run,
	.job_options = JOB_OPTIONS_RESOURCES,
	.takes_command = true,
};
