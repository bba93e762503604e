// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/saved_stats.h"

#include <utlist.h>

#include "policy/suspects.h"
#include "store/learned.h"

/* Rows at a time, so that the loop is not held up; and between prunings. */
#define WRITES_MAX 512
#define PRUNE_WRITES 4096

Wire__Suspicion suspicion_to_wire(const struct suspicion *suspicion)
{
	return (Wire__Suspicion)WIRE(suspicion, .user = (char *)suspicion->user,
				     .program = suspicion->program, .failures = suspicion->failures,
				     .scope = suspicion->scope);
}

void suspicion_adopt_from_wire(struct placer *placer, unsigned int node,
			       const Wire__Suspicion *message)
{
	struct suspicion told = { .program = message->program,
				  .failures = message->failures,
				  .scope = min(message->scope, (u32)SCOPE_ALL) };

	copy_text(told.user, message->user);
	if (told.scope && placer->tuning->learn)
		suspects_adopt(placer, node, &told, clock_ns());
}

/* This node's own is empty, since the node may be renamed. */
static char *name_of(const struct learning *learning, unsigned int node)
{
	return node == PLACER_SELF ? "" : learning->cluster->members[node]->name;
}

static unsigned int number_of(const struct learning *learning, const char *name)
{
	struct error why;

	if (!*name)
		return PLACER_SELF;
	if (check_node_name(name, &why) || learning->cluster->member_count >= MEMBERS_MAX / 2)
		return PLACER_NOWHERE;
	return cluster_find_or_add(learning->cluster, name)->index;
}

static int write_runs(struct learning *learning, struct run_stats *stats, struct error *error)
{
	Wire__NodeRuns nodes[RUN_STATS_NODES], *pointers[RUN_STATS_NODES];
	Wire__RunStats message =
		WIRE(run_stats, .runs = stats->runs, .lengths = stats->lengths,
		     .n_lengths = ARRAY_SIZE(stats->lengths), .cpu_share = stats->cpu_share,
		     .variance = stats->variance, .memory = stats->memory, .nodes = pointers,
		     .ended = stats->ended, .failed = stats->failed, .longest = stats->longest);

	for (size_t i = 0; i < RUN_STATS_NODES; i++) {
		const struct node_runs *runs = &stats->nodes[i];

		nodes[i] = (Wire__NodeRuns)WIRE(node_runs, .node = name_of(learning, runs->node),
						.weight = runs->weight,
						.log_length = runs->log_length);
		if (runs->weight > 0)
			pointers[message.n_nodes++] = &nodes[i];
	}
	return learned_put(learning->journal, stats->key,
			   &(Wire__Learned)WIRE(learned, .runs = &message), error);
}

static void read_runs(struct learning *learning, u64 key, const Wire__RunStats *message)
{
	struct run_stats *stats = run_table_change(&learning->placer->runs, key);

	stats->is_dirty = false;
	stats->runs = message->runs;
	stats->cpu_share = message->cpu_share;
	stats->variance = message->variance;
	stats->memory = message->memory;
	stats->ended = message->ended;
	stats->failed = message->failed;
	stats->longest = message->longest;
	for (size_t i = 0; i < min(message->n_lengths, ARRAY_SIZE(stats->lengths)); i++)
		stats->lengths[i] = message->lengths[i];
	for (size_t i = 0; i < min(message->n_nodes, ARRAY_SIZE(stats->nodes)); i++) {
		const Wire__NodeRuns *runs = message->nodes[i];
		unsigned int node = number_of(learning, runs->node);

		if (node != PLACER_NOWHERE)
			stats->nodes[i] = (struct node_runs){ .node = node,
							      .weight = runs->weight,
							      .log_length = runs->log_length };
	}
}

static int write_node(struct learning *learning, unsigned int node, struct error *error)
{
	const struct placer_node *known = &learning->placer->nodes[node];
	const struct node_stats *stats = &known->stats;
	Wire__Suspicion suspicions[SUSPICIONS_MAX], *pointers[SUSPICIONS_MAX];
	Wire__NodeStats message = WIRE(node_stats, .node = name_of(learning, node),
				       .admitted = stats->admitted, .unanswered = stats->unanswered,
				       .correction = stats->correction, .doubt = stats->doubt,
				       .rewards = stats->rewards, .penalties = stats->penalties,
				       .answers = stats->answers, .suspicions = pointers);
	const struct suspicion *suspicion;

	DL_FOREACH(known->suspicions, suspicion) {
		size_t at = message.n_suspicions;

		suspicions[at] = suspicion_to_wire(suspicion);
		pointers[at] = &suspicions[at];
		message.n_suspicions += !!suspicion->scope;
	}
	return learned_put(learning->journal, hash_text(message.node, ~0ULL),
			   &(Wire__Learned)WIRE(learned, .node = &message), error);
}

static void read_node(struct learning *learning, const Wire__NodeStats *message)
{
	unsigned int node = number_of(learning, message->node);

	if (node == PLACER_NOWHERE)
		return;
	for (size_t i = 0; i < message->n_suspicions; i++)
		suspicion_adopt_from_wire(learning->placer, node, message->suspicions[i]);
	learning->placer->nodes[node].stats =
		(struct node_stats){ .admitted = message->admitted,
				     .unanswered = message->unanswered,
				     .correction = message->correction,
				     .doubt = message->doubt,
				     .rewards = message->rewards,
				     .penalties = message->penalties,
				     .answers = message->answers };
}

static void read_row(void *context, u64 key, const Wire__Learned *learned)
{
	if (learned->runs)
		read_runs(context, key, learned->runs);
	if (learned->node)
		read_node(context, learned->node);
}

void saved_stats_read(struct learning *learning)
{
	if (learning->journal->database)
		learned_each(learning->journal, read_row, learning);
}

static bool any_node_is_dirty(const struct placer *placer)
{
	for (unsigned int node = 0; node < placer->node_count; node++)
		if (placer->nodes[node].stats.is_dirty)
			return true;
	return false;
}

/* The oldest go first, so that the rest are still at the front of the table. */
static int write_changes(struct learning *learning, struct error *error)
{
	struct placer *placer = learning->placer;
	struct run_stats *stats = placer->runs.by_age;
	unsigned int most = learning->writes + WRITES_MAX;
	int err = 0;

	while (stats && stats->next && stats->next->is_dirty)
		stats = stats->next;
	for (; !err && stats && stats->is_dirty && learning->writes < most; stats = stats->prev) {
		err = write_runs(learning, stats, error);
		stats->is_dirty = false;
		learning->writes++;
	}
	for (unsigned int node = 0; !err && node < placer->node_count; node++) {
		if (placer->nodes[node].stats.is_dirty)
			err = write_node(learning, node, error);
		placer->nodes[node].stats.is_dirty = false;
	}
	if (err || learning->writes < PRUNE_WRITES)
		return err;
	learning->writes = 0;
	return learned_prune(learning->journal, error);
}

bool saved_stats_write(struct learning *learning)
{
	const struct run_table *runs = &learning->placer->runs;
	struct journal *journal = learning->journal;
	struct error error;

	if ((!(runs->by_age && runs->by_age->is_dirty) && !any_node_is_dirty(learning->placer)) ||
	    journal_check_room(journal, &error) || journal_begin(journal, &error))
		return false;
	return !journal_commit(journal, write_changes(learning, &error), &error) && runs->by_age &&
	       runs->by_age->is_dirty;
}
