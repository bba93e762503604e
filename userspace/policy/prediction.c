// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Predicts a job's length and memory from past runs, and learns nodes' speeds from the same runs.
 *
 * A length is a mean of the last two, after Tsafrir, Etsion and Feitelson (2007). On one node it
 * is scaled by the node's speed, for the part of the time that the command computes, and then by
 * how the command has done there besides. Both of those work with logarithms, since they are
 * ratios.
 */
#include "policy/prediction.h"

#include <math.h>

#include "base/median.h"
#include "base/program.h"

/* What is left of each earlier run's weight after another run. */
#define FADE 0.9F
/* The variance of how a command does on a node, beyond what the node's speed explains. */
#define AFFINITY_VARIANCE 0.05
/* The variances that are assumed of the same command's length, and of similar commands' lengths. */
#define COMMAND_VARIANCE 0.1F
#define SIMILAR_VARIANCE 0.5F
/*
 * A run says something of its node's speed only if it is this long, and computes this much.
 * A run on several CPUs does not, since it also shows how many the node has.
 */
#define TELLING_NS (100 * NSEC_PER_MSEC)
#define TELLING_CPU_SHARE 0.4
#define CENTRING_SAMPLES 256

static double log_speed(const struct placer *placer, unsigned int node)
{
	const struct placer_node *known = &placer->nodes[node];

	if (!placer->tuning->learn)
		return 0;
	return known->log_speed +
	       (known->view.is_speed_set ? 0 : node_stats_correction(&known->stats));
}

double placer_speed(const struct placer *placer, unsigned int node)
{
	return exp(log_speed(placer, node));
}

static double log_work(const struct placer *placer, const struct run_stats *stats,
		       const struct node_runs *runs)
{
	return runs->log_length + stats->cpu_share * log_speed(placer, runs->node);
}

/* The mean log_work() of the runs on all nodes but @except, and their weight. */
static double mean_log_work(const struct placer *placer, const struct run_stats *stats,
			    unsigned int except, double *weight)
{
	double sum = 0;

	*weight = 0;
	for (const struct node_runs *runs = stats->nodes; runs < stats->nodes + RUN_STATS_NODES;
	     runs++) {
		if (runs->weight <= 0 || runs->node == except)
			continue;
		sum += runs->weight * log_work(placer, stats, runs);
		*weight += runs->weight;
	}
	return *weight > 0 ? sum / *weight : 0;
}

static int find_node(const struct run_stats *stats, unsigned int node)
{
	for (int i = 0; i < RUN_STATS_NODES; i++)
		if (stats->nodes[i].node == node && stats->nodes[i].weight > 0)
			return i;
	return -1;
}

static double log_stretch(const struct placer *placer, const struct run_stats *stats,
			  unsigned int node)
{
	double by_speed = -(stats ? stats->cpu_share : 1) * log_speed(placer, node), weight, trust;
	int at = stats && placer->tuning->learn ? find_node(stats, node) : -1;

	if (at < 0)
		return by_speed;
	trust = stats->nodes[at].weight * AFFINITY_VARIANCE;
	return by_speed + trust / (trust + stats->variance) *
				  (log_work(placer, stats, &stats->nodes[at]) -
				   mean_log_work(placer, stats, PLACER_NOWHERE, &weight));
}

double placer_log_stretch(const struct placer *placer, const struct prediction *prediction,
			  unsigned int node)
{
	return log_stretch(placer, prediction->stats, node);
}

/* Never zero, and at most some thirty years. */
static u64 to_length_ns(double length_ns)
{
	return (u64)fmin(fmax(length_ns, 1), 1e18);
}

u64 placer_length_at(const struct placer *placer, const struct prediction *prediction,
		     unsigned int node)
{
	if (!prediction->length_ns)
		return 0;
	return to_length_ns((double)prediction->length_ns *
			    exp(log_stretch(placer, prediction->stats, node)));
}

struct prediction placer_predict(const struct placer *placer, const struct placement *job)
{
	const u64 keys[] = { [BASIS_USER] = job->keys.user,
			     [BASIS_SIMILAR] = job->keys.similar,
			     [BASIS_COMMAND] = job->keys.command };

	for (enum basis basis = BASIS_COMMAND; basis > BASIS_NONE; basis--) {
		const struct run_stats *stats = run_table_find(&placer->runs, keys[basis]);

		if (stats && stats->runs)
			return (struct prediction){
				.basis = basis,
				.length_ns =
					to_length_ns((3 * stats->lengths[0] + stats->lengths[1]) /
						     4.0 * NSEC_PER_SEC),
				.longest_ns = to_length_ns((double)stats->longest * NSEC_PER_SEC),
				.memory = basis > BASIS_USER ? stats->memory : 0,
				.stats = basis > BASIS_USER ? stats : NULL,
			};
	}
	return (struct prediction){};
}

/*
 * Runs show only the ratios of speeds, so all corrections could drift together, away from the nodes
 * that have had no jobs. This brings their median back to zero.
 */
static void centre_corrections(struct placer *placer)
{
	float *corrections = allocate_array(float, placer->node_count);
	size_t count = 0;
	float middle;

	for (unsigned int node = 0; node < placer->node_count; node++)
		if (placer->nodes[node].stats.correction != 0)
			corrections[count++] = placer->nodes[node].stats.correction;
	middle = median(corrections, count);
	for (unsigned int node = 0; count > 1 && node < placer->node_count; node++)
		if (placer->nodes[node].stats.correction != 0)
			node_stats_correct(&placer->nodes[node].stats, -middle);
	free(corrections);
}

/* Compares the run with the same command's runs on other nodes. Returns false if there are none. */
static bool learn_speed(struct placer *placer, const struct run_stats *stats, unsigned int node,
			const struct outcome *outcome)
{
	struct placer_node *known = &placer->nodes[node];
	double weight = 0, elsewhere = stats ? mean_log_work(placer, stats, node, &weight) : 0;
	double here = log((double)outcome->length_ns / NSEC_PER_SEC);

	if (!stats || weight <= 0)
		return false;
	/* Leaving out the runs that happen to be short would make every node seem slow. */
	if (stats->cpu_share < TELLING_CPU_SHARE || exp(elsewhere) * NSEC_PER_SEC < TELLING_NS ||
	    outcome->cpu_ns > outcome->length_ns + outcome->length_ns / 2 ||
	    known->view.is_speed_set)
		return true;
	node_stats_add_speed(&known->stats,
			     (elsewhere - here) / stats->cpu_share - known->log_speed -
				     known->stats.correction,
			     stats->variance * (1 + 1 / weight) + AFFINITY_VARIANCE);
	if (++placer->speed_samples % CENTRING_SAMPLES == 0)
		centre_corrections(placer);
	return true;
}

static void add_to_node(struct run_stats *stats, unsigned int node, float log_length)
{
	int at = find_node(stats, node);
	struct node_runs *runs = stats->nodes + max(at, 0);

	for (int i = 0; i < RUN_STATS_NODES; i++) {
		stats->nodes[i].weight *= FADE;
		if (at < 0 && stats->nodes[i].weight < runs->weight)
			runs = &stats->nodes[i];
	}
	if (at < 0)
		*runs = (struct node_runs){ .node = node, .log_length = log_length };
	else
		stats->variance +=
			(powf(log_length - runs->log_length, 2) / (1 + 1 / runs->weight) -
			 stats->variance) /
			(float)min(stats->runs + 1, 16U);
	runs->weight++;
	runs->log_length += (log_length - runs->log_length) / runs->weight;
}

/* A node with a CPU quota or too many tasks lowers a run's share, so the higher shares are kept. */
static void learn_use(struct run_stats *stats, const struct outcome *outcome)
{
	float share = outcome->cpu_ns ? (float)outcome->cpu_ns / (float)outcome->length_ns : 1;

	stats->cpu_share = fminf(fmaxf(share, stats->cpu_share * 0.98F), 1);
	stats->memory = max(outcome->memory, stats->memory - stats->memory / 4);
}

static void learn_length(struct run_stats *stats, double seconds)
{
	stats->lengths[1] = stats->runs++ ? stats->lengths[0] : (float)seconds;
	stats->lengths[0] = (float)seconds;
	stats->longest = fmaxf((float)seconds, stats->longest * 0.98F);
}

static void learn_run(struct placer *placer, u64 key, float variance, const struct placement *job,
		      const struct outcome *outcome)
{
	struct run_stats *stats = run_table_change(&placer->runs, key);
	double seconds = (double)outcome->length_ns / NSEC_PER_SEC;
	unsigned int node = job->decision.node;

	if (!stats->runs)
		stats->variance = variance;
	learn_use(stats, outcome);
	/* A job that shared a CPU does not show how fast its node is. */
	if (!job->was_forced)
		add_to_node(stats, node, (float)log(seconds));
	learn_length(stats, seconds / exp(log_stretch(placer, stats, node)));
}

void prediction_learn(struct placer *placer, const struct placement *job,
		      const struct outcome *outcome)
{
	const struct job_keys *keys = &job->keys;
	unsigned int node = job->decision.node;

	if (!job->was_forced &&
	    !learn_speed(placer, run_table_find(&placer->runs, keys->command), node, outcome))
		learn_speed(placer, run_table_find(&placer->runs, keys->similar), node, outcome);
	learn_run(placer, keys->similar, SIMILAR_VARIANCE, job, outcome);
	if (keys->command != keys->similar)
		learn_run(placer, keys->command, COMMAND_VARIANCE, job, outcome);
	learn_length(run_table_change(&placer->runs, keys->user),
		     (double)outcome->length_ns / NSEC_PER_SEC * placer_speed(placer, node));
}
