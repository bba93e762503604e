// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/trace.h"

#include <errno.h>
#include <math.h>

#include "base/program.h"
#include "base/table.h"

#define BLANKS " \t"

/* The fields of the Standard Workload Format that matter here. In any, -1 is "not known". */
enum {
	SWF_JOB = 0,
	SWF_SUBMITTED = 1,
	SWF_RUN_TIME = 3,
	SWF_PROCESSORS = 4,
	SWF_KIB = 6,
	SWF_REQUESTED_PROCESSORS = 7,
	SWF_REQUESTED_TIME = 8,
	SWF_STATUS = 10,
	SWF_USER = 11,
	SWF_EXECUTABLE = 13,
	SWF_FIELDS = 18
};

const struct kunz_class_info kunz_classes[CLASS_COUNT] = {
	[CLASS_NONE] = { "" },
	[CLASS_BALANCED] = { "balanced", 50 },
	[CLASS_IO] = { "io", 300 },
	[CLASS_CPU] = { "cpu", 5 },
};

struct reader {
	struct trace *trace;
	u32 nodes;
};

int trace_add(struct trace *trace, struct arrival job, struct error *why)
{
	job.cpus = trace->is_whole ? job.tasks : 1;
	job.tasks = trace->is_whole ? 1 : job.tasks;
	if (trace->tasks + job.tasks > TRACE_TASKS_MAX)
		return error_set(why, E2BIG, "a trace has at most %d tasks", TRACE_TASKS_MAX);
	trace->jobs = grow_array(trace->jobs, trace->count, sizeof(job));
	trace->jobs[trace->count++] = job;
	trace->tasks += job.tasks;
	return 0;
}

void trace_exit(struct trace *trace)
{
	free(trace->jobs);
	*trace = (struct trace){};
}

static int take_csv_row(void *context, struct row *row, struct error *why)
{
	const struct reader *reader = context;
	struct arrival job = { .tasks = 1 };
	double arrival, origin, work;

	if (row_number(row, 0, TRACE_ARRIVAL_MAX, &arrival, why) ||
	    row_number(row, 1, ~0U, &origin, why) || row_number(row, 2, TRACE_WORK_MAX, &work, why))
		return -EINVAL;
	if (origin >= reader->nodes || origin != floor(origin))
		return error_set(
			why, EINVAL,
			"origin is '%s'; with --nodes %u it is a whole number from 0 to %u",
			row->fields[1], reader->nodes, reader->nodes - 1);
	job.at_ns = to_ns(arrival);
	job.work_ns = to_ns(work);
	job.user = job.origin = (u32)origin;
	return trace_add(reader->trace, job, why);
}

/* Steps over the numbers at the start of *@line, and returns how many there were. */
static unsigned int split_numbers(const char **line, double fields[SWF_FIELDS])
{
	unsigned int count = 0;
	char *end;

	for (; *(*line += strspn(*line, BLANKS)); *line = end, count++) {
		double number = strtod(*line, &end);

		if (!isfinite(number) || !strchr(BLANKS, *end))
			break;
		if (count < SWF_FIELDS)
			fields[count] = number;
	}
	return count;
}

/* Rounded up, and zero for a field that is not known. */
static u32 whole(double field)
{
	return (u32)fmin(fmax(ceil(field), 0), ~0U);
}

static int take_swf_line(const struct reader *reader, const char *line, struct error *why)
{
	double field[SWF_FIELDS], width, user, limit, cpus;
	unsigned int count = split_numbers(&line, field);

	if (!count && (!*line || *line == ';'))
		return 0;
	if (*line && *line != ';')
		return error_set(why, EINVAL, "field %u is '%.*s'; expected a number", count + 1,
				 (int)min(strcspn(line, BLANKS), 40UL), line);
	if (count != SWF_FIELDS)
		return error_set(why, EINVAL, "expected the %d fields of SWF, not %u", SWF_FIELDS,
				 count);
	if (field[SWF_SUBMITTED] < 0 || field[SWF_SUBMITTED] > TRACE_ARRIVAL_MAX)
		return error_set(why, EINVAL, "the submit time is not from 0 to %.0f",
				 TRACE_ARRIVAL_MAX);
	if ((field[SWF_RUN_TIME] < 0 && field[SWF_RUN_TIME] != -1) ||
	    field[SWF_RUN_TIME] > TRACE_WORK_MAX)
		return error_set(why, EINVAL, "the run time is neither -1 nor from 0 to %.0f",
				 TRACE_WORK_MAX);

	width = field[field[SWF_PROCESSORS] == -1 ? SWF_REQUESTED_PROCESSORS : SWF_PROCESSORS];
	if (width < -1 || width > TRACE_TASKS_MAX || width != floor(width))
		return error_set(why, EINVAL, "the processors are not a whole number from -1 to %d",
				 TRACE_TASKS_MAX);
	/* These statuses mark the parts of an interrupted job, which also has a line of its own. */
	if (field[SWF_STATUS] >= 2 && field[SWF_STATUS] <= 4)
		return 0;
	if (width < 1 || field[SWF_RUN_TIME] < 0) {
		reader->trace->skipped++;
		return 0;
	}
	user = fabs(field[field[SWF_USER] < 0 ? SWF_JOB : SWF_USER]);
	/* Logs have jobs that ran a little past their limits, and none is cut short here. */
	limit = field[SWF_REQUESTED_TIME] > 0 ?
			fmax(field[SWF_REQUESTED_TIME], field[SWF_RUN_TIME]) :
			0;
	cpus = reader->trace->is_whole ? width : 1;
	return trace_add(reader->trace,
			 (struct arrival){ .at_ns = to_ns(field[SWF_SUBMITTED]),
					   .work_ns = to_ns(field[SWF_RUN_TIME]),
					   .tasks = (u32)width,
					   .memory_mib = whole(field[SWF_KIB] * cpus / 1024),
					   .limit_s = whole(limit),
					   .user = whole(user),
					   .command = whole(field[SWF_EXECUTABLE]),
					   .origin = (u32)fmod(user, reader->nodes) },
			 why);
}

/* By the first line that is not blank: a comment, or more numbers than a CSV row has. */
static bool is_swf(const char *line)
{
	double fields[SWF_FIELDS];
	unsigned int count = split_numbers(&line, fields);

	return count > 4 || (!count && line[0] == ';' && !strcasestr(line, ";arrival"));
}

static int read_lines(struct reader *reader, struct lines *lines, struct error *error)
{
	static const char *const columns[] = { "arrival", "origin", "work", NULL };
	int result;

	while ((result = lines_next(lines, error)) > 0 &&
	       !lines->text[strspn(lines->text, BLANKS ";")])
		;
	if (result <= 0)
		return result;
	lines_put_back(lines);
	if (!is_swf(lines->text))
		return table_read(lines, columns, ARRAY_SIZE(columns) - 1, take_csv_row, reader,
				  error);
	while ((result = lines_next(lines, error)) > 0)
		if (take_swf_line(reader, lines->text, error))
			return lines_error_at(lines, lines->number, error);
	return result;
}

static int compare_arrivals(const void *a, const void *b)
{
	return ORDER(((const struct arrival *)a)->at_ns, ((const struct arrival *)b)->at_ns);
}

void trace_sort(struct trace *trace)
{
	qsort(trace->jobs, trace->count, sizeof(*trace->jobs), compare_arrivals);
	for (size_t i = trace->count; i--;)
		trace->jobs[i].at_ns -= trace->jobs[0].at_ns;
}

int trace_read(struct trace *trace, const char *path, u32 nodes, struct error *error)
{
	struct lines lines;
	int err = lines_open(&lines, path, error);

	if (err)
		return err;
	err = read_lines(&(struct reader){ .trace = trace, .nodes = nodes }, &lines, error);
	lines_close(&lines);
	if (err || !trace->count)
		return err ?: error_set(error, EINVAL, "%s has no jobs", path);
	trace_sort(trace);
	return 0;
}

void trace_write(const struct trace *trace, FILE *file)
{
	fprintf(file, "arrival,origin,work%s\n", trace->jobs->class ? ",class" : "");
	for (const struct arrival *job = trace->jobs; job < trace->jobs + trace->count; job++)
		for (u32 task = 0; task < job->tasks * job->cpus; task++)
			fprintf(file, "%.9f,%u,%.9f%s%s\n", to_seconds(job->at_ns), job->origin,
				to_seconds(job->work_ns), job->class ? "," : "",
				kunz_classes[job->class].name);
}
