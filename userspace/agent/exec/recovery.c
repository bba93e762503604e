// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What an execution node does after a restart, its own or an origin's. It finds its jobs in the
 * journal, adopts their supervisors, and tells origins what became of jobs that have left memory.
 */
#include "agent/common/demand.h"
#include "agent/exec/loan.h"
#include "agent/exec/start.h"
#include "job/spec.h"

/* Sets aside the resources of a job that is running already. */
static void restore(struct exec_job *job, const char *gpu_names)
{
	struct demand demand = demand_from_spec(job->key.user, job->spec, 0, NULL);
	struct resources *resources = &demand.resources;
	struct local_node *local = job->exec->local;
	u64 mask = gpu_pool_mask(&local->gpus, gpu_names);

	resources->gpus = __builtin_popcountll(mask);
	resources->cpus = job->resources->cpus = min(resources->cpus, local->ledger.capacity.cpus);
	resources->memory = min(resources->memory, local->ledger.capacity.memory);
	loan_take_claim(job, &demand, mask);
	job->adopted = true;
	/* The last agent may have known of some. */
	job->has_orphans = !resources_is_empty(*resources);
	local_node_publish(local);
	exec_job_transition(job, EXEC_RUNNING);
}

static bool recover_entry(void *context, const struct journal_entry *entry)
{
	Wire__Record record = entry->record;
	struct exec *exec = context;
	struct exec_job *job;
	Wire__Grant *grant;

	if (record.from_origin || exec_job_find(exec, record.job, record.user))
		return true;
	grant = journal_request(exec->local->journal, entry->serial, &wire__grant__descriptor) ?:
			must(wire_copy(&(Wire__Grant)WIRE(grant).base));
	job = exec_job_new(exec, cluster_find_or_add(exec->local->cluster, record.origin),
			   job_key(record.job, record.user), record.attempt,
			   must(spec_from_record(&record, grant->resources)));
	job->start =
		must(wire_copy(&(Wire__Start)WIRE(start, .record = &record, .grant = grant).base));
	job->serial = entry->serial;
	restore(job, grant->gpu_names);
	exec_job_start_lease(job);
	wire__grant__free_unpacked(grant, NULL);
	return true;
}

int exec_recover(struct exec *exec, struct error *error)
{
	return journal_each(exec->local->journal, &(struct journal_filter){}, recover_entry, exec,
			    error);
}

/*
 * An attached job is not in the journal, so @start is only its user's word. The job gets nothing
 * set aside that the user could not have had by asking.
 */
static struct exec_job *adopt_attached(struct exec *exec, const char *user, Wire__Start *start)
{
	struct member *origin = cluster_find(exec->local->cluster, start->record->origin);
	Wire__Resources resources = WIRE(resources),
			*claimed = start->grant->resources ?: &resources;
	struct demand demand = demand_from_wire(user, claimed, 0, NULL);
	bool in_gang = gang_alloc_find(exec->gangs, claimed->gang, user);
	bool is_inner = in_gang || (start->record->spec && start->record->spec->step_of);
	struct ledger *ledger = &exec->local->ledger;
	struct exec_job *job;

	resources = *claimed;
	resources.gang = in_gang ? resources.gang : 0;
	if (is_inner || !ledger_admits(ledger, &demand, LEDGER_NO_ORIGIN, clock_ns()))
		resources.cpus = resources.memory = 0;
	if (!origin || !ledger_allows(ledger, user, is_inner ? 0 : 1))
		return NULL;
	job = exec_job_new(exec, origin, job_key(start->record->job, user), start->record->attempt,
			   must(spec_from_record(start->record, &resources)));
	restore(job, "");
	start->command.len = 0;
	exec_job_set_start(job, start);
	return job;
}

int handle_adopt(void *part, struct request *request)
{
	Wire__Start *start = ((Wire__Notice *)request->args)->start;
	const Wire__Record *record = start && start->grant ? start->record : NULL;
	struct exec *exec = part;
	const struct local_node *local = exec->local;
	struct exec_job *job = record ? exec_job_find(exec, record->job, request->user) : NULL;
	bool is_late = clock_ns() - local->since_ns > local->config->lease_s * NSEC_PER_SEC;
	struct link *link;

	if (record && !job && !record->detached && !is_late)
		job = adopt_attached(exec, request->user, start);
	/* With no journal we cannot tell whether a detached job is wanted, so it is left to run. */
	else if (record && !job && (!record->detached || local->journal->database))
		link_tell(request->client->link, .notice = NOTICE(CANCEL));

	link = client_take_link(request->client);
	if (job && job->adopted && !job->supervisor && job->attempt == record->attempt) {
		exec_job_attach_supervisor(job, link);
		exec_job_signal_supervisor(job);
	} else {
		link_free(link);
	}
	return -EINPROGRESS;
}

struct inquiry {
	const Wire__JobMsg *msg;
	struct member *from;
	bool answered;
};

static bool answer_from_entry(void *context, const struct journal_entry *entry)
{
	struct inquiry *inquiry = context;
	Wire__Record record = entry->record;

	inquiry->answered = !record.from_origin && record.attempt == inquiry->msg->attempt;
	if (inquiry->answered)
		job_msg_reply(inquiry->msg, inquiry->from, .report = &record);
	return !inquiry->answered;
}

void exec_answer_inquiry(struct exec *exec, struct member *from, const Wire__JobMsg *msg)
{
	struct journal_filter filter = { .job = msg->job, .user = msg->user, .ended_too = true };
	Wire__Record report = WIRE(record, .state = JOB_UNSTARTED, .status = -1);
	struct inquiry inquiry = { .msg = msg, .from = from };
	struct journal *journal = exec->local->journal;
	struct error error;

	if (journal_each(journal, &filter, answer_from_entry, &inquiry, &error) || inquiry.answered)
		return;
	if (msg->inquiry->journal != journal->id ||
	    msg->inquiry->serial <= journal->pruned_serial) {
		report.state = JOB_LOST;
		report.note = "its node no longer has a record of it";
	}
	job_msg_reply(msg, from, .report = &report);
}
