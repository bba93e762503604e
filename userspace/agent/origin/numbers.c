// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/numbers.h"

#include "base/program.h"
#include "job/id.h"

#define FACT "job_numbers"
#define PREFIX_FIRST 10000
#define PREFIXES (ID_PREFIX_LAST + 1 - PREFIX_FIRST)
#define COUNT_FIRST 10
/* With the prefix this stays under JOB_NUMBER_END. */
#define COUNT_LAST 9999999
/* From 2, since an id that begins with 1 looks like a task's. */
#define LONG_FIRST 2000000000000000ULL
#define LONG_COUNT 8000000000000000ULL

static bool is_taken(const struct cluster *cluster, u32 prefix)
{
	for (unsigned int i = 1; i < cluster->member_count; i++)
		if (cluster->members[i]->profile.id_prefix == prefix)
			return true;
	return false;
}

void numbers_restore(struct numbers *numbers, struct cluster *cluster, struct journal *journal)
{
	char *text = journal_fact(journal, FACT), *rest = text;

	*numbers = (struct numbers){ .cluster = cluster, .journal = journal };
	if (!text)
		return;
	numbers->journal_id = strtoull(rest, &rest, 10);
	/* A copy of a journal, or a salvaged one, has a new id and may be behind in its count. */
	if (numbers->journal_id == journal->id)
		cluster->self->profile.id_prefix = strtoul(rest, &rest, 10);
	numbers->count = strtoull(rest, NULL, 10);
	free(text);
}

static void draw_prefix(struct numbers *numbers)
{
	u32 *prefix = &numbers->cluster->self->profile.id_prefix, old = *prefix;

	while (*prefix == old || is_taken(numbers->cluster, *prefix))
		*prefix = PREFIX_FIRST + random_u64() % PREFIXES;
	numbers->count = COUNT_FIRST - 1;
	numbers->journal_id = numbers->journal->id;
	cluster_announce(numbers->cluster);
}

int numbers_take(struct numbers *numbers, u64 *id, struct error *error)
{
	const u32 *prefix = &numbers->cluster->self->profile.id_prefix;
	char text[64];

	if (!*prefix || is_taken(numbers->cluster, *prefix) || numbers->count >= COUNT_LAST ||
	    numbers->journal_id != numbers->journal->id)
		draw_prefix(numbers);
	format_into(text, "%u%llu", *prefix, ++numbers->count);
	*id = strtoull(text, NULL, 10);
	format_into(text, "%llu %u %llu", numbers->journal_id, *prefix, numbers->count);
	return journal_set_fact(numbers->journal, FACT, text, error);
}

u64 numbers_draw_long(void)
{
	char text[24];

	format_into(text, "%llu", LONG_FIRST + random_u64() % LONG_COUNT);
	return strtoull(text, NULL, 16);
}
