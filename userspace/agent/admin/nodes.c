// SPDX-License-Identifier: GPL-2.0-or-later
/* Describing nodes, and taking them out of service. */
#include <math.h>

#include "agent/admin/admin.h"
#include "agent/common/node_expr.h"
#include "agent/origin/constraints.h"
#include "base/words.h"
#include "policy/prediction.h"

/* It is shorter than the time for which an RPC is repeated. */
#define HANDOVER_WAIT_NS (3 * NSEC_PER_SEC)

static json_t *json_decimal(u64 thousandths)
{
	if (thousandths % LOADSHARE_UNIT)
		return json_real((double)thousandths / LOADSHARE_UNIT);
	return json_integer((json_int_t)(thousandths / LOADSHARE_UNIT));
}

static json_t *describe_resources(struct resources resources)
{
	return json_pack("{sI sI sI}", "cpus", (json_int_t)resources.cpus, "memory",
			 (json_int_t)resources.memory, "gpus", (json_int_t)resources.gpus);
}

static json_t *describe_gpus(const struct gpu_kind *kind, const struct gpu_holder *holders)
{
	json_t *held = json_array();

	for (const struct gpu_holder *holder = holders; holder < holders + GPUS_MAX; holder++)
		if (*holder->user)
			json_array_append_new(held, json_pack("{sI so so}", "gpu",
							      (json_int_t)holder->gpu, "user",
							      json_text(holder->user), "job",
							      json_text(holder->job)));
	return json_pack("{so so so so}", "gpu_vendor",
			 json_text_or_null(gpu_vendor_name(kind->vendor)), "gpu_model",
			 json_text_or_null(kind->model), "gpu_memory",
			 kind->memory ? json_integer((json_int_t)kind->memory) : json_null(),
			 "gpu_holders", held);
}

/* Null for all users. */
static json_t *describe_users(const struct member *member)
{
	json_t *users = member_is_limited(member) ? json_array() : json_null();
	const char *list = member_users(member);
	char user[PATH_MAX];

	while (next_word(&list, user))
		json_array_append_new(users, json_text(user));
	return users;
}

static json_t *describe_member(const struct member *member)
{
	const struct node_profile *profile = &member->profile;
	const struct node_status *status = member->fresh ? &member->status :
							   &(struct node_status){};
	json_t *load = json_object(), *labels = json_array();
	json_t *node = describe_resources(profile->capacity);
	const char *list = profile->labels;
	const struct member *via = member_gateway(member);
	char label[PATH_MAX];

	for_each_descriptor(d)
		json_object_set_new(load, ls_descriptors[d].name,
				    status->load.measured & BIT(d) ?
					    json_decimal(status->load.value[d]) :
					    json_null());
	while (next_word(&list, label))
		json_array_append_new(labels, json_text(label));
	json_object_update_new(
		node, json_pack("{so ss ss ss sI so so so so so}", "name", json_text(member->name),
				"health",
				!member->up	  ? "down" :
				profile->draining ? "draining" :
						    "up",
				"state", ls_state_name(status->state), "role",
				role_name(profile->role), "running", (json_int_t)status->running,
				"spare", describe_resources(status->spare), "load", load, "labels",
				labels, "address", json_text_or_null(member->address),
				"drain_reason", json_text_or_null(profile->drain_reason)));
	json_object_update_new(node,
			       json_pack("{so sI sI}", "arch", json_text(profile->architecture),
					 "disk_rate", (json_int_t)status->traffic.disk_kib,
					 "packet_rate", (json_int_t)status->traffic.packets));
	json_object_update_new(node, describe_gpus(&profile->gpu, status->gpu_holders));
	json_object_set_new(node, "users", describe_users(member));
	json_object_set_new(node, "via", via ? json_text(via->name) : json_null());
	json_object_set_new(node, "lacks_memory", json_boolean(status->lacks_memory));
	return node;
}

/* With what this node has learned of it. */
static json_t *describe_node(const struct origin *origin, const struct member *member,
			     const char *caller)
{
	json_t *node = describe_member(member);
	char why[TEXT_SIZE];
	bool is_suspect = learning_describe_suspect(&origin->learning, member, why);

	json_object_update_new(
		node,
		json_pack("{sb sf so}", "serves_caller", member_serves(member, caller), "speed",
			  round(100 * placer_speed(&origin->placer, member->index)) / 100,
			  "suspect", is_suspect ? json_text(why) : json_null()));
	return node;
}

int handle_status(void *part, struct request *request)
{
	const struct local_node *local = part;
	const struct load_backend *backend = &local->load->backend;
	const struct ls_settings *settings = load_backend_settings(backend);
	json_t *status = describe_member(local->cluster->self);
	json_t *thresholds = json_object();
	char rule[LOADSHARE_TEXT_SIZE];

	for_each_descriptor(d)
		json_object_set_new(thresholds, ls_descriptors[d].name,
				    json_decimal(settings->value[LS_THRESHOLD(d)]));
	json_object_set_new(thresholds, "sum", json_decimal(settings->value[LS_THRESHOLD_SUM]));
	ls_setting_show(settings, LS_RULE, rule);
	json_object_update_new(
		status, json_pack("{ss sb ss? sI ss so ss}", "source",
				  local->load->meter.telemetry ? "bpf" : "proc", "module",
				  backend->in_module, "why_no_module",
				  backend->in_module ? NULL : backend->why_not, "reserved",
				  (json_int_t)load_backend_report(backend)->reserved, "rule", rule,
				  "thresholds", thresholds, "policy", local->config->policy));
	json_object_update_new(status,
			       json_pack("{sb sb so}", "cgroups", local->info->use_cgroups,
					 "journal", local->journal->database != NULL, "caller",
					 *request->user ? json_text(request->user) : json_null()));
	return answer_json_text(request, status);
}

struct scored {
	double score;
	const struct member *member;
};

static int compare_scores(const void *a, const void *b)
{
	const struct scored *first = a, *second = b;

	return ORDER(first->score, second->score) ?:
		       strverscmp(first->member->name, second->member->name);
}

int handle_nodes(void *part, struct request *request)
{
	const struct origin *origin = part;
	const struct cluster *cluster = origin->cluster;
	const Wire__Constraints *asked = request->query->constraints;
	char *order = asked && *asked->order ? asked->order : origin->config->order;
	struct scored *chosen;
	size_t count = 0;
	json_t *nodes;
	int err = asked ? constraints_validate(asked, cluster, &request->error) : 0;

	if (err)
		return err;
	chosen = must(calloc(cluster->member_count, sizeof(*chosen)));
	for (unsigned int i = 0; i < cluster->member_count; i++) {
		const struct member *member = cluster->members[i];

		if (member_is_listed(member) &&
		    (!asked || requirement_test(asked->requirement, member) == REQUIREMENT_MET))
			chosen[count++] = (struct scored){ .score = order_score(order, member),
							   .member = member };
	}
	qsort(chosen, count, sizeof(*chosen), compare_scores);
	nodes = json_array();
	for (size_t i = 0; i < count; i++)
		json_array_append_new(nodes,
				      describe_node(origin, chosen[i].member, request->user));
	free(chosen);
	return answer_json_text(request, nodes);
}

int handle_candidates(void *part, struct request *request)
{
	struct origin *origin = part;
	struct constraints constraints;
	struct member **members;
	Wire__Constraints asked;
	unsigned int count;
	json_t *nodes;
	int err = constraints_validate(request->query->constraints, origin->cluster,
				       &request->error);

	if (err)
		return err;
	/* The node's own policy could be "local", which would rule out every other node. */
	asked = *request->query->constraints;
	asked.policy = (char *)policy_automaton.name;
	constraints_init(&constraints, &asked, origin->cluster, origin->config);
	constraints.user = request->user;
	members = cluster_list(origin->cluster, &count);
	nodes = json_array();
	for (unsigned int i = 0; i < count; i++)
		if (members[i]->fresh && profile_takes_jobs(&members[i]->profile) &&
		    constraints_allow(&constraints, members[i]))
			json_array_append_new(nodes,
					      describe_node(origin, members[i], request->user));
	free(members);
	constraints_exit(&constraints);
	return answer_json_text(request, nodes);
}

int handle_drain(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;
	const struct job_tables *jobs = part;
	struct local_node *local = jobs->exec->local;
	int err = local_node_drain(local, args->value, &request->error);

	/* The request comes again, so a short queue has another origin by the time of the answer.
	 */
	if (!err && handovers_hurry(&jobs->workflow->handovers) &&
	    clock_ns() - local->drained_ns < HANDOVER_WAIT_NS)
		return -EINPROGRESS;
	return err;
}

int handle_undrain(void *part, struct request *request)
{
	return local_node_drain(part, NULL, &request->error);
}

int handle_forget(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;
	struct member *node = cluster_find(part, args->key);

	if (!node)
		return error_set(&request->error, ENOENT,
				 "there is no such node; 'lsctl nodes' lists them");
	if (node->up)
		return error_set(&request->error, EBUSY, "it is up; stop its agent first");
	member_forget(node);
	return 0;
}
