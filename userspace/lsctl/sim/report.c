// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "base/units.h"
#include "lsctl/charts/chart.h"
#include "lsctl/sim/sim.h"

static const struct result *result_of(const struct study *study, size_t value, size_t policy)
{
	return &study->results[value * study->policy_count + policy];
}

static double per_task(const struct result *result, u64 count)
{
	return (double)count / (double)result->tasks;
}

static void describe_estimates(json_t *object, const char *what, const struct estimate *estimates)
{
	static const char *const measures[MEASURES] = { "mean", "p50", "p95", "p99" };
	char key[32];

	for (int which = 0; which < MEASURES; which++) {
		format_into(key, "%s_%s", measures[which], what);
		json_object_set_new(object, key, json_real_or_null(estimates[which].value));
		format_into(key, "%s_%s_ci", measures[which], what);
		json_object_set_new(object, key, json_real_or_null(estimates[which].margin));
	}
}

static json_t *describe_result(const struct result *result, const struct policy *policy)
{
	const struct statistics *statistics = &result->statistics;
	const struct sim_result *outcome = &result->outcome;
	const struct {
		const char *key;
		u64 count;
	} counts[] = {
		{ "nodes", result->nodes },	   { "seed", result->seed },
		{ "jobs", result->jobs },	   { "tasks", result->tasks },
		{ "skipped", result->skipped },	   { "transfers", outcome->transfers },
		{ "refusals", outcome->refusals }, { "timeouts", outcome->timeouts },
		{ "reruns", outcome->reruns },	   { "messages", outcome->messages },
		{ "failures", outcome->failures },
	};
	json_t *object = json_pack("{ss}", "policy", policy->name), *classes = json_object();

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		json_object_set_new(object, counts[i].key,
				    json_integer((json_int_t)counts[i].count));
	describe_estimates(object, "response", statistics->response);
	describe_estimates(object, "slowdown", statistics->slowdown);
	for (int class = CLASS_NONE + 1; class < CLASS_COUNT; class ++)
		if (!isnan(statistics->class_response[class]))
			json_object_set_new(classes, kunz_classes[class].name,
					    json_real(statistics->class_response[class]));
	json_object_update_new(
		object,
		json_pack("{so sf so so}", "load", json_real_or_null(statistics->load),
			  "messages_per_job", per_task(result, outcome->messages), "recovery_time",
			  json_real_or_null(statistics->recovery), "class_response", classes));
	json_object_update_new(object,
			       json_pack("{sf sf sf}", "mean_bounded_slowdown",
					 outcome->bounded_slowdowns / (double)result->tasks,
					 "mean_wait", outcome->waits / (double)result->tasks,
					 "max_wait", outcome->max_wait));
	return object;
}

json_t *study_describe(const struct study *study)
{
	json_t *results = json_array(), *object;

	for (size_t i = 0; i < study->value_count * study->policy_count; i++) {
		object = describe_result(&study->results[i],
					 study->policies[i % study->policy_count]);
		if (study->swept)
			json_object_set_new(
				object, "sweep",
				json_pack("{so}", study->swept,
					  json_text(study->values[i / study->policy_count])));
		json_array_append_new(results, object);
	}
	if (study->swept || study->policy_count > 1)
		return results;
	object = json_incref(json_array_get(results, 0));
	json_decref(results);
	return object;
}

static void show_figure(int width, double value)
{
	if (isfinite(value))
		printf(" %*.*f", width, value < 10 ? 3 : value < 100 ? 2 : value < 1000, value);
	else
		printf(" %*s", width, "-");
}

static void show_result(const struct result *result, const struct policy *policy)
{
	const struct statistics *statistics = &result->statistics;

	printf("%-17s", policy->name);
	show_figure(8, statistics->response[MEASURE_MEAN].value);
	show_figure(7, statistics->response[MEASURE_MEAN].margin);
	for (int which = MEASURE_P50; which < MEASURES; which++)
		show_figure(7, statistics->response[which].value);
	show_figure(8, statistics->slowdown[MEASURE_P50].value);
	show_figure(7, statistics->slowdown[MEASURE_P95].value);
	printf(" %5.0f%%", 100 * per_task(result, result->outcome.transfers));
	show_figure(8, per_task(result, result->outcome.messages));
	show_figure(8, statistics->recovery);
	if (result->outcome.failures)
		printf("  # %llu tries failed", result->outcome.failures);
	putchar('\n');
}

static void show_waits(const struct study *study, size_t value)
{
	printf("\n%-17s %-21s %s\n%-17s %10s %10s %s\n", "", "WAIT, IN SECONDS", "MEAN BOUNDED",
	       "POLICY", "MEAN", "LONGEST", "    SLOWDOWN");
	for (size_t policy = 0; policy < study->policy_count; policy++) {
		const struct result *result = result_of(study, value, policy);

		printf("%-17s", study->policies[policy]->name);
		show_figure(10, result->outcome.waits / (double)result->tasks);
		show_figure(10, result->outcome.max_wait);
		show_figure(12, result->outcome.bounded_slowdowns / (double)result->tasks);
		putchar('\n');
	}
}

void study_show(const struct study *study)
{
	for (size_t value = 0; value < study->value_count; value++) {
		const struct result *first = result_of(study, value, 0);

		if (study->swept)
			printf("%sWith %s %s: ", value ? "\n" : "", study->swept,
			       study->values[value]);
		printf("%llu jobs on %u nodes", first->jobs, first->nodes);
		if (isfinite(first->statistics.load))
			printf(", at a load of %.0f%%", 100 * first->statistics.load);
		if (first->tasks > first->jobs)
			printf("; wide ones are split, into %llu tasks in all", first->tasks);
		if (first->skipped)
			printf("; %llu of unknown size are left out", first->skipped);
		printf("\n%-17s %-40s %s\n%-17s %8s %7s %7s %7s %7s %8s %7s %6s %8s %8s\n", "",
		       "RESPONSE, IN SECONDS", "SLOWDOWN", "POLICY", "MEAN", "+-95%", "P50", "P95",
		       "P99", "P50", "P95", "MOVED", "MSGS/JOB", "RECOVERY");
		for (size_t policy = 0; policy < study->policy_count; policy++)
			show_result(result_of(study, value, policy), study->policies[policy]);
		if (study->submits)
			show_waits(study, value);
	}
}

/* @x and @y have room for any study. */
static void plot_over_time(const struct study *study, struct chart *chart, double *x, double *y)
{
	static const char *const titles[] = {
		"Jobs in the cluster", "Mean response of the jobs that arrive then, in seconds"
	};
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "Days", 86400 }, { "Hours", 3600 }, { "Minutes", 60 }, { "Seconds", 1 } },
	  *unit;
	double step = study->results->statistics.step;

	for (unit = units; unit->seconds > 1 && step * SERIES_STEPS < 5 * unit->seconds;)
		unit++;
	chart->x_title = unit->name;
	chart->panel_titles = titles;
	chart->panels = ARRAY_SIZE(titles);
	chart->points = SERIES_STEPS;
	for (size_t i = 0; i < SERIES_STEPS; i++) {
		x[i] = ((double)i + 0.5) * step / unit->seconds;
		for (size_t line = 0; line < chart->lines; line++) {
			y[line * SERIES_STEPS + i] =
				study->results[line].statistics.jobs_present[i];
			y[(chart->lines + line) * SERIES_STEPS + i] =
				study->results[line].statistics.arrivals_response[i];
		}
	}
}

static void plot_sweep(const struct study *study, struct chart *chart, double *x, double *y)
{
	static const char *const titles[] = { "Mean response, in seconds",
					      "95th percentile of response, in seconds",
					      "Messages for each job" };
	size_t panel = chart->lines * study->value_count;
	bool are_numbers = true;
	struct error why;

	chart->x_title = study->swept;
	chart->panel_titles = titles;
	chart->panels = ARRAY_SIZE(titles);
	chart->points = study->value_count;
	for (size_t i = 0; i < chart->points; i++)
		are_numbers &= !parse_seconds(study->values[i], INFINITY, &x[i], &why) &&
			       (!i || x[i] > x[i - 1]);
	chart->point_names = are_numbers ? NULL : (const char *const *)study->values;
	for (size_t i = 0; i < chart->points; i++) {
		x[i] = are_numbers ? x[i] : (double)i;
		for (size_t line = 0; line < chart->lines; line++) {
			const struct result *result = result_of(study, i, line);
			double *at = y + line * chart->points + i;

			at[0] = result->statistics.response[MEASURE_MEAN].value;
			at[panel] = result->statistics.response[MEASURE_P95].value;
			at[2 * panel] = per_task(result, result->outcome.messages);
		}
	}
}

void study_draw(const void *context, FILE *file)
{
	const struct study *study = context;
	double x[SERIES_STEPS], y[2 * STUDY_POLICIES_MAX * SERIES_STEPS];
	const char *names[STUDY_POLICIES_MAX];
	char *title = study->swept ? format_text("Policies by %s", study->swept) :
				     format_text("%llu jobs on %u nodes", study->results->jobs,
						 study->results->nodes);
	struct chart chart = {
		.title = title, .line_names = names, .lines = study->policy_count, .x = x, .y = y
	};

	for (size_t i = 0; i < study->policy_count; i++)
		names[i] = study->policies[i]->name;
	(study->swept ? plot_sweep : plot_over_time)(study, &chart, x, y);
	chart_write(&chart, file);
	free(title);
}
