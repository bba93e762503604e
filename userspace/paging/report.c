// SPDX-License-Identifier: LGPL-2.1-or-later
#include "paging/report.h"

#include <stdlib.h>

#include "paging/analysis.h"
#include "wire/wire.h"

static const char *const context_names[] = { "computing", "io", "communication", "all" };

/* A series from a page, and the owner of the row that it is merged into. */
struct source {
	u32 owner;
	const struct paging_page *page;
	const Wire__Series *message;
};

/* All its rows have the same intervals. The ranks come first, and then each node's helpers. */
struct table {
	struct series *rows;
	const char **nodes;
	size_t count, ranks;
	u64 began_ns, ended_ns;
	u32 length;
	u64 interval_ns;
	bool is_running;
};

static int by_latest_end(const void *first, const void *second)
{
	const struct paging_page *a = first, *b = second;

	return ORDER(b->message->ended_ns, a->message->ended_ns);
}

static int by_node(const void *first, const void *second)
{
	const struct paging_page *a = first, *b = second;

	return strverscmp(a->node, b->node);
}

size_t paging_latest_run(struct paging_page *pages, size_t count, u64 gang)
{
	const Wire__Paging *reference = pages[0].message;
	u64 began_ns = ~0ULL;
	size_t kept = 0;

	/* An administrator sees every user's records. The id belongs to its earliest user. */
	for (size_t i = 0; i < count; i++)
		if (pages[i].message->began_ns < reference->began_ns)
			reference = pages[i].message;
	qsort(pages, count, sizeof(*pages), by_latest_end);
	for (size_t i = 0; i < count; i++) {
		struct paging_page page = pages[i];

		if (strcmp(page.message->user, reference->user) != 0 ||
		    (kept && gang & GANG_BY_NAME && page.message->ended_ns < began_ns))
			continue;
		began_ns = min(began_ns, (u64)page.message->began_ns);
		pages[i] = pages[kept];
		pages[kept++] = page;
	}
	qsort(pages, kept, sizeof(*pages), by_node);
	return kept;
}

static int by_row(const void *first, const void *second)
{
	const struct source *a = first, *b = second;

	return ORDER(a->owner, b->owner) ?: by_node(a->page, b->page);
}

/* Returns them in the order of their rows, or NULL. */
static struct source *list_sources(const struct paging_page *pages, size_t page_count,
				   size_t *count)
{
	struct source *sources;
	bool has_numbers = false;
	size_t room = 1;

	for (size_t i = 0; i < page_count; i++)
		room += pages[i].message->n_series;
	sources = calloc(room, sizeof(*sources));
	if (!sources)
		return NULL;
	*count = 0;
	for (const struct paging_page *page = pages; page < pages + page_count; page++) {
		for (size_t i = 0; i < page->message->n_series; i++) {
			const Wire__Series *message = page->message->series[i];

			sources[(*count)++] = (struct source){ .owner = message->owner,
							       .page = page,
							       .message = message };
			has_numbers |= message->owner < FAULT_OWNER_JOINER;
		}
	}
	/* If any rank has a number, a process that joined without one is the launcher. */
	for (size_t i = 0; has_numbers && i < *count; i++)
		if (sources[i].owner & FAULT_OWNER_JOINER)
			sources[i].owner = FAULT_OWNER_HELPERS;
	qsort(sources, *count, sizeof(*sources), by_row);
	return sources;
}

static void fill_rows(struct table *table, const struct source *sources, size_t count)
{
	u64 interval_ns = count ? 1 : NSEC_PER_SEC;
	struct series blank;

	for (size_t i = 0; i < count; i++)
		interval_ns = max(interval_ns, (u64)sources[i].message->interval_ns);
	series_init(&blank, 0, table->began_ns, interval_ns);
	series_reach(&blank, table->ended_ns);
	table->length = blank.length;
	table->interval_ns = blank.interval_ns;
	for (const struct source *source = sources; source < sources + count; source++) {
		if (source == sources || by_row(source - 1, source)) {
			blank.owner = source->owner;
			table->nodes[table->count] = source->page->node;
			table->rows[table->count++] = blank;
			table->ranks += source->owner < FAULT_OWNER_HELPERS;
		}
		series_merge(&table->rows[table->count - 1], source->message,
			     source->page->message->shift_ns);
	}
}

/* Returns false if memory runs out. Its arrays are to be freed in any case. */
static bool table_init(struct table *table, const struct paging_page *pages, size_t page_count)
{
	size_t count = 0;
	struct source *sources = list_sources(pages, page_count, &count);
	bool has_room;

	*table = (struct table){ .began_ns = ~0ULL };
	table->rows = calloc(count + 1, sizeof(*table->rows));
	table->nodes = calloc(count + 1, sizeof(*table->nodes));
	for (size_t i = 0; i < page_count; i++) {
		table->began_ns = min(table->began_ns, (u64)pages[i].message->began_ns);
		table->ended_ns = max(table->ended_ns, (u64)pages[i].message->ended_ns);
		table->is_running |= pages[i].message->running;
	}
	has_room = sources && table->rows && table->nodes;
	if (has_room)
		fill_rows(table, sources, count);
	free(sources);
	return has_room;
}

static json_t *seconds(u64 time_ns)
{
	return json_real((double)time_ns / NSEC_PER_SEC);
}

/* These two take over @value. If anything is NULL or fails, they free it all and return NULL. */
static json_t *append(json_t *array, json_t *value)
{
	if (!json_array_append_new(array, value))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *set(json_t *object, const char *key, json_t *value)
{
	if (!json_object_set_new(object, key, value))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *describe_history(const struct series *series, u32 context, enum fault_kind kind)
{
	json_t *counts = json_array();

	for (u32 i = 0; i < series->length; i++)
		counts = append(counts,
				json_integer((json_int_t)series->counts[i].of[context][kind]));
	return counts;
}

static json_t *describe_row(const struct series *series, const char *node)
{
	struct efficiency efficiency = efficiency_of(series);
	struct fault_counts total = series_total(series);
	json_t *row, *contexts = json_object(), *history = json_object();
	u64 minor = 0, major = 0;

	for (u32 context = 0; context < FAULT_CONTEXTS; context++) {
		const __u64 *counts = total.of[context];

		minor += counts[FAULT_MINOR];
		major += counts[FAULT_MAJOR];
		contexts = set(contexts, context_names[context],
			       json_pack("{sI sI}", "minor", (json_int_t)counts[FAULT_MINOR],
					 "major", (json_int_t)counts[FAULT_MAJOR]));
		history = set(history, context_names[context],
			      json_pack("{so so}", "minor",
					describe_history(series, context, FAULT_MINOR), "major",
					describe_history(series, context, FAULT_MAJOR)));
	}
	row = json_pack("{so so sI sI}", "node", json_text(node), "cpu_seconds",
			seconds(series->cpu_ns), "minor", (json_int_t)minor, "major",
			(json_int_t)major);
	row = set(row, "contexts", contexts);
	row = set(row, "rate", json_real_or_null(efficiency.rate));
	row = set(row, "service_seconds",
		  json_pack("{so so so}", "all", json_real_or_null(efficiency.service_s), "minor",
			    json_real_or_null(efficiency.kind_service_s[FAULT_MINOR]), "major",
			    json_real_or_null(efficiency.kind_service_s[FAULT_MAJOR])));
	return set(row, "history", history);
}

static json_t *describe_rank(const struct series *series, const char *node, double correlation)
{
	json_t *rank = describe_row(series, node), *list = json_array();
	bool is_joiner = series->owner & FAULT_OWNER_JOINER;
	struct peak peaks[PEAKS_MAX];
	u32 count = find_peaks(series, ALL_CONTEXTS, peaks);

	for (u32 i = 0; i < count; i++)
		list = append(list,
			      json_pack("{sf sf}", "time", peaks[i].time_s, "rate", peaks[i].rate));
	rank = set(rank, "rank", is_joiner ? json_null() : json_integer(series->owner));
	rank = set(rank, "pid",
		   is_joiner ? json_integer(series->owner & ~FAULT_OWNER_JOINER) : json_null());
	rank = set(rank, "efficiency_bound", json_real_or_null(efficiency_of(series).bound));
	rank = set(rank, "time_correlation", json_real_or_null(correlation));
	return set(rank, "peaks", list);
}

static json_t *describe_agreement(const struct table *table, u32 context, double *times)
{
	struct agreement agreement;
	json_t *peaks;

	if (measure_agreement(table->rows, table->ranks, context, &agreement, times))
		return NULL;
	peaks = json_array();
	for (u32 i = 0; i < agreement.peak_count; i++) {
		const struct peak_range *range = &agreement.peaks[i];

		peaks = append(peaks,
			       json_pack("{sI sf sf sf sf}", "ranks", (json_int_t)range->ranks,
					 "first", range->first_s, "last", range->last_s, "lowest",
					 range->lowest_rate, "highest", range->highest_rate));
	}
	return json_pack("{so so so}", "time", json_real_or_null(agreement.time), "amplitude",
			 json_real_or_null(agreement.amplitude), "peaks", peaks);
}

/* As in the paper: the ranks' rates add up, and the gang's bound is the lowest rank's. */
static json_t *add_totals(json_t *report, const struct table *table)
{
	double rate = NAN, bound = NAN;

	for (size_t i = 0; i < table->ranks; i++) {
		struct efficiency efficiency = efficiency_of(&table->rows[i]);

		if (isnan(efficiency.rate))
			continue;
		rate = isnan(rate) ? efficiency.rate : rate + efficiency.rate;
		bound = isnan(bound) ? efficiency.bound : min(bound, efficiency.bound);
	}
	report = set(report, "rate", json_real_or_null(rate));
	return set(report, "efficiency_bound", json_real_or_null(bound));
}

static json_t *add_rows(json_t *report, const struct table *table)
{
	json_t *correlation = json_object(), *ranks = json_array(), *helpers = json_array();
	double *times = calloc(table->ranks + 1, sizeof(*times));

	/* ALL_CONTEXTS comes last, so @times is left with its values. */
	for (u32 context = 0; context <= ALL_CONTEXTS; context++)
		correlation = set(correlation, context_names[context],
				  times ? describe_agreement(table, context, times) : NULL);
	for (size_t i = 0; times && i < table->ranks; i++)
		ranks = append(ranks, describe_rank(&table->rows[i], table->nodes[i], times[i]));
	for (size_t i = table->ranks; i < table->count; i++)
		helpers = append(helpers, describe_row(&table->rows[i], table->nodes[i]));
	free(times);
	report = set(report, "correlation", correlation);
	report = set(report, "ranks", ranks);
	return set(report, "helpers", helpers);
}

static int note_gaps(const struct paging_page *page, json_t *notes)
{
	const Wire__Paging *message = page->message;
	char texts[4][TEXT_SIZE] = {};
	int err = 0;

	if (*message->why_not)
		format_into(texts[0], "%s recorded nothing: %s", page->node, message->why_not);
	if (message->late)
		format_into(texts[1], "%s has lost what came before its agent was restarted",
			    page->node);
	if (message->missed)
		format_into(texts[2], "%s had no room to record %llu faults or tasks", page->node,
			    (u64)message->missed);
	if (message->crowded)
		format_into(texts[3], "%s had over %d ranks, and counts the rest as helpers",
			    page->node, GANG_RANKS_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (*texts[i])
			err |= json_array_append_new(notes, json_text(texts[i]));
	return err;
}

static json_t *add_notes(json_t *report, const struct paging_page *pages, size_t count,
			 json_t *notes)
{
	u32 nodes = 1, expected = pages[0].message->nodes;
	int err = 0;

	for (size_t i = 1; i < count; i++)
		nodes += by_node(&pages[i - 1], &pages[i]) != 0;
	/* The nodes that did not answer had no part in the gang, so they are not mentioned. */
	if (nodes == expected)
		json_array_clear(notes);
	for (size_t i = 0; i < count; i++)
		if (!i || by_node(&pages[i - 1], &pages[i]))
			err |= note_gaps(&pages[i], notes);
	if (nodes < expected)
		err |= json_array_append_new(
			notes, json_sprintf("there is a record on only %u of the gang's %u nodes",
					    nodes, expected));
	return set(report, "notes", err ? NULL : json_incref(notes));
}

json_t *paging_report(const struct paging_page *pages, size_t count, u64 gang, json_t *notes)
{
	const Wire__Paging *first = pages[0].message;
	bool is_by_name = gang & GANG_BY_NAME;
	json_t *report = NULL;
	struct table table;

	if (table_init(&table, pages, count)) {
		report = json_pack("{so so so so sb so so sI}", "id",
				   json_sprintf(HEX_ID_FORMAT, gang), "user",
				   json_text(first->user), "name",
				   is_by_name ? json_text(first->summary) : json_null(), "command",
				   is_by_name ? json_null() : json_text(first->summary), "running",
				   table.is_running, "seconds",
				   seconds(table.ended_ns - table.began_ns), "interval_seconds",
				   seconds(table.interval_ns), "intervals",
				   (json_int_t)table.length);
		report = add_notes(add_totals(report, &table), pages, count, notes);
		report = add_rows(report, &table);
	}
	free(table.rows);
	free(table.nodes);
	return report;
}
