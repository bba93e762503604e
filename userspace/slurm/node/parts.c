// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/parts.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/words.h"
#include "slurm/common/allocation.h"

static json_t *describe_own_job(void)
{
	return json_pack("{ss si}", "holder", variable("LOADSHARE_JOB"), "cpus",
			 (int)strtol(variable("LOADSHARE_CPUS"), NULL, 10));
}

int part_main(char **arguments)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	json_dumpf(describe_own_job(), stdout, 0);
	fflush(stdout);
	pause();
	return EXIT_FAILURE;
}

/* Returns a pipe with the description of the part's job. */
static int start_part(const char *node)
{
	struct loadshare_job *job;
	int ends[2], status;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");
	if (start_child()) {
		close(ends[1]);
		return ends[0];
	}
	job = inner_job_new("part-of", variable("LOADSHARE_JOB"));
	check(loadshare_job_set(job, "on", node) ?: loadshare_job_set(job, "home", NULL));
	check(loadshare_job_start(job, own_command("--part", NULL),
				  (int[]){ LOADSHARE_NULL, ends[1], STDERR_FILENO }));
	check(loadshare_job_wait(job, NULL, &status));
	_exit(EXIT_FAILURE);
}

void parts_take(struct job_nodes *nodes, const json_t *request)
{
	const char *hosts = variable(count_at(request, "nodes") > 1 ? "LOADSHARE_HOSTS" :
								      "LOADSHARE_NODE");
	int *pipes = allocate_array(int, count_words(hosts));
	u32 gpus = count_at(request, "gpus");
	char host[PATH_MAX];

	*nodes = (struct job_nodes){ .node = allocate_array(struct job_node, count_words(hosts)),
				     .cpus_per_task = count_at(request, "cpus_per_task") ?: 1 };
	for (; next_word(&hosts, host); nodes->count++) {
		host[strcspn(host, ":")] = '\0';
		copy_text(nodes->node[nodes->count].name, host);
		pipes[nodes->count] = nodes->count ? start_part(host) : -1;
	}
	for (size_t i = 0; i < nodes->count; i++) {
		json_t *job = i ? message_receive(pipes[i]) : describe_own_job();

		if (!job)
			die("the job cannot start on %s", nodes->node[i].name);
		copy_text(nodes->node[i].holder, text_at(job, "holder"));
		nodes->node[i].cpus = count_at(job, "cpus");
		nodes->node[i].gpus = gpus ? ~0ULL >> (64 - gpus) : 0;
		close(pipes[i]);
	}
	free(pipes);
}
