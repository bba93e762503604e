// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/values.h"
#include "slurm/query/account_fields.h"

#define DEFAULT_FORMAT "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode"
#define BRIEF_FORMAT "JobID,State,ExitCode"

static const struct option_syntax syntax = {
	.supported =
		"account|accounts/A+ allocations/X brief/b clusters|cluster/M= delimiter= endtime/E= "
		"format|fields/o+ helpformat/e jobs/j+ name+ nodelist/N= noheader/n parsable/p "
		"parsable2/P partition/r+ qos/q+ starttime/S= state/s+ user|uid/u+",
	.ignored = "allclusters/L allusers/a duplicates/D federation local noconvert verbose/v",
	.refused =
		"associations/x= batch-script/B completion/c constraints/C= env-vars file/f= flags/F= "
		"gid|group/g= json long/l ncpus/I= nnodes/i= reason/R= timelimit-max/K= "
		"timelimit-min/k= truncate/T units= wckeys/W= whole-hetjob? yaml",
	.variables = "SACCT_FORMAT:format SLURM_CLUSTERS:clusters",
};

struct period {
	time_t start, end;
};

static time_t read_date(const struct options *options, const char *name, const char *usual)
{
	const char *text = option(options, name) ?: usual;
	struct error why;
	time_t date;

	if (slurm_parse_date(text, time(NULL), &date, &why))
		die("--%s %s: %s", name, text, why.text);
	return date;
}

/* Slurm's defaults depend on whether jobs and states are named. */
static struct period read_period(const struct options *options)
{
	bool has_ids = option(options, "jobs"), has_states = option(options, "state");
	struct period period = { read_date(options, "starttime",
					   has_ids    ? "1970-01-02" :
					   has_states ? "now" :
							"today"),
				 read_date(options, "endtime", "now+1day") };

	if (has_states && !has_ids && !option(options, "endtime"))
		period.end = period.start;
	return period;
}

/* Whether the job was in one of @states at some time in @period. */
static bool was_in(const struct slurm_job *job, u32 states, struct period period)
{
	time_t submitted = count_at(job->record, "submitted"),
	       started = count_at(job->record, "started");
	time_t ended = job->state > STATE_RUNNING ? count_at(job->record, "ended") ?: submitted : 0;

	if (states & BIT(STATE_PENDING) && submitted <= period.end &&
	    (started	   ?:
		     ended ?:
			     period.start) >= period.start)
		return true;
	if (states & BIT(STATE_RUNNING) && started && started <= period.end &&
	    (ended ?: period.start) >= period.start)
		return true;
	return states & BIT(job->state) && ended && ended >= period.start && ended <= period.end;
}

static struct columns choose_columns(const struct options *options)
{
	bool is_parsable = option(options, "parsable") || option(options, "parsable2");
	const char *format = option(options, "format") ?: DEFAULT_FORMAT;
	struct columns columns = { .absent = "" };
	struct error why;

	if (option(options, "brief"))
		format = option_source(options, "format") == FROM_COMMAND_LINE ?
				 format_text(BRIEF_FORMAT ",%s", format) :
				 BRIEF_FORMAT;
	if (columns_parse_accounting(&columns, format, account_fields,
				     is_parsable ? option(options, "delimiter") ?: "|" : NULL,
				     &why))
		die("%s", why.text);
	if (option(options, "parsable2") && columns.count)
		*columns.column[columns.count - 1].suffix = '\0';
	return columns;
}

static void print_titles(const struct columns *columns)
{
	columns_print(columns, NULL);
	if (!columns->count || !columns->column->width)
		return;
	for (size_t i = 0; i < columns->count; i++) {
		for (int left = columns->column[i].width; left; left--)
			putchar('-');
		putchar(' ');
	}
	putchar('\n');
}

/* A step's id stands for its job. */
static char *without_steps(const char *ids)
{
	char *copy = must(strdup(ids));

	for (char *dot; (dot = strchr(copy, '.'));)
		memset(dot, ' ', strcspn(dot, ","));
	return copy;
}

static int run(struct options *options, char **operands)
{
	u32 states = states_parse(option(options, "state") ?: "all");
	struct job_filter filter = job_filter_from(options);
	struct columns columns = choose_columns(options);
	struct period period = read_period(options);
	struct slurm_jobs jobs;

	if (operands[0])
		die("'%s' is not an option; name jobs with --jobs", operands[0]);
	if (option(options, "helpformat")) {
		for (const struct field *field = account_fields; field->name; field++)
			puts(field->name);
		return 0;
	}
	filter.ids = option(options, "jobs") ? without_steps(option(options, "jobs")) : NULL;
	filter.states = STATES_ALL;
	filter.since = period.start;
	jobs = jobs_load(&filter);
	if (!option(options, "noheader"))
		print_titles(&columns);
	for (size_t i = 0; i < jobs.count; i++) {
		struct slurm_job *job = &jobs.job[i];

		if (!was_in(job, states, period))
			continue;
		columns_print(&columns, job);
		job->is_batch_step = count_at(job->record, "started") &&
				     !strcmp(text_at(job->request, "slurm"), "sbatch");
		if (job->is_batch_step && !option(options, "allocations"))
			columns_print(&columns, job);
	}
	return 0;
}

const struct command command_sacct = {
	.name = "sacct", .operands = "", .syntax = &syntax, .run = run
};
