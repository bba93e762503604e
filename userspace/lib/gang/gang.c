// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A gang's client coordinates its two-phase co-allocation. It gathers bids, asks the chosen nodes
 * to hold resources, and commits only if all of them do. It never waits while it holds any.
 */
#include "lib/gang/gang.h"

#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "base/words.h"
#include "kmod/uapi/loadshare.h"
#include "lib/client/job.h"
#include "lib/client/parent.h"
#include "lib/gang/node_select.h"

#define DEFAULT_PRIORITY 5

struct loadshare_gang {
	struct loadshare *handle;
	/* Holds the options that a gang has in common with a job. */
	struct loadshare_job *job;
	u32 ranks, share;
	/* For a queued job's gang: NODE:RANKS,..., or NULL. */
	char *hosts;
	Wire__GangSpec spec;
	char id[32], summary[SUMMARY_SIZE];

	struct bidder *bidders;
	size_t bidder_count;
	Wire__GangPart parts[GANG_NODES_MAX], *pointers[GANG_NODES_MAX];
	Wire__Rival rivals[LOADSHARE_RIVALS_MAX], *rival_pointers[LOADSHARE_RIVALS_MAX];
	/* From the last round of answers: the worst error and its text, and how many rivals. */
	int err;
	char refusal[TEXT_SIZE];
	size_t heard_count;
	/* When all the nodes last confirmed the gang, and the shortest of their leases. */
	u64 confirmed_ns, lease_ns;
};

struct loadshare_gang *loadshare_gang_new(struct loadshare *handle)
{
	struct loadshare_gang *gang = calloc(1, sizeof(*gang));

	if (gang)
		gang->job = loadshare_job_new(handle);
	if (!gang || !gang->job) {
		free(gang);
		return NULL;
	}
	gang->handle = handle;
	gang->spec = (Wire__GangSpec)WIRE(gang_spec, .summary = gang->summary,
					  .resources = &gang->job->resources,
					  .priority = DEFAULT_PRIORITY, .parts = gang->pointers,
					  .rivals = gang->rival_pointers);
	return gang;
}

static void drop_bids(struct loadshare_gang *gang)
{
	while (gang->bidder_count)
		wire__bid__free_unpacked(gang->bidders[--gang->bidder_count].bid, NULL);
	gang->spec.n_parts = gang->spec.n_rivals = 0;
}

void loadshare_gang_free(struct loadshare_gang *gang)
{
	if (!gang)
		return;
	drop_bids(gang);
	free(gang->hosts);
	free(gang->bidders);
	loadshare_job_free(gang->job);
	free(gang);
}

/* The job that we are in has had these nodes set aside for it. */
static int set_hosts(struct loadshare_gang *gang, const char *hosts)
{
	char *names = strdup(hosts), *end = names, host[PATH_MAX];
	int err = names ? replace_text(gang->handle, &gang->hosts, hosts) :
			  out_of_memory(gang->handle);
	Wire__Parent job;

	while (!err && next_word(&hosts, host))
		end += sprintf(end, "%s%.*s", end == names ? "" : ",", (int)strcspn(host, ":"),
			       host);
	parent_from_environment(&job);
	gang->spec.job = job.job;
	err = err ?: loadshare_job_set(gang->job, "on", names);
	free(names);
	return err;
}

int loadshare_gang_set(struct loadshare_gang *gang, const char *option, const char *value)
{
	struct error *error = &gang->handle->error;
	int err;

	if (has_word("on any-dir cpus mem time", option))
		return loadshare_job_set(gang->job, option, value);
	if (!strcmp(option, "exclusive")) {
		gang->spec.exclusive = true;
		return 0;
	}
	value = value ?: "";
	if (!strcmp(option, "queued-on"))
		return set_hosts(gang, value);
	if (!strcmp(option, "ranks"))
		err = parse_number(value, 1, GANG_RANKS_MAX, &gang->ranks, error);
	else if (!strcmp(option, "share"))
		err = parse_number(value, 1, LOADSHARE_SHARE_MAX, &gang->share, error);
	else if (!strcmp(option, "priority"))
		err = parse_number(value, 1, LOADSHARE_PRIORITY_MAX, &gang->spec.priority, error);
	else
		err = error_set(error, EINVAL, "there is no such gang option");
	return err ? error_prefix(error, err, "--%s %s: ", option, value) : 0;
}

/* The request has been sent by now, so its answers may overwrite the rivals in the spec. */
static void note_rival(struct loadshare_gang *gang, const Wire__Rival *rival)
{
	for (size_t i = 0; i < gang->heard_count; i++)
		if (gang->rivals[i].gang == rival->gang)
			return;
	if (gang->heard_count < ARRAY_SIZE(gang->rivals))
		gang->rivals[gang->heard_count++] = (Wire__Rival)WIRE(rival, .gang = rival->gang,
								      .priority = rival->priority);
}

/* Keeps the first permanent refusal, or else the last temporary one (-EAGAIN). */
static int note_refusal(void *context, const Wire__Answer *answer)
{
	struct loadshare_gang *gang = context;
	int err = answer_error(gang->handle, answer);

	for (size_t i = 0; i < answer->n_rivals; i++)
		note_rival(gang, answer->rivals[i]);
	if (answer->lease_ms)
		gang->lease_ns = min(gang->lease_ns, answer->lease_ms * NSEC_PER_MSEC);
	if (!err || (gang->err && gang->err != -EAGAIN))
		return 0;
	gang->err = err;
	if (!*answer->node || err == -EHOSTDOWN)
		copy_text(gang->refusal, answer->text);
	else
		format_into(gang->refusal,
			    err == -EAGAIN ? "waiting for %s: %s" : "%s refuses the gang: %s",
			    answer->node, answer->text);
	return 0;
}

/* Makes the bid offer just the ranks that the node has set aside, whatever it has left. */
static void fit_bid_to_parts(const struct loadshare_gang *gang, struct bidder *bidder)
{
	size_t length = strlen(bidder->node);
	const char *hosts = gang->hosts ?: "";
	char host[PATH_MAX];

	while (next_word(&hosts, host)) {
		if (strncmp(host, bidder->node, length) != 0 || host[length] != ':')
			continue;
		bidder->bid->user_cpus_max = strtoul(host + length + 1, NULL, 10) *
					     (gang->job->resources.cpus ?: 1);
		bidder->bid->user_cpus = 0;
		bidder->bid->spare_memory = bidder->bid->memory;
	}
}

static int take_bid(void *context, const Wire__Answer *answer)
{
	struct loadshare_gang *gang = context;
	struct bidder *grown;

	if (answer->error || !answer->bid)
		return note_refusal(gang, answer);
	grown = reallocarray(gang->bidders, gang->bidder_count + 1, sizeof(*grown));
	if (!grown)
		return out_of_memory(gang->handle);
	gang->bidders = grown;
	grown[gang->bidder_count] = (struct bidder){ .bid = wire_copy(&answer->bid->base) };
	copy_text(grown[gang->bidder_count].node, answer->node);
	if (!grown[gang->bidder_count].bid)
		return out_of_memory(gang->handle);
	fit_bid_to_parts(gang, &grown[gang->bidder_count++]);
	return 0;
}

static int refused(struct loadshare_gang *gang)
{
	return gang->err ? error_set(&gang->handle->error, -gang->err, "%s", gang->refusal) : 0;
}

static bool has_bid(const struct loadshare_gang *gang, const char *node)
{
	for (size_t i = 0; i < gang->bidder_count; i++)
		if (!strcmp(gang->bidders[i].node, node))
			return true;
	return false;
}

static int gather_bids(struct loadshare_gang *gang)
{
	const char *names = gang->job->constraints.node;
	char node[PATH_MAX];
	int err = loadshare_job_set(gang->job, "no-bring", NULL) ?: job_set_directory(gang->job);
	Wire__Constraints constraints = gang->job->constraints;
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__GANG_BID, .spec = &gang->spec,
				 .constraints = &constraints, .everywhere = !names,
				 .node = names ? node : NULL);

	drop_bids(gang);
	gang->err = 0;
	constraints.node = NULL;
	constraints.any_directory |= !!names;
	if (!names)
		return err ?: session_ask(gang->handle, &query, NULL, take_bid, gang);
	/* One by one, which keeps the ranks in the order that the nodes were named. */
	while (!err && next_word(&names, node))
		if (!has_bid(gang, node))
			err = session_ask(gang->handle, &query, NULL, take_bid, gang) ?:
											refused(gang);
	return err;
}

/* Stores a @warning if a node gives less than the share that was asked for. */
static int choose_parts(struct loadshare_gang *gang, char warning[TEXT_SIZE])
{
	struct gang_request request = {
		.ranks = gang->ranks,
		.share = gang->share ?: LOADSHARE_SHARE_MAX,
		.cpus = gang->job->resources.cpus ?: 1,
		.memory = gang->job->resources.memory,
		.has_named_nodes = gang->job->constraints.node,
	};
	struct error *error = &gang->handle->error;
	struct node_selection selection;
	int err = node_select(&request, gang->bidders, gang->bidder_count, &selection, error);

	if (err == -E2BIG && gang->err && !gang->bidder_count)
		return refused(gang);
	if (err == -E2BIG && gang->err)
		return error_append(error, err, ", and %s", gang->refusal);
	if (err == -E2BIG && !request.has_named_nodes)
		return error_append(error, err,
				    "; nodes named with --on may have more ranks than CPUs");
	if (err)
		return err;
	for (size_t i = 0; i < selection.count; i++) {
		struct bidder *bidder = &gang->bidders[i];

		gang->parts[i] = (Wire__GangPart)WIRE(gang_part, .node = bidder->node,
						      .ranks = bidder->ranks,
						      .share = bidder->share);
		gang->pointers[i] = &gang->parts[i];
		if (bidder->bid->share < gang->share)
			snprintf(warning, TEXT_SIZE, "%s gives gangs a share of at most %u%%",
				 bidder->node, bidder->bid->share);
	}
	gang->spec.n_parts = selection.count;
	gang->spec.cycle_ms = selection.cycle_ms;
	return 0;
}

static int ask_its_nodes(struct loadshare_gang *gang, Wire__Query__Topic topic)
{
	Wire__Query query = WIRE(query, .topic = topic, .spec = &gang->spec);

	if (!gang->spec.n_parts)
		return error_set(&gang->handle->error, EINVAL, "the gang has no nodes");
	gang->err = 0;
	gang->heard_count = 0;
	return session_ask(gang->handle, &query, NULL, note_refusal, gang) ?: refused(gang);
}

static int commit(struct loadshare_gang *gang)
{
	u64 asked_ns = clock_ns();
	int err = ask_its_nodes(gang, WIRE__QUERY__TOPIC__GANG_COMMIT);

	gang->confirmed_ns = err ? gang->confirmed_ns : asked_ns;
	/* The next commit tells each node which gangs this one competes with on the others. */
	for (size_t i = 0; i < gang->heard_count; i++)
		gang->rival_pointers[i] = &gang->rivals[i];
	gang->spec.n_rivals = gang->heard_count;
	return err;
}

int loadshare_gang_allocate(struct loadshare_gang *gang, char *const argv[])
{
	struct error *error = &gang->handle->error;
	char outcome[TEXT_SIZE] = "";
	int err;

	if (gang->spec.n_parts)
		return error_set(error, EINVAL, "the gang has its nodes already");
	if (!gang->ranks)
		return error_set(error, EINVAL, "say how many ranks the gang has with --ranks");
	if (gang->share && gang->spec.exclusive)
		return error_set(error, EINVAL,
				 "--exclusive takes all that its nodes allow; leave out --share");
	summarize_command(argv, gang->summary);
	/* A new id, so that a hold from an earlier try cannot be mistaken for one from this try. */
	arc4random_buf(&gang->spec.gang, sizeof(gang->spec.gang));
	gang->spec.gang &= ~GANG_BY_NAME;
	gang->lease_ns = ~0ULL;
	format_into(gang->id, HEX_ID_FORMAT, (u64)gang->spec.gang);
	err = gather_bids(gang) ?: choose_parts(gang, outcome);
	if (err)
		return err;
	err = ask_its_nodes(gang, WIRE__QUERY__TOPIC__GANG_HOLD) ?: commit(gang);
	if (err) {
		copy_text(outcome, error->text);
		loadshare_gang_end(gang);
	}
	copy_text(error->text, outcome);
	return err;
}

int gang_check_job(struct loadshare_job *job)
{
	struct loadshare_gang *gang = loadshare_gang_new(job->handle);
	const Wire__Parallel *asked = &job->parallel;
	char warning[TEXT_SIZE];
	int err;

	if (!gang)
		return out_of_memory(job->handle);
	gang->ranks = asked->ranks;
	gang->spec.exclusive = asked->exclusive;
	gang->job->resources.cpus = asked->cpus;
	gang->job->resources.memory = asked->memory;
	gang->job->constraints.any_directory = job->constraints.any_directory;
	err = replace_text(job->handle, &gang->job->constraints.node, asked->nodes);
	err = err ?: replace_text(job->handle, &gang->job->chosen_directory, job->chosen_directory);
	err = err ?: gather_bids(gang);
	err = err ?: choose_parts(gang, warning);
	loadshare_gang_free(gang);
	return err == -EAGAIN ? 0 : err;
}

const char *loadshare_gang_id(const struct loadshare_gang *gang)
{
	return gang->id;
}

const char *loadshare_gang_node(const struct loadshare_gang *gang, unsigned int rank)
{
	for (size_t i = 0; i < gang->spec.n_parts; rank -= gang->parts[i++].ranks)
		if (rank < gang->parts[i].ranks)
			return gang->parts[i].node;
	return NULL;
}

struct loadshare_job *loadshare_gang_job_new(struct loadshare_gang *gang, unsigned int rank)
{
	const char *node = loadshare_gang_node(gang, rank);
	struct loadshare_job *job = node ? loadshare_job_new(gang->handle) : NULL;

	if (!job || loadshare_job_set(job, "on", node)) {
		loadshare_job_free(job);
		return NULL;
	}
	job->resources.gang = gang->spec.gang;
	job->resources.time_ms = gang->job->resources.time_ms;
	job->constraints.any_directory = gang->job->constraints.any_directory ||
					 gang->job->constraints.node;
	return job;
}

int loadshare_gang_renew(struct loadshare_gang *gang)
{
	int err = commit(gang);

	if (err == -ECANCELED || !gang->spec.n_parts)
		return err;
	return clock_ns() - gang->confirmed_ns < gang->lease_ns ? 0 : err;
}

int loadshare_gang_end(struct loadshare_gang *gang)
{
	int err = ask_its_nodes(gang, WIRE__QUERY__TOPIC__GANG_END);

	drop_bids(gang);
	return err;
}

static int take_id(void *context, const Wire__Answer *answer)
{
	struct loadshare_gang *gang = context;

	copy_text(gang->id, answer->error ? "" : answer->text);
	return answer_error(gang->handle, answer);
}

int loadshare_gang_join(struct loadshare_gang *gang, const char *name)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__GANG_JOIN,
				 .spec = &gang->spec);
	Wire__GangJoinArgs args = WIRE(gang_join_args, .share = gang->share);

	if (!*name || strlen(name) >= GANG_NAME_SIZE)
		return error_set(&gang->handle->error, EINVAL,
				 "a gang's name has from 1 to %d bytes", GANG_NAME_SIZE - 1);
	copy_text(gang->summary, name);
	return session_ask(gang->handle, &query, &args, take_id, gang);
}
