// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The default policy. Status says which nodes are free, and the automaton learns from its jobs'
 * outcomes where the next should end soonest: a node that runs them slowly, refuses or leaves
 * offers unanswered is drawn less, and one that fails them is left out.
 *
 * It departs from the classic automaton in three more ways. It draws only among nodes believed
 * free. A refused job tries elsewhere, rather than running on a busy node. And while no node is
 * free, a job waits for the first that is, which comes close to one queue for all the nodes.
 *
 * Weakness: waiting jobs of different origins race for a freed CPU, and none has priority.
 */
#include <math.h>
#include <utlist.h>

#include "policy/policy.h"
#include "policy/prediction.h"
#include "policy/suspects.h"

/* A node's weight in the draw is inversely as this power of the time that the job would take. */
#define SHARPNESS 8
/* A job leaves a free origin only if it should end this much sooner, as a ratio and as a time. */
#define GAIN_MIN 1.25
#define GAIN_MIN_NS (100 * NSEC_PER_MSEC)
/* This share of jobs ignores what was learned of speeds, so that a node can show it is faster. */
#define EXPLORATION 0.02
/* Stands in for the length of a job that has none yet, but a queue or a time limit. */
#define ASSUMED_LONG_NS (60 * NSEC_PER_SEC)
/* For so long after its start, a job's memory may not show in its node's status. */
#define GROWING_NS (5 * NSEC_PER_SEC)
/* How much longer a job takes if its files are brought, and how much later it starts. */
#define BRING_STRETCH 1.3
#define BRING_START_NS (10 * NSEC_PER_MSEC)

struct draw {
	struct prediction prediction;
	bool explores;
};

static struct draw prepare_draw(const struct placer *placer, const struct placement *job)
{
	struct draw draw = { .prediction = placer_predict(placer, job) };

	if (draw.prediction.basis <= BASIS_USER)
		draw.prediction = (struct prediction){ .length_ns = placer->median_length_ns };
	return draw;
}

/* The time that the job would take there, with that lost on unanswered offers, over its length. */
static double cost(const struct placer *placer, const struct draw *draw, unsigned int node)
{
	const struct placer_node *known = &placer->nodes[node];
	const struct run_stats *stats = draw->prediction.stats;

	return exp(draw->explores ? -(stats ? stats->cpu_share : 1) * known->log_speed :
				    placer_log_stretch(placer, &draw->prediction, node)) +
	       known->stats.unanswered * (double)DOWN_AFTER_NS / (double)draw->prediction.length_ns;
}

static double weight(const struct placer *placer, const void *draw, unsigned int node)
{
	double admitted = placer->nodes[node].stats.admitted;

	if (!placer->tuning->learn)
		return 1;
	return (admitted * admitted + 1e-4) * pow(cost(placer, draw, node), -SHARPNESS);
}

/* For telling whether a job is worth moving. Zero for a job that may be short. */
static u64 length_to_move_ns(const struct placement *job, const struct draw *draw)
{
	if (draw->prediction.basis)
		return draw->prediction.length_ns;
	return job->is_presumed_long ? ASSUMED_LONG_NS : 0;
}

static bool is_long_here(const struct placer *placer, const struct placement *job,
			 const struct draw *draw)
{
	return cost(placer, draw, PLACER_SELF) * (double)length_to_move_ns(job, draw) > GAIN_MIN_NS;
}

static bool is_worth_moving(const struct placer *placer, const struct placement *job,
			    const struct draw *draw, unsigned int node)
{
	double here = cost(placer, draw, PLACER_SELF), there = cost(placer, draw, node);

	if (node_lacks_files(job, node))
		there = there * BRING_STRETCH +
			BRING_START_NS / (double)max(length_to_move_ns(job, draw), 1ULL);
	return here > GAIN_MIN * there &&
	       (here - there) * (double)length_to_move_ns(job, draw) > GAIN_MIN_NS;
}

static struct decision describe(const struct placer *placer, const struct draw *draw,
				struct decision decision)
{
	decision.basis = draw->prediction.basis;
	if (decision.kind == DECISION_OFFER && decision.basis) {
		decision.length_ns = placer_length_at(placer, &draw->prediction, decision.node);
		decision.length_here_ns = placer_length_at(placer, &draw->prediction, PLACER_SELF);
		decision.memory = draw->prediction.memory;
	}
	return decision;
}

/* Whether the job would get at least half a CPU there. */
static bool is_uncrowded(const struct placer *placer, const struct placement *job,
			 unsigned int node)
{
	const struct placer_node *known = &placer->nodes[node];

	return known->view.backlog + known->offers < 2 * known->view.cpus &&
	       node_is_eligible(placer, job, node);
}

static struct decision choose(struct placer *placer, const struct placement *job, bool may_hold)
{
	struct decision stay = policy_offer(PLACER_SELF, false, REASON_LOCAL);
	struct decision drawn = { .drawn = true,
				  .reason = "the automaton drew it among the free nodes" };
	bool is_free = node_is_free(placer, job, PLACER_SELF);
	struct draw draw = prepare_draw(placer, job);

	if (is_free && (!placer->tuning->learn || !is_long_here(placer, job, &draw)))
		return describe(placer, &draw, stay);
	draw.explores = erand48(placer->random) < EXPLORATION;
	drawn.node = policy_draw(placer, job, node_is_free, weight, &draw);
	if (is_free &&
	    (drawn.node == PLACER_NOWHERE || !is_worth_moving(placer, job, &draw, drawn.node)))
		return describe(placer, &draw, stay);
	if (is_free)
		drawn.reason = "the job should end sooner there than here";
	if (drawn.node != PLACER_NOWHERE)
		return describe(placer, &draw, drawn);

	may_hold |= placer->now_ns < job->longest_hold_until_ns &&
		    !policy_finds(placer, job, is_uncrowded, 1);
	/* With one node to go to, there is no better one to wait for. */
	if (may_hold && policy_finds(placer, job, node_is_eligible, 2))
		return (struct decision){ .kind = DECISION_HOLD };
	return describe(placer, &draw, policy_share_least_loaded(placer, job));
}

/* Whether the node lacks the memory that the job has needed before. */
static bool is_too_small(const struct placer *placer, const struct placement *job,
			 unsigned int node)
{
	u64 needed = job->expected_memory, free_memory = placer->nodes[node].view.free_mib;
	const struct placement *other;

	if (!needed || !free_memory)
		return false;
	DL_FOREACH(placer->nodes[node].running, other)
		needed += placer->now_ns - other->started_ns < GROWING_NS ? other->expected_memory :
									    0;
	needed += placer->nodes[node].offers * job->expected_memory;
	return needed > free_memory << 20;
}

static bool avoids(const struct placer *placer, const struct placement *job, unsigned int node)
{
	return placer->tuning->learn &&
	       ((placer->nodes[node].suspicions && suspects_bar(placer, job, node)) ||
		is_too_small(placer, job, node));
}

/*
 * Waiting for a free CPU beats sharing a busy one only if the wait is short compared with the job.
 * Crowding a node costs much more if the job turns out long, so that goes by the longest recent
 * run.
 */
static struct hold hold(const struct placer *placer, const struct placement *job)
{
	u64 short_ns = placer->tuning->hold_ms * NSEC_PER_MSEC, most_ns = short_ns;
	struct prediction prediction = placer_predict(placer, job);
	u64 typical_ns = (u64)sqrt((double)prediction.length_ns * (double)prediction.longest_ns);
	struct hold hold = { .usual_ns = min(placer->median_length_ns, short_ns) };

	if (prediction.basis <= BASIS_USER)
		return hold;
	if (job->is_unattended && short_ns)
		most_ns = max(short_ns, placer->tuning->long_hold_s * NSEC_PER_SEC);
	if (prediction.length_ns > short_ns)
		hold.usual_ns = min(typical_ns, most_ns);
	hold.longest_ns = min(prediction.longest_ns, most_ns);
	return hold;
}

static void learn(struct placer *placer, const struct decision *decision,
		  enum offer_outcome outcome)
{
	if (decision->drawn)
		node_stats_add_answer(&placer->nodes[decision->node].stats, outcome);
}

static unsigned int states(const struct placer *placer)
{
	return 1;
}

/* For a job of typical length that has not run before. */
static void probabilities(struct placer *placer, unsigned int state, struct action_stats *by_node)
{
	struct draw draw = { .prediction.length_ns = placer->median_length_ns };
	double total = 0;

	for_each_available(node, placer)
		total += node == PLACER_SELF ? 0 : weight(placer, &draw, node);
	for_each_available(node, placer) {
		if (node == PLACER_SELF)
			continue;
		by_node[node].offered = true;
		by_node[node].probability = weight(placer, &draw, node) / total;
		by_node[node].rewards = placer->nodes[node].stats.rewards;
		by_node[node].penalties = placer->nodes[node].stats.penalties;
	}
}

#define AUTOMATON                                                                               \
	.name = "automaton", .choose = choose, .audience = AUDIENCE_WATCHERS, .avoids = avoids, \
	.hold = hold, .learn = learn, .states = states, .probabilities = probabilities

const struct policy policy_automaton = { AUTOMATON };
const struct policy policy_automaton_for_batch = { AUTOMATON, .holds_for_ever = true };
