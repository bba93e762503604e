// SPDX-License-Identifier: GPL-2.0-or-later
/* Whether this node takes a job. The ledger says if there is room, and the load if it is free. */
#include "agent/common/demand.h"
#include "agent/common/limits.h"
#include "agent/exec/loan.h"
#include "agent/exec/start.h"
#include "agent/exec/step.h"
#include "job/spec.h"

static struct exec_job *find_part(const struct exec *exec, const char *user, u64 parallel_job)
{
	for (struct exec_job *job = exec->jobs; job; job = job->hh.next)
		if (job->state == EXEC_ADMITTED && job->spec->part_of == parallel_job &&
		    !strcmp(job->key.user, user))
			return job;
	return NULL;
}

/* The parallel job whose part an offered job is to replace, or zero. */
static u64 replaces_part_of(const Wire__JobMsg *msg, const Wire__JobSpec *spec)
{
	return spec->parallel && spec->is_gangless ? msg->job : spec->takes_part_of;
}

/* Frees the part's resources, and writes them in @spec. */
static void replace_part(struct exec *exec, const Wire__JobMsg *msg, Wire__JobSpec *spec)
{
	struct exec_job *part = find_part(exec, msg->user, replaces_part_of(msg, spec));
	Wire__Resources *resources = spec->constraints->resources;

	resources->cpus = part->resources->cpus;
	resources->gpus = part->resources->gpus;
	resources->memory = part->resources->memory;
	resources->time_ms = part->resources->time_ms;
	exec_job_finish(part);
}

/* For a job that runs inside a gang or another job. */
static int check_inner_job(const struct exec *exec, const char *user, const Wire__JobSpec *spec,
			   struct error *why)
{
	const Wire__Resources *resources = spec->constraints->resources;
	const struct gang_alloc *gang = gang_alloc_find(exec->gangs, resources->gang, user);

	if (spec->detached || spec->part_of || spec->parallel || spec->takes_part_of ||
	    (spec->step_of && resources->gang) ||
	    !resources_is_empty(resources_from_wire(resources)))
		return error_set(
			why, EINVAL,
			"a job in %s is attached, and has no CPUs, GPUs or memory of its own",
			spec->step_of ? "another job" : "a gang");
	if (spec->step_of)
		return step_check(exec, spec, user, why);
	if (!gang || !gang->is_committed || gang_alloc_is_by_name(gang))
		return error_set(why, ENOENT,
				 "the gang " HEX_ID_FORMAT " has ended, or is not there",
				 (u64)resources->gang);
	return 0;
}

/* Finds what rules the job out here, whatever the load is. */
static int check_job(const struct exec *exec, const char *user, Wire__JobSpec *spec,
		     struct error *why)
{
	struct limits limits;

	if (exec->local->config->role == ROLE_CLIENT)
		return error_set(why, EPERM, "it is a client and takes no jobs");
	if (strlen(user) >= USER_NAME_SIZE)
		return error_set(why, EINVAL, "the user's name is too long");
	/* Only an array's tasks are offered. A parallel job's resources are counted in its parts.
	 */
	if (spec->array || (spec_makes_gang(spec) &&
			    !resources_is_empty(resources_from_wire(spec->constraints->resources))))
		return error_set(why, EINVAL, "the offer is garbled");
	if (spec->step_of || spec->constraints->resources->gang)
		return check_inner_job(exec, user, spec, why);
	if (spec->takes_part_of && !find_part(exec, user, spec->takes_part_of))
		return error_set(
			why, ENOENT, "nothing is set aside there for the job %s",
			job_id_format(spec->takes_part_of, task_array(spec->takes_part_of)).text);
	if (spec->part_of)
		return spec->is_gangless ? 0 : gangs_check_node(exec->gangs, why);
	/* An origin of release 0.1.0 knows no limits. */
	if (!*spec->name) {
		limits = limits_in_force(exec->local->cluster);
		if (limits_apply(&limits, spec, why))
			return -E2BIG;
	}
	if (spec->detached || spec->constraints->resources->gpus)
		return journal_check_room(exec->local->journal, why);
	return 0;
}

static struct demand demand_of(const Wire__JobMsg *msg, const Wire__JobSpec *spec)
{
	return demand_from_spec(msg->user, spec, msg->offer->submitted_ms, msg->offer->queued);
}

static bool has_room(struct exec *exec, struct member *from, const Wire__JobMsg *msg,
		     const Wire__JobSpec *spec)
{
	const Wire__Resources *resources = spec->constraints->resources;
	struct demand demand = demand_of(msg, spec);
	struct exec_job *job = exec_job_find(exec, msg->job, msg->user);

	/* An earlier attempt must have gone, unless it is only an offer whose reply was lost. */
	if (job && job->state != EXEC_ADMITTED)
		return false;
	if (job)
		exec_job_finish(job);
	if (exec_is_backing_off(exec, msg->user))
		return false;
	if (resources->gang || spec->step_of)
		return ledger_allows(&exec->local->ledger, msg->user, 0);
	/* Its parts have been counted. */
	if (replaces_part_of(msg, spec))
		return find_part(exec, msg->user, replaces_part_of(msg, spec));
	if (spec->parallel)
		return !exec->local->cluster->self->profile.draining &&
		       ledger_allows(&exec->local->ledger, msg->user, 0);
	return !gangs_why_closed(exec->gangs, true) &&
	       local_node_has_room(exec->local, &demand, from);
}

/* Returns the job, which has taken over @spec; or NULL if the node is too busy. */
static struct exec_job *admit(struct exec *exec, struct member *from, const Wire__JobMsg *msg,
			      Wire__JobSpec *spec, Wire__OfferReply *reply)
{
	bool force = msg->offer->force || replaces_part_of(msg, spec);
	struct local_node *local = exec->local;
	const struct exec_job *parent = step_parent(exec, spec, msg->user);
	struct ls_admission admission;
	struct demand demand;
	struct exec_job *job;

	if (replaces_part_of(msg, spec))
		replace_part(exec, msg, spec);
	demand = demand_of(msg, spec);
	if (!force && local_node_free_memory(local) < 0)
		return NULL;
	admission = load_admit(local->load, max(demand.resources.cpus, 1U), force);
	reply->underloaded = admission.grade == LOADSHARE_UNDERLOADED;
	if (!admission.token)
		return NULL;
	job = exec_job_new(exec, from, job_key(msg->job, msg->user), msg->attempt, spec);
	job->resources->guest |= local->config->role == ROLE_WORKSTATION ||
				 (parent && parent->resources->guest);
	job->token = admission.token;
	loan_take_claim(job, &demand, 0);
	if (spec_makes_gang(spec))
		claim_charge(&job->claim, 0, clock_ns());
	exec_job_transition(job, EXEC_ADMITTED);
	if (!spec->part_of)
		exec_job_fork_early(job);
	local_node_publish(local);
	return job;
}

static void renew_part(struct exec *exec, struct member *from, const Wire__JobMsg *msg)
{
	struct exec_job *job = exec_job_find(exec, msg->job, msg->user);
	Wire__OfferReply reply = WIRE(offer_reply, .kind = WIRE__OFFER_REPLY__KIND__FULL);

	if (job && job->state == EXEC_ADMITTED && job->spec->part_of &&
	    job->attempt == msg->attempt) {
		if (!exec->local->cluster->self->profile.draining &&
		    !ledger_has_older_part(&exec->local->ledger, &job->claim.demand, clock_ns())) {
			watch_after(&job->timer, START_TIMEOUT_NS);
			return;
		}
		exec_job_finish(job);
	}
	job_msg_reply(msg, from, .offer_reply = &reply);
}

bool exec_release_parts(void *context, const char *user, u64 parallel_job)
{
	struct exec_job *part;
	bool has_any = false;

	while (parallel_job && (part = find_part(context, user, parallel_job))) {
		has_any = true;
		exec_job_finish(part);
	}
	return has_any;
}

static void answer_new_offer(struct exec *exec, struct member *from, const Wire__JobMsg *msg)
{
	const struct journal *journal = exec->local->journal;
	Wire__JobSpec *spec = must(spec_from_offer(msg->offer));
	Wire__JournalPosition position = WIRE(journal_position, .journal = journal->id,
					      .serial = journal->next_serial);
	Wire__OfferReply reply = WIRE(offer_reply, .position = spec->detached ? &position : NULL);
	struct error why;
	int err = msg->job ? check_job(exec, msg->user, spec, &why) :
			     error_set(&why, EINVAL, "the offer has no id");

	/* A detached job has been acknowledged, so it waits for a full disk to be cleared. */
	if (err && (err != -ENOSPC || !spec->detached)) {
		reply.kind = WIRE__OFFER_REPLY__KIND__NEVER;
		reply.why = why.text;
		exec->counters.unfit++;
	} else if (err || !has_room(exec, from, msg, spec)) {
		reply.kind = WIRE__OFFER_REPLY__KIND__FULL;
		reply.epoch = exec->local->ledger.epoch;
		local_node_note_full(exec->local);
		exec->counters.full++;
	} else if (!admit(exec, from, msg, spec, &reply)) {
		reply.kind = WIRE__OFFER_REPLY__KIND__BUSY;
		exec->counters.busy++;
	} else {
		reply.kind = WIRE__OFFER_REPLY__KIND__ADMITTED;
		exec->counters.admitted += reply.underloaded;
		exec->counters.forced += !reply.underloaded;
		spec = NULL;
	}
	job_msg_reply(msg, from, .offer_reply = &reply);
	wire__job_spec__free_unpacked(spec, NULL);
}

void exec_answer_offer(struct exec *exec, struct member *from, const Wire__JobMsg *msg)
{
	if (msg->offer->renews)
		renew_part(exec, from, msg);
	else
		answer_new_offer(exec, from, msg);
}
