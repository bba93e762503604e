// SPDX-License-Identifier: GPL-2.0-or-later
#include <unistd.h>

#include "base/units.h"
#include "slurm/common/allocation.h"
#include "slurm/query/jobs.h"

static const struct option_syntax syntax = {
	.supported = "account/A= batch/b clusters|cluster/M= full/f me name|jobname/n= nodelist/w= "
		     "partition/p= qos/q= signal/s= state/t= user/u=",
	.ignored = "ctld hurry/H quiet/Q verbose/v",
	.refused = "interactive/i reservation/R= sibling= wckey=",
	.variables =
		"SCANCEL_ACCOUNT:account SCANCEL_BATCH:batch SCANCEL_FULL:full SCANCEL_NAME:name "
		"SCANCEL_PARTITION:partition SCANCEL_QOS:qos SCANCEL_STATE:state SCANCEL_USER:user "
		"SLURM_CLUSTERS:clusters",
};

/* A job that has ended, or never was, is no error. */
static void kill_jobs(const struct loadshare_selection *selection, int signal)
{
	int err = loadshare_kill_jobs(cluster(), selection, signal, NULL);

	check(err == -ENOENT || err == -EALREADY ? 0 : err);
}

static void signal_job(const struct slurm_job *job, int signal, const char *to)
{
	struct error why;
	int leader;

	if (!job->request) {
		kill_jobs(LOADSHARE_SELECTION(.ids = (const char *[]){ text_at(job->record, "id"),
								       NULL }),
			  signal);
		return;
	}
	leader = allocation_connect(job->number, 0, &why);
	if (leader == -ESRCH)
		return;
	if (leader < 0)
		die("cannot signal the job %s: %s", text_at(job->record, "id"), why.text);
	message_send(leader, json_pack("{si ss}", "signal", signal, "to", to));
	json_decref(message_receive(leader));
	close(leader);
}

static void kill_listed(const struct slurm_jobs *jobs)
{
	const char **ids = allocate_array(const char *, jobs->count + 1);

	for (size_t i = 0; i < jobs->count; i++)
		ids[i] = text_at(jobs->job[i].record, "id");
	if (jobs->count)
		kill_jobs(LOADSHARE_SELECTION(.ids = ids), 0);
	free(ids);
}

static int read_signal(const struct options *options)
{
	const char *name = option(options, "signal") ?: "KILL";
	struct error why;
	int signal;

	if (parse_signal(name, &signal, &why))
		die("--signal %s: %s", name, why.text);
	if (signal == SIGSTOP && option(options, "full"))
		die("--signal STOP with --full is not supported by loadshare");
	return signal;
}

static int run(struct options *options, char **operands)
{
	struct job_filter filter = job_filter_from(options);
	bool needs_listing = filter.partitions || filter.accounts || filter.qos || filter.nodes ||
			     filter.names || option(options, "state") ||
			     (filter.users && (operands[0] || strchr(filter.users, ',')));
	int signal = read_signal(options);
	struct slurm_jobs jobs;

	filter.ids = join_words(operands);
	if (!filter.ids && !filter.users && !needs_listing)
		die("name a job, or give an option that selects some");
	if ((filter.ids && !*jobs_expand_ids(filter.ids)) || (filter.users && !*filter.users))
		die("an id or a user's name is empty");
	if (signal == SIGKILL && !needs_listing) {
		kill_jobs(LOADSHARE_SELECTION(.ids = jobs_expand_ids(filter.ids ?: ""),
					      .user = filter.users),
			  0);
		return 0;
	}
	filter.states = states_parse(option(options, "state") ?: "all") &
			(signal == SIGKILL ? STATES_ACTIVE : BIT(STATE_RUNNING));
	filter.unfolds = true;
	jobs = jobs_load(&filter);
	if (signal == SIGKILL)
		kill_listed(&jobs);
	for (size_t i = 0; signal != SIGKILL && i < jobs.count; i++)
		signal_job(&jobs.job[i], signal,
			   option(options, "full")  ? "all" :
			   option(options, "batch") ? "script" :
						      "steps");
	return 0;
}

const struct command command_scancel = {
	.name = "scancel", .operands = "[JOB...]", .syntax = &syntax, .run = run
};
