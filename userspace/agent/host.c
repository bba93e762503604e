// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/host.h"

#include "base/program.h"
#include "job/launcher.h"

/* How long an admitted job may take to be started. */
#define OFFER_LIFE_NS (10 * NSEC_PER_SEC)
/* How long after the agent starts an unknown job may yet turn out to have a supervisor. */
#define ADOPTION_NS (5 * NSEC_PER_SEC)
#define CANCEL_PATIENCE_NS (10 * NSEC_PER_SEC)
#define ORIGIN_POLL_NS (200 * NSEC_PER_MSEC)

struct hosted {
	u64 id;
	struct host *host;
	/* By name, since an adopted job can be here before its origin is a member. */
	char origin[NODE_NAME_SIZE];
	char user[USER_NAME_SIZE];
	u64 token;
	enum {
		ADMITTED,
		LAUNCHED,
		RUNNING,
		FINISHED
	} stage;
	struct link *supervisor;
	bool adopted, cancelled;
	struct watch lease;
	UT_hash_handle hh;
};

static void tell(struct member *origin, u64 job, Wire__Notice__Kind kind, const char *text)
{
	Wire__Notice notice = WIRE(notice, .kind = kind, .job = job, .text = (char *)text);

	if (origin)
		cluster_tell(origin, .notice = &notice);
}

static struct member *origin_of(const struct hosted *job)
{
	return cluster_find(job->host->cluster, job->origin);
}

static void job_free(struct hosted *job)
{
	if (job->stage == RUNNING)
		load_job_ended(job->host->load, job->token);
	else if (job->stage != FINISHED)
		load_withdraw(job->host->load, job->token);
	HASH_DEL(job->host->jobs, job);
	watch_stop(&job->lease);
	link_free(job->supervisor);
	free(job);
}

static void decline(struct hosted *job, const char *why)
{
	tell(origin_of(job), job->id, WIRE__NOTICE__KIND__DECLINED, why);
	job_free(job);
}

/* A job with a supervisor stays until that has gone, or has had its time to. */
static void cancel(struct hosted *job)
{
	Wire__Notice notice = WIRE(notice, .kind = WIRE__NOTICE__KIND__CANCEL);

	if (!job->supervisor) {
		job_free(job);
	} else if (!job->cancelled) {
		job->cancelled = true;
		link_tell(job->supervisor, .notice = &notice);
		watch_after(&job->lease, CANCEL_PATIENCE_NS);
	}
}

static void renew_lease(void *context)
{
	struct hosted *job = context;
	struct member *origin = origin_of(job);
	u64 silence_ns = origin ? member_silence_ns(origin) : clock_ns() - job->host->since_ns;
	u64 term_ns = JOB_LEASE_NS - JOB_LEASE_MARGIN_NS;
	Wire__Notice notice = WIRE(notice, .kind = WIRE__NOTICE__KIND__LEASE,
				   .lease_ms = (term_ns - silence_ns) / NSEC_PER_MSEC);

	if (!job->supervisor || job->cancelled) {
		job_free(job);
		return;
	}
	watch_after(&job->lease, origin ? JOB_LEASE_RENEWAL_NS : ORIGIN_POLL_NS);
	if (silence_ns >= term_ns) {
		cancel(job);
	} else if (origin) {
		link_tell(job->supervisor, .notice = &notice);
		/* An origin cancels a job that it does not know, such as one that a user made up.
		 */
		if (job->adopted)
			cluster_tell(origin, .output = &(Wire__Relay)WIRE(relay, .job = job->id));
	}
}

static struct hosted *job_new(struct host *host, u64 id, const char *origin, u64 lease_ns)
{
	struct hosted *job = allocate(struct hosted);

	job->id = id;
	job->host = host;
	copy_text(job->origin, origin);
	HASH_ADD(hh, host->jobs, id, sizeof(id), job);
	watch_timer(&job->lease, host->cluster->loop, renew_lease, job);
	watch_after(&job->lease, lease_ns);
	return job;
}

static struct hosted *job_find(const struct host *host, u64 id)
{
	struct hosted *job;

	HASH_FIND(hh, host->jobs, &id, sizeof(id), job);
	return job;
}

/* The supervisor belongs to the job's user, who could say anything here, in any order. */
static void supervisor_spoke(void *context, Wire__Local *message)
{
	Wire__Notice__Kind kind = message->notice ? message->notice->kind :
						    WIRE__NOTICE__KIND__NONE;
	struct hosted *job = context;
	struct member *origin = origin_of(job);

	if (message->relay && origin) {
		Wire__Relay relay = wire_vet_relay(message->relay, job->id);

		cluster_tell(origin, .output = &relay);
	} else if (kind == WIRE__NOTICE__KIND__DECLINED && job->stage == LAUNCHED) {
		struct error why;

		copy_text(why.text, message->notice->text);
		decline(job, why.text);
	} else if (kind == WIRE__NOTICE__KIND__STARTED && job->stage == LAUNCHED) {
		job->stage = RUNNING;
		tell(origin, job->id, kind, NULL);
		load_job_started(job->host->load, job->token);
	} else if (kind == WIRE__NOTICE__KIND__FINISHED && job->stage == RUNNING) {
		job->stage = FINISHED;
		load_job_ended(job->host->load, job->token);
	}
}

static void supervisor_closed(void *context)
{
	struct hosted *job = context;

	if (job->stage == LAUNCHED) {
		decline(job,
			"its supervisor died before the start; is the directory on a hung mount?");
		return;
	}
	tell(origin_of(job), job->id, WIRE__NOTICE__KIND__GONE, NULL);
	job_free(job);
}

static const struct link_ops supervisor_ops = { supervisor_spoke, supervisor_closed };

static void take_offer(struct host *host, struct member *from, const Wire__Offer *offer)
{
	Wire__Verdict verdict = WIRE(verdict, .job = offer->job);
	struct hosted *job = job_find(host, offer->job);
	struct ls_admission admission = {};

	/* An offer that is made again replaces one whose verdict was lost. */
	if (job && job->stage != ADMITTED)
		return;
	if (job)
		job_free(job);

	if (host->load->status.takes_jobs && strlen(offer->user) < sizeof(job->user)) {
		admission = load_admit(host->load, offer->force);
		verdict.admitted = admission.token != 0;
		verdict.underloaded = admission.grade == LOADSHARE_UNDERLOADED;
	}
	if (verdict.admitted) {
		job = job_new(host, offer->job, from->name, OFFER_LIFE_NS);
		job->token = admission.token;
		copy_text(job->user, offer->user);
	}
	cluster_tell(from, .verdict = &verdict);
}

static void take_start(struct hosted *job, Wire__Start *start)
{
	struct error why;
	int fd;

	if (job->stage >= RUNNING)
		tell(origin_of(job), job->id, WIRE__NOTICE__KIND__STARTED, NULL);
	if (job->stage != ADMITTED)
		return;

	fd = launcher_spawn(job->host->launcher, job->user);
	if (fd < 0) {
		error_set(&why, -fd, "its launcher failed: %m");
		decline(job, why.text);
		return;
	}
	job->stage = LAUNCHED;
	job->supervisor = must(link_new(job->host->cluster->loop, fd, &supervisor_ops, job));
	link_tell(job->supervisor, .start = start);
	renew_lease(job);
}

static struct hosted *job_of(struct host *host, struct member *from, u64 id)
{
	struct hosted *job = job_find(host, id);

	return job && origin_of(job) == from ? job : NULL;
}

static void disown(struct host *host, struct member *from, u64 id)
{
	if (clock_ns() - host->since_ns >= ADOPTION_NS)
		tell(from, id, WIRE__NOTICE__KIND__GONE, NULL);
}

void host_receive(struct host *host, struct member *from, Wire__Peer *message)
{
	struct hosted *job;

	if (message->offer) {
		take_offer(host, from, message->offer);
	} else if (message->start) {
		job = job_of(host, from, message->start->job);
		if (job)
			take_start(job, message->start);
		else
			disown(host, from, message->start->job);
	} else if (message->input) {
		job = job_of(host, from, message->input->job);
		if (job && job->supervisor)
			link_tell(job->supervisor, .relay = message->input);
		else
			disown(host, from, message->input->job);
	} else if (message->notice && message->notice->kind == WIRE__NOTICE__KIND__CANCEL) {
		job = job_of(host, from, message->notice->job);
		if (job)
			cancel(job);
	}
}

/* Only the job's own user can know its id. */
void host_adopt(struct host *host, struct client *client, const Wire__Notice *notice)
{
	struct hosted *job;

	if (job_find(host, notice->job) || clock_ns() - host->since_ns > JOB_LEASE_NS) {
		link_free(client_take_link(client));
		return;
	}
	job = job_new(host, notice->job, notice->node, 0);
	job->adopted = true;
	job->stage = RUNNING;
	job->supervisor = client_take_link(client);
	link_hand_over(job->supervisor, &supervisor_ops, job);
	load_job_started(host->load, 0);
}

void host_init(struct host *host, struct cluster *cluster, struct load *load, int launcher)
{
	*host = (struct host){ cluster, load, launcher, .since_ns = clock_ns() };
}

void host_exit(struct host *host)
{
	struct hosted *job, *next;

	HASH_ITER(hh, host->jobs, job, next)
		job_free(job);
}
