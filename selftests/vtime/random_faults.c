// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * For each seed: random jobs and random faults for 40 s, and then quiet. world_finish() checks
 * that no job has vanished or started twice. This adds that only a fault can lose or repeat a job.
 *
 * VTIME_SEEDS=N tries N seeds, from VTIME_SEED on. VTIME_SEED alone tries that one.
 */
#include <kselftest.h>

#include "base/program.h"
#include "world/world.h"

#define DEFAULT_SEEDS 200
#define TRACED_FAILURES_MAX 3
#define OCCURRENCES_MIN 5
#define BUSY_NS SECONDS(40)
#define FAULTS_MAX 8
#define STATES_MAX 16
/* For the nodes to find each other again after a fault, and for what was held up to arrive. */
#define RECOVERY_NS SECONDS(10)
/* A supervisor follows SIGTERM with SIGKILL after 5 s. */
#define KILL_TIMEOUT_NS SECONDS(6)

enum fault_kind {
	STOP_AGENT,
	KILL_AGENT,
	KILL_AGENT_IN_CALLBACK,
	PAUSE_AGENT,
	PAUSE_CLIENTS,
	STOP_SUPERVISORS,
	KILL_SUPERVISORS,
	CUT_POWER,
	CUT_POWER_IN_CALLBACK,
	FAIL_FLUSHES,
	ISOLATE,
	CUT_OUTBOUND,
	CUT_INBOUND,
	CUT_ONE_PATH,
	LOSE_MESSAGES,
	DELAY_MESSAGES,
	FAULT_KINDS
};

static const char *const fault_names[FAULT_KINDS] = {
	[STOP_AGENT] = "stop agent",
	[KILL_AGENT] = "kill agent",
	[KILL_AGENT_IN_CALLBACK] = "kill agent in callback",
	[PAUSE_AGENT] = "pause agent",
	[PAUSE_CLIENTS] = "pause clients",
	[STOP_SUPERVISORS] = "stop supervisors",
	[KILL_SUPERVISORS] = "kill supervisors",
	[CUT_POWER] = "cut power",
	[CUT_POWER_IN_CALLBACK] = "cut power in callback",
	[FAIL_FLUSHES] = "fail flushes",
	[ISOLATE] = "isolate",
	[CUT_OUTBOUND] = "cut outbound",
	[CUT_INBOUND] = "cut inbound",
	[CUT_ONE_PATH] = "cut one path",
	[LOSE_MESSAGES] = "lose messages",
	[DELAY_MESSAGES] = "delay messages",
};

static struct fault {
	enum fault_kind kind;
	struct test_node *node;
	/* Whether a cut holds messages back, rather than losing them. */
	bool stalls;
	/* For one that strikes in a callback: after how many more effects. */
	unsigned int countdown;
	/* The beginning is NEVER until it has struck. */
	u64 begin_ns, span_ns;
} faults[FAULTS_MAX];
static unsigned int fault_count;

/* Over all seeds. */
static struct totals {
	unsigned int faults[FAULT_KINDS];
	/* By whether the job was detached, and by its last state. */
	unsigned int ended[2][STATES_MAX];
	unsigned int client_gave_up, refused, rerun, killed_before_start, untouched, had_gpus;
	unsigned int from_workstation, declined, lost_messages, forwarded;
	u64 last_digest;
} * totals;

static struct test_node *random_node(void)
{
	return &world.nodes[random_below(NODES)];
}

/* As often short as long. */
static u64 random_span(u64 short_ns, u64 long_ns)
{
	return 1 + random_below(random_chance(50) ? short_ns : long_ns);
}

static void set_paths(const struct fault *fault, struct network_path path)
{
	const struct test_node *node = fault->node;
	const struct test_node *next = &world.nodes[(node - world.nodes + 1) % NODES];

	for (const struct test_node *other = world.nodes; other < world.nodes + NODES; other++) {
		if (fault->kind == CUT_ONE_PATH && other != next)
			continue;
		if (fault->kind != CUT_INBOUND)
			*network_path(node, other) = path;
		if (fault->kind != CUT_OUTBOUND && fault->kind != CUT_ONE_PATH)
			*network_path(other, node) = path;
	}
}

static void end_fault(void *context)
{
	const struct fault *fault = context;

	trace("FAULT over: %s on %s", fault_names[fault->kind], fault->node->name);
	switch (fault->kind) {
	case STOP_AGENT:
	case KILL_AGENT:
	case KILL_AGENT_IN_CALLBACK:
	case CUT_POWER:
	case CUT_POWER_IN_CALLBACK:
		node_start_agent(fault->node);
		break;
	case FAIL_FLUSHES:
		fault->node->flushes_fail = false;
		break;
	case PAUSE_AGENT:
	case PAUSE_CLIENTS:
	case STOP_SUPERVISORS:
	case KILL_SUPERVISORS:
		break;
	default:
		set_paths(fault, (struct network_path){});
	}
}

static void inject(struct fault *fault)
{
	trace("FAULT: %s on %s, for %llu ms", fault_names[fault->kind], fault->node->name,
	      fault->span_ns / NSEC_PER_MSEC);
	fault->begin_ns = world.now_ns;
	totals->faults[fault->kind]++;
	call_after(fault->span_ns, end_fault, fault);
	switch (fault->kind) {
	case STOP_AGENT:
		node_stop_agent(fault->node);
		break;
	case KILL_AGENT:
	case KILL_AGENT_IN_CALLBACK:
		node_kill_agent(fault->node);
		break;
	case PAUSE_AGENT:
		node_pause_agent(fault->node, fault->span_ns);
		break;
	case PAUSE_CLIENTS:
		user_pause_clients(fault->node, fault->span_ns);
		break;
	case STOP_SUPERVISORS:
		node_stop_supervisors(fault->node);
		break;
	case KILL_SUPERVISORS:
		node_kill_supervisors(fault->node);
		break;
	case CUT_POWER:
	case CUT_POWER_IN_CALLBACK:
		node_cut_power(fault->node);
		break;
	case FAIL_FLUSHES:
		fault->node->flushes_fail = true;
		break;
	case LOSE_MESSAGES:
		set_paths(fault, (struct network_path){ .loss_percent = 10 + random_below(50) });
		break;
	case DELAY_MESSAGES:
		set_paths(fault,
			  (struct network_path){ .extra_delay_ns = random_below(SECONDS(1)) });
		break;
	default:
		set_paths(fault, (struct network_path){ .loss_percent = fault->stalls ? 0 : 100,
							.stalled = fault->stalls });
	}
}

static void count_down(void)
{
	for (struct fault *fault = faults; fault < faults + fault_count; fault++)
		if (fault->countdown && !--fault->countdown)
			inject(fault);
}

static void begin_fault(void *context)
{
	struct fault *fault = context;

	if (fault->kind == KILL_AGENT_IN_CALLBACK || fault->kind == CUT_POWER_IN_CALLBACK)
		fault->countdown = 1 + random_below(20);
	else
		inject(fault);
}

static void plan_fault(u64 delay_ns)
{
	struct fault *fault = &faults[fault_count++];

	fault->kind = random_below(FAULT_KINDS);
	fault->node = random_node();
	fault->stalls = random_chance(50);
	fault->begin_ns = NEVER;
	fault->span_ns = random_span(SECONDS(3), SECONDS(2 * world.lease_s));
	call_after(delay_ns, begin_fault, fault);
}

static void kill_job(void *context)
{
	user_kill(context);
}

static void submit_job(void *unused)
{
	struct test_job wanted = { .origin = random_node() }, *job;

	wanted.node = random_chance(40) ? random_node() : NULL;
	wanted.detached = random_chance(60);
	wanted.retries = wanted.detached && random_chance(75) ? 1 + random_below(2) : 0;
	wanted.cpus = random_below(NODE_CPUS);
	wanted.gpus = random_chance(25) ? 1 + random_below(NODE_GPUS) : 0;
	wanted.duration_ns = random_span(SECONDS(1), SECONDS(25));
	wanted.exit_code = random_chance(25) ? 1 + (int)random_below(100) : 0;
	wanted.ignores_sigterm = random_chance(30);
	job = user_submit(wanted);
	if (random_chance(20))
		call_after(random_span(MS(50), SECONDS(10)), kill_job, job);
	/* Otherwise few faults would come while a job is being placed. */
	if (fault_count && fault_count < FAULTS_MAX && random_chance(15))
		plan_fault(random_below(MS(50)));
}

/* Whether @node had a fault between the job's submission and its end. */
static bool had_fault(const struct test_job *job, const struct test_node *node)
{
	for (const struct fault *fault = faults; fault < faults + fault_count; fault++)
		if (fault->node == node && fault->begin_ns < job->result.ended_ns + MS(1) &&
		    fault->begin_ns + fault->span_ns + RECOVERY_NS > job->submitted_ns)
			return true;
	return false;
}

static bool is_touched(const struct test_job *job)
{
	bool touched = had_fault(job, job->origin);

	for (const struct test_node *node = world.nodes; node < world.nodes + NODES; node++)
		if (job->start_sent_to & BIT(node - world.nodes) || node == job->node ||
		    (job->detached && job->origin->is_workstation))
			touched |= had_fault(job, node);
	return touched;
}

static void check_untouched(const struct test_job *job)
{
	const struct execution *last = last_execution(job);

	if (job->result.state == JOB_LOST || job->client_gave_up || job->execution_count > 1)
		fail("job %u was lost, though no fault touched it", job->number);
	if (last && job->kill_ns != NEVER && last->end_ns > job->kill_ns + KILL_TIMEOUT_NS)
		fail("job %u outlived its kill, though no fault touched it", job->number);
	if (last && job->kill_ns == NEVER && last->end_ns - last->start_ns != job->duration_ns)
		fail("job %u was cut short, though no fault touched it", job->number);
}

static void count_outcome(const struct test_job *job)
{
	Wire__Record__State state = job->result.state;

	totals->ended[job->detached][state]++;
	totals->client_gave_up += job->client_gave_up;
	totals->refused += job->refusal != 0;
	totals->rerun += job->execution_count > 1;
	totals->killed_before_start += state == JOB_KILLED && !job->execution_count;
	totals->had_gpus += job->gpus && job->execution_count;
	totals->from_workstation += job->detached && job->origin->is_workstation;
	totals->untouched += !is_touched(job);
}

static void run_random_world(const void *unused)
{
	world.lease_s = random_chance(75) ? 10 : 20;
	world.has_cgroups = random_chance(50);
	world.network = (struct delay){ .least_ns = 50 * NSEC_PER_USEC, .most_ns = MS(10) };
	world.flush = (struct delay){ .most_ns = random_chance(80) ? MS(20) : SECONDS(1) };
	world.fork = (struct delay){ .most_ns = MS(10) };
	world.wakeup = (struct delay){ .most_ns = MS(2) };
	random_node()->lacks_directory = random_chance(15);
	random_node()->is_workstation = random_chance(50);
	world_start();
	world.after_effect = count_down;
	for (u64 jobs = 6 + random_below(10); jobs--;)
		call_after(random_below(BUSY_NS), submit_job, NULL);
	for (u64 count = random_below(FAULTS_MAX - 2); count--;)
		plan_fault(random_below(BUSY_NS));
	run_for(BUSY_NS + MS(50));
	world.after_effect = NULL;
	for (const struct fault *fault = faults; fault < faults + fault_count; fault++)
		if (fault->begin_ns != NEVER && fault->begin_ns + fault->span_ns > world.now_ns)
			run_for(fault->begin_ns + fault->span_ns - world.now_ns);
	world_finish();

	for (const struct test_job *job = world.jobs; job < world.jobs + world.job_count; job++) {
		if (!is_touched(job))
			check_untouched(job);
		count_outcome(job);
	}
	totals->declined += network.kinds[MESSAGE_DECLINED].sent;
	totals->lost_messages += network.lost;
	totals->forwarded += network.forwarded;
	totals->last_digest = world.digest;
}

static bool all_seeds_pass(u64 first, u64 count)
{
	unsigned int failures = 0;

	for (u64 seed = first; seed < first + count && failures < TRACED_FAILURES_MAX; seed++)
		failures += !run_scenario(seed, run_random_world, NULL);
	return !failures;
}

static bool occurred(const char *kind, const char *what, unsigned int count)
{
	ksft_print_msg("%s %s: %u\n", kind, what, count);
	return count >= OCCURRENCES_MIN;
}

static bool everything_occurred(void)
{
	static const Wire__Record__State states[] = { JOB_DONE, JOB_FAILED, JOB_KILLED, JOB_LOST };
	bool all = true;

	for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
		all &= occurred("fault:", fault_names[kind], totals->faults[kind]);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		all &= occurred("attached jobs", state_name(states[i]),
				totals->ended[false][states[i]]);
		all &= occurred("detached jobs", state_name(states[i]),
				totals->ended[true][states[i]]);
	}
	all &= occurred("jobs", "whose client gave up", totals->client_gave_up);
	all &= occurred("jobs", "refused", totals->refused);
	all &= occurred("jobs", "run again", totals->rerun);
	all &= occurred("jobs", "killed before their start", totals->killed_before_start);
	all &= occurred("jobs", "that no fault touched", totals->untouched);
	all &= occurred("jobs", "with GPUs", totals->had_gpus);
	all &= occurred("jobs", "from a workstation", totals->from_workstation);
	all &= occurred("jobs", "declined", totals->declined);
	all &= occurred("messages", "lost", totals->lost_messages);
	all &= occurred("messages", "through a third node", totals->forwarded);
	return all;
}

static u64 digest_of(u64 seed)
{
	totals->last_digest = 0;
	run_scenario(seed, run_random_world, NULL);
	return totals->last_digest;
}

static bool seed_decides_run(u64 first)
{
	u64 previous = 0;

	for (u64 seed = first; seed < first + 5; seed++) {
		u64 digest = digest_of(seed);

		if (!digest || digest == previous || digest != digest_of(seed))
			return false;
		previous = digest;
	}
	return true;
}

int main(void)
{
	u64 first = number_from_environment("VTIME_SEED", 1);
	u64 count = number_from_environment("VTIME_SEEDS",
					    getenv("VTIME_SEED") ? 1 : DEFAULT_SEEDS);
	bool is_thorough = count >= DEFAULT_SEEDS;

	totals = shared_memory(sizeof(*totals));
	ksft_print_header();
	ksft_set_plan(is_thorough ? 3 : 1);
	ksft_test_result(all_seeds_pass(first, count), "no_job_vanishes_or_starts_twice\n");
	if (is_thorough) {
		ksft_test_result(everything_occurred(), "every_fault_and_outcome_occurred\n");
		ksft_test_result(seed_decides_run(first), "the_seed_decides_the_run\n");
	}
	ksft_finished();
}
