// SPDX-License-Identifier: GPL-2.0-or-later
/* What the automaton has learned, and where a job would go. Asking changes nothing. */
#include "agent/admin/admin.h"
#include "agent/common/node_expr.h"
#include "agent/origin/constraints.h"
#include "agent/origin/reason.h"
#include "policy/prediction.h"

static json_t *describe_state(struct origin *origin, const struct policy *policy,
			      unsigned int state)
{
	struct placer *placer = &origin->placer;
	struct action_stats *stats = must(calloc(placer->node_count, sizeof(*stats)));
	unsigned int first = policy->state_node ? policy->state_node(placer, state) :
						  PLACER_NOWHERE,
		     count;
	struct member **members = cluster_list(origin->cluster, &count);
	json_t *actions = json_array();

	policy->probabilities(placer, state, stats);
	for (unsigned int i = 0; i < count; i++) {
		const struct action_stats *action = &stats[members[i]->index];

		if (action->offered)
			json_array_append_new(actions,
					      json_pack("{so sf sI sI}", "node",
							json_text(members[i]->name), "probability",
							action->probability, "rewards",
							(json_int_t)action->rewards, "penalties",
							(json_int_t)action->penalties));
	}
	free(members);
	free(stats);
	return json_pack("{so so}", "first_free",
			 first == PLACER_NOWHERE ? json_null() :
						   json_text(origin->cluster->members[first]->name),
			 "actions", actions);
}

/* What the default automaton's probabilities are derived from, for this node too. */
static json_t *describe_estimates(const struct origin *origin)
{
	unsigned int count;
	struct member **members = cluster_list(origin->cluster, &count);
	json_t *nodes = json_array();

	for (unsigned int i = 0; i < count; i++) {
		const struct placer_node *known = &origin->placer.nodes[members[i]->index];
		char why[TEXT_SIZE];
		bool is_suspect = learning_describe_suspect(&origin->learning, members[i], why);

		json_array_append_new(
			nodes, json_pack("{so sf sf sb sf sf sI sI so}", "node",
					 json_text(members[i]->name), "speed",
					 placer_speed(&origin->placer, members[i]->index),
					 "calibrated_speed", (double)known->view.speed,
					 "speed_is_set", known->view.is_speed_set, "admitted",
					 (double)known->stats.admitted, "unanswered",
					 (double)known->stats.unanswered, "rewards",
					 (json_int_t)known->stats.rewards, "penalties",
					 (json_int_t)known->stats.penalties, "suspect",
					 is_suspect ? json_text(why) : json_null()));
	}
	free(members);
	return nodes;
}

int handle_automaton(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;
	struct origin *origin = part;
	const char *name = *args->key ? args->key : origin->config->policy;
	struct placer *placer = &origin->placer;
	const struct policy *policy = policy_find(name);
	int err = check_policy(name, &request->error);
	json_t *states;

	if (err)
		return err;
	states = json_array();
	for (unsigned int state = 0; policy->states && state < policy->states(placer); state++)
		json_array_append_new(states, describe_state(origin, policy, state));
	return answer_json_text(
		request, json_pack("{ss so so}", "policy", policy->name, "states", states, "nodes",
				   policy->avoids ? describe_estimates(origin) : json_array()));
}

static bool allows(void *context, unsigned int index)
{
	const struct constraints *constraints = context;

	return constraints_allow(constraints, constraints->cluster->members[index]);
}

static bool has_room(void *context, unsigned int index)
{
	const struct constraints *constraints = context;

	return allows(context, index) &&
	       resources_cover(constraints->cluster->members[index]->status.spare,
			       constraints->resources);
}

static double score(void *context, unsigned int index)
{
	const struct constraints *constraints = context;

	return order_score(constraints_order(constraints), constraints->cluster->members[index]);
}

/* Where the job would go now, or else one of the nodes that it would wait for. */
static struct decision predict(struct origin *origin, struct placement *placement)
{
	struct decision decision = placer_peek(&origin->placer, placement, clock_ns());

	for (unsigned int i = 0;
	     decision.kind == DECISION_FAIL && i < origin->cluster->member_count; i++) {
		const struct member *node = origin->cluster->members[i];

		if (node->up && !node->profile.draining && allows(placement->context, i))
			decision = (struct decision){
				.node = i, .reason = "it can take the job, which may have to wait"
			};
	}
	return decision;
}

static json_t *describe_decision(const struct origin *origin, const struct placement *placement,
				 const struct decision *decision)
{
	const struct member *node = origin->cluster->members[decision->node];
	char reason[TEXT_SIZE], warning[TEXT_SIZE];
	bool warn = node->status.state != LOADSHARE_UNDERLOADED &&
		    constraints_kept_local(placement->context, warning);

	copy_text(reason, decision->reason);
	reason_add_figures(origin, placement, decision, reason);
	return json_pack("{so so so sf so so}", "node", json_text(node->name), "reason",
			 json_text(reason), "warning", warn ? json_text(warning) : json_null(),
			 "speed", placer_speed(&origin->placer, decision->node), "expected_seconds",
			 decision->basis ? json_real((double)decision->length_ns / NSEC_PER_SEC) :
					   json_null(),
			 "expected_memory",
			 decision->memory ? json_integer((json_int_t)decision->memory) :
					    json_null());
}

int handle_place(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;
	struct origin *origin = part;
	struct constraints constraints;
	struct placement placement;
	Wire__Constraints asked;
	struct decision decision;
	int err = constraints_validate(request->query->constraints, origin->cluster,
				       &request->error);

	if (err)
		return err;
	asked = *request->query->constraints;
	asked.bring = constraints_settle_bring(&asked, origin->config);
	constraints_init(&constraints, &asked, origin->cluster, origin->config);
	constraints.user = request->user;
	placement = constraints_placement(&constraints, request->user, args->value);
	placement.suits = has_room;
	placement.allows = allows;
	placement.context = &constraints;
	placement.score = *constraints_order(&constraints) ? score : NULL;
	decision = predict(origin, &placement);
	if (decision.kind == DECISION_FAIL)
		err = constraints_explain(&constraints, &request->error);
	else
		answer_json_text(request, describe_decision(origin, &placement, &decision));
	constraints_exit(&constraints);
	return err;
}
