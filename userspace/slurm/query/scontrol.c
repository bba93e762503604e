// SPDX-License-Identifier: GPL-2.0-or-later
#include <signal.h>

#include "base/words.h"
#include "slurm/query/job_fields.h"
#include "slurm/query/show.h"

static const struct option_syntax syntax = {
	.supported = "clusters|cluster/M= oneliner/o",
	.ignored = "all/a details/d federation hide local quiet/Q sibling verbose/v",
	.refused = "future/F uid/u=",
	.variables = "SLURM_CLUSTERS:clusters",
};

static void requeue(const char *ids, bool holds)
{
	struct slurm_jobs jobs =
		jobs_load(&(struct job_filter){ .ids = ids, .states = STATES_ALL });

	for (size_t i = 0; i < jobs.count; i++)
		if (!strcmp(show_field(&jobs.job[i], "Requeue"), "0"))
			die("the job %s has --no-requeue, or is from salloc or srun",
			    text_at(jobs.job[i].record, "id"));
	/* A job that requeues itself must not see this command fail. */
	signal(SIGTERM, SIG_IGN);
	check(loadshare_requeue(cluster(), LOADSHARE_SELECTION(.ids = jobs_expand_ids(ids)), holds,
				NULL));
}

static int change_jobs(const char *verb, const char *list)
{
	const char *ids = list && !strncasecmp(list, "jobid=", strlen("jobid=")) ?
				  strchr(list, '=') + 1 :
				  list;
	struct loadshare_selection jobs = { .ids = jobs_expand_ids(ids ?: "") };

	if (!jobs.ids[0])
		die("%s needs a job's id", verb);
	if (has_word("hold uhold", verb))
		check(loadshare_hold(cluster(), &jobs, NULL));
	else if (!strcmp(verb, "release"))
		check(loadshare_release(cluster(), &jobs, NULL));
	else
		requeue(ids, !strcmp(verb, "requeuehold"));
	return 0;
}

static int run(struct options *options, char **operands)
{
	const char *verb = operands[0];
	char *which, *what, *json;

	check_cluster_name(options);
	if (!verb || (!strcmp(verb, "show") && !operands[1]))
		die("say what to do; 'scontrol --help' has a list");
	if (has_word("hold uhold release requeue requeuehold", verb))
		return change_jobs(verb, join_words(operands + 1));
	if (!strcmp(verb, "ping")) {
		printf("Slurmctld(primary) at %s is UP\n",
		       text_at(check_json(loadshare_status(cluster(), &json), &json), "name"));
		return 0;
	}
	if (strcmp(verb, "show") != 0)
		die("'%s' is not supported by loadshare", verb);
	which = operands[1];
	what = strsep(&which, "=");
	return scontrol_show(what, which ?: join_words(operands + 2), option(options, "oneliner"));
}

const struct command command_scontrol = {
	.name = "scontrol",
	.operands = "show job|node|partition|hostnames|hostlist|config [NAME...]\n"
		    "       scontrol hold|release|requeue|requeuehold JOB...\n"
		    "       scontrol ping",
	.syntax = &syntax,
	.run = run,
};
