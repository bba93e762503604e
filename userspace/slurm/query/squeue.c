// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>

#include "slurm/query/job_fields.h"

#define DEFAULT_FORMAT "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R"
#define LONG_FORMAT "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
#define START_FORMAT "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R"
/* The letters of lengths of time, of which the longer text is the greater. */
#define DURATIONS "lLM"

static const struct option_syntax syntax = {
	.supported =
		"account/A+ array/r clusters|cluster/M= Format/O= format/o= jobs/j+ long/l me "
		"name/n+ nodelist|nodes/w= noheader/h partition|partitions/p+ qos/q+ sort/S= start "
		"states/t+ user|users/u+",
	.ignored = "all/a array-unique federation hide local noconvert sibling verbose/v",
	.refused = "iterate/i= json licenses/L= priority/P reservation/R= steps/s? yaml",
	.variables =
		"SQUEUE_ACCOUNT:account SQUEUE_ARRAY:array SQUEUE_FORMAT:format SQUEUE_FORMAT2:Format "
		"SQUEUE_NAMES:name SQUEUE_PARTITION:partition SQUEUE_QOS:qos SQUEUE_SORT:sort "
		"SQUEUE_STATES:states SQUEUE_USERS:user SLURM_CLUSTERS:clusters",
};

static struct columns choose_columns(const struct options *options)
{
	enum option_source fixed = max(option_source(options, "long"),
				       option_source(options, "start"));
	enum option_source letters = option_source(options, "format"),
			   names = option_source(options, "Format");
	struct columns columns = { .absent = "(null)" };
	const char *format = option(options, "start") ? START_FORMAT :
			     fixed		      ? LONG_FORMAT :
							DEFAULT_FORMAT;
	struct error why;

	if (letters && letters >= fixed)
		format = option(options, "format");
	if (names > letters && names >= fixed ?
		    columns_parse_names(&columns, option(options, "Format"), job_fields, &why) :
		    columns_parse_letters(&columns, format, job_fields, &why))
		die("%s", why.text);
	return columns;
}

static int compare_by(const struct slurm_job *a, const struct slurm_job *b, char letter)
{
	const struct field *field = field_find(job_fields, letter, NULL);
	const char *first, *second;

	if (!field)
		die("--sort: the field '%c' is not supported by loadshare", letter);
	first = field_value(field, a) ?: "";
	second = field_value(field, b) ?: "";
	return (strchr(DURATIONS, letter) ? ORDER(strlen(first), strlen(second)) : 0) ?:
		       strverscmp(first, second);
}

/* The C library's sort is not always stable, so the rows' addresses break ties. */
static int compare_rows(const void *first, const void *second, void *keys)
{
	const struct slurm_job *a = *(const struct slurm_job *const *)first;
	const struct slurm_job *b = *(const struct slurm_job *const *)second;
	int order = 0;

	for (const char *key = keys, *start = key; *key && !order; key++)
		if (isalpha((u8)*key))
			order = compare_by(a, b, *key) * (key > start && key[-1] == '-' ? -1 : 1);
	return order ?: ORDER(a, b);
}

static int run(struct options *options, char **operands)
{
	struct job_filter filter = job_filter_from(options);
	struct columns columns = choose_columns(options);
	const struct slurm_job **rows;
	struct slurm_jobs jobs;

	if (operands[0])
		die("'%s' is not an option; name jobs with --jobs", operands[0]);
	filter.ids = option(options, "jobs");
	filter.unfolds = option(options, "array");
	filter.states = states_parse(option(options, "states")	      ?:
					     option(options, "start") ? "PD" :
									"PD,R");
	jobs = jobs_load(&filter);
	if (!jobs.count && filter.ids && !strchr(filter.ids, ',') &&
	    !jobs_load(&(struct job_filter){ .ids = filter.ids, .states = STATES_ALL }).count)
		die("Invalid job id specified: there is no job %s", filter.ids);
	rows = allocate_array(const struct slurm_job *, jobs.count);
	for (size_t i = 0; i < jobs.count; i++)
		rows[i] = &jobs.job[i];
	qsort_r(rows, jobs.count, sizeof(const struct slurm_job *), compare_rows,
		(char *)(option(options, "sort") ?: "P,t"));
	if (option(options, "long") && !option(options, "noheader"))
		fputs(ctime(&(time_t){ time(NULL) }), stdout);
	if (!option(options, "noheader"))
		columns_print(&columns, NULL);
	for (size_t i = 0; i < jobs.count; i++)
		columns_print(&columns, rows[i]);
	free(rows);
	return 0;
}

const struct command command_squeue = {
	.name = "squeue", .operands = "", .syntax = &syntax, .run = run
};
