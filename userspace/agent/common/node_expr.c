// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/node_expr.h"

#include <math.h>

#include "base/expression.h"
#include "base/words.h"

static struct value number(double value)
{
	return (struct value){ .kind = VALUE_NUMBER, .number = value };
}

static struct value text(const char *value)
{
	return (struct value){ .kind = VALUE_TEXT, .text = value };
}

static bool some_node_has_label(const struct cluster *cluster, const char *name)
{
	for (unsigned int i = 0; cluster && i < cluster->member_count; i++)
		if (member_is_listed(cluster->members[i]) &&
		    has_word(cluster->members[i]->profile.labels, name))
			return true;
	return false;
}

/* Release 0.1.0 had no pressures, so a label of such a name keeps its meaning. */
static bool is_descriptor(const struct cluster *cluster, unsigned int d, const char *name)
{
	return !strcmp(name, ls_descriptors[d].name) &&
	       !((BIT(d) & LS_PRESSURES) && some_node_has_label(cluster, name));
}

static struct value look_up(const struct member *node, bool by_status, const char *name)
{
	const struct node_profile *profile = &node->profile;
	const struct node_status *status = &node->status;
	double known = by_status ? 1 : NAN;
	const struct {
		const char *name;
		struct value value;
		/* Release 0.1.0 lacks it, so a label of that name keeps its meaning. */
		bool is_new;
	} facts[] = {
		{ "name", text(node->name) },
		{ "arch", text(profile->architecture) },
		{ "role", text(role_name(profile->role)) },
		{ "cpus", number(profile->capacity.cpus) },
		{ "gpus", number(profile->capacity.gpus) },
		{ "memory", number((double)(profile->capacity.memory >> 20)) },
		{ "running", number(known * status->running) },
		{ "disk_rate", number(known * (double)status->traffic.disk_kib) },
		{ "packet_rate", number(known * (double)status->traffic.packets) },
		{ "gpu_vendor", text(gpu_vendor_name(profile->gpu.vendor)), .is_new = true },
		{ "gpu_model", text(profile->gpu.model), .is_new = true },
		{ "gpu_memory", number((double)(profile->gpu.memory >> 20)), .is_new = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (!strcmp(name, facts[i].name) &&
		    !(facts[i].is_new && some_node_has_label(node->cluster, name)))
			return facts[i].value;
	for_each_descriptor(d)
		if (is_descriptor(node->cluster, d, name))
			return number(status->load.measured & BIT(d) ?
					      known * (double)status->load.value[d] /
						      LOADSHARE_UNIT :
					      NAN);
	return (struct value){ .kind = VALUE_LABEL, .number = has_word(profile->labels, name) };
}

static struct value look_up_now(const void *node, const char *name)
{
	return look_up(node, ((const struct member *)node)->fresh, name);
}

static struct value look_up_in_profile(const void *node, const char *name)
{
	return look_up(node, false, name);
}

static struct value look_up_anywhere(const void *context, const char *name)
{
	static const struct member blank;
	const struct cluster *cluster = context;
	struct value value = look_up(cluster ? cluster->self : &blank, false, name);

	if (value.kind != VALUE_LABEL || !cluster || some_node_has_label(cluster, name))
		return value;
	return (struct value){ .kind = VALUE_UNKNOWN_LABEL };
}

static int check(const char *expression, enum expression_use use, const struct cluster *cluster,
		 struct error *error)
{
	struct vocabulary vocabulary = { .look_up = look_up_anywhere, .context = cluster };
	double result;

	if (!*expression || !expression_evaluate(expression, use, vocabulary, &result, error))
		return 0;
	return error_prefix(error, -EINVAL, "in the %s '%.200s', ",
			    use == EXPRESSION_CONDITION ? "requirement" : "order", expression);
}

int requirement_check(const char *requirement, const struct cluster *cluster, struct error *error)
{
	return check(requirement, EXPRESSION_CONDITION, cluster, error);
}

int order_check(const char *order, const struct cluster *cluster, struct error *error)
{
	return check(order, EXPRESSION_QUANTITY, cluster, error);
}

/* Returns @if_empty for an empty expression, and NAN if the value depends on an unknown status. */
static double evaluate(const char *expression, enum expression_use use, double if_empty,
		       const struct member *node, bool by_status)
{
	struct vocabulary vocabulary = { .look_up = by_status ? look_up_now : look_up_in_profile,
					 .context = node };
	struct error why;
	double result;

	if (!*expression)
		return if_empty;
	return expression_evaluate(expression, use, vocabulary, &result, &why) ? 0 : result;
}

bool requirement_could_hold(const char *requirement, const struct member *node)
{
	return evaluate(requirement, EXPRESSION_CONDITION, 1, node, false) != 0;
}

enum requirement_result requirement_test(const char *requirement, const struct member *node)
{
	double truth = evaluate(requirement, EXPRESSION_CONDITION, 1, node, true);

	if (isnan(truth))
		return node->up && !node->fresh ? REQUIREMENT_UNKNOWN : REQUIREMENT_UNMET;
	return truth != 0 ? REQUIREMENT_MET : REQUIREMENT_UNMET;
}

double order_score(const char *order, const struct member *node)
{
	double score = evaluate(order, EXPRESSION_QUANTITY, 0, node, true);

	return isnan(score) ? INFINITY : score;
}
