// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One fault at a time, with the times at which things must then happen. A message takes 1 ms, a
 * flush 5 ms and a fork 3 ms, and the lease is 30 s. Each scenario ends with world_finish().
 *
 * The arguments, if any, are the names of the scenarios to run.
 */
#include <errno.h>
#include <kselftest.h>
#include <signal.h>

#include "world/world.h"

#define N1 (&world.nodes[0])
#define N2 (&world.nodes[1])
#define N3 (&world.nodes[2])
#define LONG_NS SECONDS(45)
#define CUT ((struct network_path){ .loss_percent = 100 })
#define SOUND ((struct network_path){})

enum kind {
	ATTACHED = BIT(0),
	DETACHED = BIT(1),
	/* Detached, with one retry. */
	RETRIED = BIT(2),
	ANY = ATTACHED | DETACHED | RETRIED,
};

/* Of the scenario that is running. */
static enum kind kind;

/* Submits on n1. With no @node, the job may go to n2 or n3. */
static struct test_job *submit_job(struct test_job job)
{
	job.origin = N1;
	job.requirement = job.node ? NULL : "name != \"n1\"";
	job.detached = kind != ATTACHED;
	job.retries = job.retries ?: kind == RETRIED;
	job.cpus = 1;
	return user_submit(job);
}

#define submit(...) submit_job((struct test_job){ __VA_ARGS__ })

/* Returns a second after the job has started. */
static struct test_job *running(struct test_job *job)
{
	run_until(job->execution_count, SECONDS(1));
	run_for(SECONDS(1));
	return job;
}

/*
 * From the submission to the start, if nothing goes wrong. An attached job takes an offer and then
 * the fork, during which the reply and the Start travel. A detached one takes three messages, a
 * fork, and three flushes: of its submission, of its placement, and on its node.
 */
static u64 start_delay_ns(void)
{
	return kind == ATTACHED ? MS(4) : MS(21);
}

static u64 started_after_ns(const struct test_job *job)
{
	return last_execution(job)->start_ns - job->submitted_ns;
}

/* Finishes the run, in which the job must have run once, in full. */
static void expect_done_once(const struct test_job *job)
{
	world_finish();
	expect_equal(job->result.state, JOB_DONE);
	expect_equal(job->execution_count, 1);
	expect_equal(job->executions[0].end_ns - job->executions[0].start_ns, job->duration_ns);
}

static void no_fault(void)
{
	struct test_job *job = submit(.node = N2, .duration_ns = SECONDS(1));

	expect_done_once(job);
	expect_equal(started_after_ns(job), start_delay_ns());
	expect_equal(job->result.ended_ns, job->executions[0].end_ns + MS(1));
	expect_equal(network.kinds[MESSAGE_OFFER].sent, 1);
	expect_equal(network.kinds[MESSAGE_START].sent, 1);
}

/* Lost messages */

static void lost_offer(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_OFFER].to_drop = 1;
	job = submit(.duration_ns = SECONDS(1));
	run_for(SECONDS(4));
	expect_done_once(job);
	expect_equal(started_after_ns(job), SECONDS(3) + start_delay_ns());
	expect_equal(job->executions[0].attempt, 2);
}

static void lost_offer_to_the_only_node(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_OFFER].to_drop = 1;
	job = submit(.node = N2, .duration_ns = SECONDS(1));
	run_for(SECONDS(3) - 1);
	expect(!job->refusal && !job->execution_count);
	run_for(1);
	/* Someone waits for an attached job, and is told rather than kept waiting. */
	expect_equal(job->refusal != 0, kind == ATTACHED);
	world_finish();
	expect_equal(job->execution_count, kind != ATTACHED);
	/* A detached job is offered again at the node's next heartbeat. */
	if (kind != ATTACHED)
		expect_between(started_after_ns(job), SECONDS(3), SECONDS(4) + start_delay_ns());
}

static void lost_offer_reply(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_OFFER_REPLY].to_drop = 1;
	job = submit(.duration_ns = SECONDS(1));
	run_for(SECONDS(4));
	expect_done_once(job);
	expect_equal(started_after_ns(job), SECONDS(3) + start_delay_ns());
}

static void claim_lapses_with_no_start(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_OFFER_REPLY].to_drop = 1;
	job = submit(.node = N2, .gpus = 1);
	run_for(SECONDS(10));
	expect_equal(N2->status.spare.gpus, NODE_GPUS - 1);
	run_for(MS(3));
	expect_equal(N2->status.spare.gpus, NODE_GPUS);
	world_finish();
	expect_equal(job->execution_count, 0);
}

static void lost_starts_are_sent_again(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_START].to_drop = 3;
	job = submit(.node = N2, .duration_ns = SECONDS(1));
	run_for(SECONDS(8));
	expect_done_once(job);
	expect_equal(started_after_ns(job), SECONDS(1 + 2 + 4) + MS(3));
	expect_equal(job->executions[0].attempt, 1);
}

static void lost_start_is_found_out(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_START].to_drop = 1;
	job = submit(.node = N2, .duration_ns = SECONDS(1));
	/* The Start is sent after 12 ms, an inquiry 3 s later, and then the report. */
	run_until(network.kinds[MESSAGE_REPORT].sent, SECONDS(4));
	expect_equal(world.now_ns - job->submitted_ns, SECONDS(3) + MS(13));
	/* The report has said that this attempt will never run, even if its Start now comes. */
	network_repeat(MESSAGE_START);
	expect_done_once(job);
	expect_equal(started_after_ns(job), SECONDS(3) + MS(14 + 16));
	expect_equal(job->executions[0].attempt, 2);
}

static void lost_started(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_STARTED].to_drop = 1;
	job = submit(.node = N2, .duration_ns = MS(100));
	run_until(job->acknowledged, SECONDS(2));
	expect_equal(world.now_ns - job->submitted_ns, SECONDS(1) + MS(4));
	expect_done_once(job);
	expect_equal(started_after_ns(job), start_delay_ns());
	expect_equal(network.kinds[MESSAGE_START].sent, 2);
}

static void lost_exit(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = SECONDS(2)));

	network.kinds[MESSAGE_OUTPUT].to_drop = 1;
	run_for(SECONDS(2));
	expect_done_once(job);
	/* The supervisor asks after half a second, is told what is missing, and sends that. */
	expect_equal(job->result.ended_ns - job->executions[0].end_ns, MS(500 + 3));
}

static void lost_reports(void)
{
	struct test_job *job;

	network.kinds[MESSAGE_REPORT].to_drop = 2;
	job = submit(.node = N2, .duration_ns = SECONDS(1));
	run_for(SECONDS(7));
	expect_done_once(job);
	/* The second inquiry after the Start gets its answer. */
	expect_equal(job->result.ended_ns - job->submitted_ns, MS(12) + SECONDS(6) + MS(2));
}

static void repeated_start(void)
{
	struct test_job *job = submit(.node = N2, .duration_ns = MS(20));

	/* Before the command starts, while it runs, and after it has ended. */
	run_until(network.kinds[MESSAGE_START].sent, SECONDS(1));
	for (int i = 0; i < 50; i++) {
		network_repeat(MESSAGE_START);
		run_for(MS(1));
	}
	run_for(SECONDS(20));
	network_repeat(MESSAGE_START);
	run_for(SECONDS(1));
	expect_done_once(job);
	expect_equal(started_after_ns(job), start_delay_ns());
}

/* Leases */

static void short_partition(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));

	network_set_paths(N2, CUT);
	run_for(SECONDS(22));
	network_set_paths(N2, SOUND);
	expect_done_once(job);
}

static void cut_path_goes_through_third_node(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));

	*network_path(N1, N2) = *network_path(N2, N1) = CUT;
	run_for(LONG_NS);
	expect_done_once(job);
	expect_between(job->result.ended_ns - job->executions[0].end_ns, MS(1), MS(2));
}

/*
 * The job's node and its origin have just lost touch. The last heartbeat was at most a second ago.
 * The node may go on hearing the origin for @heard_ns, and renews the lease meanwhile.
 */
static void expect_lease_to_end(struct test_job *job, u64 heard_ns)
{
	const struct execution *first = &job->executions[0];
	u64 cut_ns = world.now_ns;

	run_for(SECONDS(34));
	user_update_results();
	if (kind != DETACHED)
		expect_between(first->end_ns - cut_ns, SECONDS(24), SECONDS(25) + heard_ns);
	if (kind == RETRIED) {
		/* The origin looks at a detached job every 3 s. */
		expect_equal(job->execution_count, 2);
		expect(job->executions[1].node != first->node);
		expect_between(job->executions[1].start_ns - cut_ns, SECONDS(29), SECONDS(33));
	} else {
		expect_equal(job->result.state, JOB_LOST);
		expect(strstr(job->result.note, first->node->name));
		expect_between(job->result.ended_ns - cut_ns, SECONDS(29),
			       SECONDS(kind == ATTACHED ? 30 : 33));
	}
	world_finish();
	expect_equal(job->result.state, kind == RETRIED ? JOB_DONE : JOB_LOST);
	/* A job that cannot be run again has no reason to stop. */
	if (kind == DETACHED)
		expect_equal(first->end_ns - first->start_ns, LONG_NS);
}

static void long_partition(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));

	network_set_paths(job->executions[0].node, CUT);
	expect_lease_to_end(job, 0);
}

static void cut_one_way(struct test_job *job, bool outbound)
{
	const struct test_node *node = job->executions[0].node;

	for (const struct test_node *other = N1; other <= N3; other++)
		*(outbound ? network_path(node, other) : network_path(other, node)) = CUT;
}

static void node_cannot_send(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));

	cut_one_way(job, true);
	expect_lease_to_end(job, SECONDS(3));
}

static void node_cannot_receive(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));
	u64 cut_ns = world.now_ns;

	cut_one_way(job, false);
	run_for(SECONDS(37));
	world_finish();
	expect_between(job->executions[0].end_ns - cut_ns, SECONDS(24), SECONDS(25));
	expect_equal(job->result.state, kind == RETRIED ? JOB_DONE : JOB_LOST);
	expect_equal(job->execution_count, kind == RETRIED ? 2 : 1);
}

static void exec_agent_hangs(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));

	node_pause_agent(job->executions[0].node, SECONDS(35));
	expect_lease_to_end(job, 0);
}

static void exec_agent_stays_away(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));

	node_kill_agent(job->executions[0].node);
	expect_lease_to_end(job, 0);
}

static void origin_stays_away(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));
	u64 gone_ns = world.now_ns;

	node_kill_agent(N1);
	run_for(SECONDS(60));
	expect_equal(job->execution_count, 1);
	if (kind != ATTACHED) {
		expect_done_once(job);
		return;
	}
	expect_between(job->executions[0].end_ns - gone_ns, SECONDS(24), SECONDS(25));
	world_finish();
	expect(job->client_gave_up);
}

/* The origin might be alive and hear the arbiter, and so run the job again. */
static void origin_and_arbiter_stay_away(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));
	u64 gone_ns = world.now_ns;

	node_kill_agent(N1);
	node_kill_agent(N3);
	run_for(SECONDS(60));
	expect_between(job->executions[0].end_ns - gone_ns, SECONDS(24), SECONDS(25));
	world_finish();
	expect_equal(job->execution_count, 2);
	expect_equal(job->result.state, JOB_DONE);
}

/* Pauses */

static void client_is_stopped(void)
{
	struct test_job *ends = running(submit(.node = N2, .duration_ns = SECONDS(20)));
	struct test_job *runs_on = running(submit(.node = N2, .duration_ns = SECONDS(1100)));
	struct test_job *starts = submit(.node = N2, .duration_ns = SECONDS(1));

	/* Long enough for their sockets to fill. */
	user_pause_clients(N1, SECONDS(1000));
	run_for(SECONDS(1000));
	expect_done_once(ends);
	expect_done_once(runs_on);
	expect_done_once(starts);
}

static void origin_is_stopped_while_the_job_ends(void)
{
	struct test_job *job = running(submit(.duration_ns = SECONDS(5)));

	node_pause_agent(N1, SECONDS(100));
	run_for(SECONDS(100));
	expect_done_once(job);
}

static void origin_is_stopped_during_an_offer(void)
{
	struct test_job *job = submit(.node = N2, .duration_ns = SECONDS(1));

	run_until(network.kinds[MESSAGE_OFFER].sent, SECONDS(1));
	network_path(N2, N1)->stalled = true;
	node_pause_agent(N1, SECONDS(5));
	run_for(SECONDS(5) + MS(500));
	network_path(N2, N1)->stalled = false;
	expect_done_once(job);
}

static void stopped_origin_keeps_its_own_job(void)
{
	struct test_job *job = running(submit(.node = N1, .duration_ns = LONG_NS));

	node_pause_agent(N1, SECONDS(100));
	expect_done_once(job);
}

/* A laptop is closed, and is opened where it has no network. */
static void origin_sleeps_and_wakes_cut_off(void)
{
	struct test_job *job;

	/* The origin could run the job itself, but is full at first. */
	user_submit((struct test_job){ .origin = N1,
				       .node = N1,
				       .detached = true,
				       .cpus = NODE_CPUS,
				       .duration_ns = SECONDS(2) });
	run_for(SECONDS(1));
	job = user_submit((struct test_job){
		.origin = N1, .detached = true, .retries = 1, .duration_ns = SECONDS(10) });
	run_for(SECONDS(3));
	network_set_paths(N1, CUT);
	node_sleep(N1, SECONDS(100));
	run_for(SECONDS(300));
	expect_done_once(job);
}

static void origin_sleeps_within_the_lease(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));

	node_sleep(N1, SECONDS(20));
	expect_done_once(job);
}

static void origin_sleeps_beyond_the_lease(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));

	node_sleep(N1, SECONDS(100));
	run_for(SECONDS(100));
	if (kind == DETACHED) {
		expect_done_once(job);
		return;
	}
	world_finish();
	expect_equal(job->result.state, kind == RETRIED ? JOB_DONE : JOB_LOST);
	expect(kind == RETRIED || strstr(job->result.note, "n1 was asleep or stopped for 10"));
}

static void silent_node_is_asked_before_a_retry(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = SECONDS(5)));

	network_set_paths(N2, CUT);
	run_for(SECONDS(60));
	user_update_results();
	expect_equal(job->result.state, JOB_QUEUED);
	network.kinds[MESSAGE_REPORT].to_drop = 1;
	network_set_paths(N2, SOUND);
	run_for(SECONDS(20));
	expect_done_once(job);
	expect_equal(network.kinds[MESSAGE_OFFER].sent, 1);
}

static void stopped_supervisor_takes_a_kill(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));

	world.has_cgroups = false;
	node_stop_supervisors(N2);
	user_kill(job);
	world_finish();
	expect_equal(job->result.state, JOB_KILLED);
	expect_between(job->executions[0].end_ns - job->kill_ns, SECONDS(1), SECONDS(3));
}

/* No agent is left to kill the job, and world_finish() checks that attempts do not overlap. */
static void stopped_supervisor_keeps_to_its_lease(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));
	struct test_node *node = job->executions[0].node;

	node_kill_agent(node);
	run_for(SECONDS(23));
	node_stop_supervisors(node);
	run_until(job->execution_count == 2, SECONDS(10));
	world_finish();
	expect_equal(job->result.state, JOB_DONE);
}

/* Restarts. restarts.c has these at every step of a job's life. */

static void both_agents_away_within_the_lease(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));

	node_kill_agent(N1);
	node_kill_agent(N2);
	run_for(SECONDS(20));
	expect_done_once(job);
	expect_equal(job->result.ended_ns, job->executions[0].end_ns + MS(1));
}

static void gpus_stay_taken_across_a_restart(void)
{
	struct test_job *holder =
		running(submit(.node = N2, .gpus = NODE_GPUS, .duration_ns = SECONDS(10)));
	struct test_job *waiter;

	node_kill_agent(N2);
	kind = DETACHED;
	waiter = submit(.node = N2, .gpus = 1);
	node_start_agent(N2);
	expect_done_once(holder);
	expect_done_once(waiter);
	expect_between(waiter->executions[0].start_ns - holder->executions[0].end_ns, MS(16),
		       MS(19));
}

static void exec_node_reboots(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));
	u64 back_ns;

	node_cut_power(N2);
	run_for(SECONDS(10));
	back_ns = world.now_ns;
	world_finish();
	if (kind == RETRIED) {
		expect_equal(job->result.state, JOB_DONE);
		expect_equal(job->execution_count, 2);
		expect_between(job->executions[1].start_ns - back_ns, 0, SECONDS(3) + MS(20));
		return;
	}
	/* Well before the lease ends. An attached job's supervisor is given 5 s to come back. */
	expect_equal(job->result.state, JOB_LOST);
	if (kind == ATTACHED)
		expect_between(job->result.ended_ns - back_ns, SECONDS(5), SECONDS(8));
	else
		expect_between(job->result.ended_ns - back_ns, 0, SECONDS(3));
}

static void origin_reboots_once_it_has_answered(void)
{
	struct test_job *job = submit(.node = N2, .duration_ns = SECONDS(1));

	run_until(job->acknowledged, SECONDS(1));
	expect_equal(world.now_ns - job->submitted_ns, MS(5));
	node_cut_power(N1);
	run_for(SECONDS(10));
	expect_equal(job->execution_count, 0);
	expect_done_once(job);
}

static void supervisor_is_killed(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = SECONDS(2)));
	u64 killed_ns = world.now_ns;

	node_kill_supervisors(N2);
	world_finish();
	expect_equal(job->result.state, kind == RETRIED ? JOB_DONE : JOB_LOST);
	if (kind == RETRIED)
		expect_between(job->executions[1].start_ns - killed_ns, MS(1 + 16), MS(1 + 16 + 5));
	else
		expect_equal(job->result.ended_ns - killed_ns, MS(1));
}

static void retries_are_used_up(void)
{
	struct test_job *job = submit(.node = N2, .retries = 2, .duration_ns = LONG_NS);

	for (unsigned int starts = 1; starts <= 3; starts++) {
		run_until(job->execution_count == starts, SECONDS(10));
		/* The count of retries is in the journal. */
		node_kill_agent(N1);
		node_start_agent(N1);
		node_kill_supervisors(N2);
	}
	world_finish();
	expect_equal(job->result.state, JOB_LOST);
	expect_equal(job->execution_count, 3);
}

static void failure_is_not_retried(void)
{
	struct test_job *job = submit(.node = N2, .exit_code = 7);

	world_finish();
	expect_equal(job->result.state, JOB_FAILED);
	expect_equal(job->result.status, 7 << 8);
	expect_equal(job->execution_count, 1);
}

/* Kills */

static void kill_races_with_start(void)
{
	unsigned int unstarted = 0, started = 0;

	/* A job at a time, each killed later than the last. The first are still being journaled. */
	for (u64 delay_ns = 0; delay_ns <= start_delay_ns() + MS(1); delay_ns += MS(1)) {
		struct test_job *job = submit(.node = N2, .duration_ns = LONG_NS);

		run_for(delay_ns);
		user_kill(job);
		run_for(SECONDS(4));
		user_update_results();
		expect_equal(job->result.state, JOB_KILLED);
		if (job->execution_count)
			expect_equal(job->executions[0].end_ns,
				     max(job->executions[0].start_ns, job->kill_ns + MS(1)));
		*(job->execution_count ? &started : &unstarted) += 1;
	}
	expect(started && unstarted);
	world_finish();
}

static void kill_is_forced_after_the_grace(void)
{
	struct test_job *job =
		running(submit(.node = N2, .duration_ns = LONG_NS, .ignores_sigterm = true));

	user_kill(job);
	world_finish();
	expect_equal(job->result.state, JOB_KILLED);
	expect_equal(job->result.status, SIGKILL);
	expect_equal(job->executions[0].end_ns - job->kill_ns, MS(1) + SECONDS(5));
	expect_equal(job->execution_count, 1);
}

static void kill_outlasts_partition_and_restart(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));
	u64 mended_ns;

	network_set_paths(N2, CUT);
	user_kill(job);
	run_for(SECONDS(10));
	node_kill_agent(N1);
	mended_ns = world.now_ns;
	world_finish();
	expect_equal(job->result.state, JOB_KILLED);
	/* A new agent makes its first inquiry after a second. */
	expect_equal(job->executions[0].end_ns - mended_ns, SECONDS(1) + MS(1));
}

static void killed_job_is_not_retried(void)
{
	struct test_job *job = running(submit(.duration_ns = LONG_NS));

	network_set_paths(job->executions[0].node, CUT);
	user_kill(job);
	run_for(SECONDS(35));
	world_finish();
	expect_equal(job->result.state, JOB_LOST);
	expect_equal(job->execution_count, 1);
}

static void job_ends_with_its_client(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));
	u64 killed_ns = world.now_ns;

	user_kill_client(job);
	world_finish();
	expect_equal(job->executions[0].end_ns - killed_ns, MS(1));
}

static void job_ends_though_the_cancel_is_lost(void)
{
	struct test_job *job = running(submit(.node = N2, .duration_ns = LONG_NS));

	network.kinds[MESSAGE_CANCEL].to_drop = 1;
	user_kill_client(job);
	run_for(SECONDS(5));
	world_finish();
	/* The supervisor speaks unprompted after 3 s, and is answered with another. */
	expect_equal(job->executions[0].end_ns - job->executions[0].start_ns, SECONDS(3) + MS(2));
}

/* Failing flushes, and nodes that decline */

static void submission_is_not_flushed(void)
{
	struct test_job *job;

	N1->flushes_fail = true;
	job = submit(.node = N2);
	run_for(MS(5));
	expect_equal(job->refusal, EIO);
	/* Nor does the next agent find it. */
	node_kill_agent(N1);
	world_finish();
	expect_equal(network.kinds[MESSAGE_OFFER].sent, 0);
}

static void placement_is_not_flushed(void)
{
	struct test_job *job = submit(.node = N2, .duration_ns = SECONDS(1));

	run_until(job->acknowledged, SECONDS(1));
	N1->flushes_fail = true;
	run_for(SECONDS(10));
	expect_equal(network.kinds[MESSAGE_START].sent, 0);
	expect_done_once(job);
	expect_between(started_after_ns(job), SECONDS(10), SECONDS(11) + MS(30));
}

static void exec_nodes_flush_fails(void)
{
	struct test_job *job;

	N2->flushes_fail = N3->flushes_fail = true;
	job = submit(.duration_ns = SECONDS(1));
	run_until(network.kinds[MESSAGE_REPORT].sent, SECONDS(1));
	N2->flushes_fail = N3->flushes_fail = false;
	expect_done_once(job);
	/* No supervisor was forked for the first attempt. */
	expect_equal(started_after_ns(job), MS(18 + 1 + 16));
	expect(job->start_sent_to == (BIT(1) | BIT(2)));
}

static void declined_job_goes_elsewhere(void)
{
	struct test_job *job;

	N2->lacks_directory = N3->lacks_directory = true;
	job = submit(.duration_ns = SECONDS(1));
	run_until(network.kinds[kind == ATTACHED ? MESSAGE_DECLINED : MESSAGE_REPORT].sent,
		  SECONDS(1));
	N2->lacks_directory = N3->lacks_directory = false;
	expect_done_once(job);
	expect_equal(started_after_ns(job),
		     start_delay_ns() + MS(1) + MS(kind == ATTACHED ? 4 : 16));
	expect(job->start_sent_to == (BIT(1) | BIT(2)));
}

static void every_node_declines(void)
{
	struct test_job *job;

	N2->lacks_directory = N3->lacks_directory = true;
	job = submit();
	world_finish();
	expect(kind == ATTACHED ? job->refusal != 0 : job->result.state == JOB_FAILED);
	expect_equal(job->execution_count, 0);
	expect_equal(network.kinds[MESSAGE_START].sent, 2);
}

#define SCENARIO(function, kinds)          \
	{                                  \
#function, function, kinds \
	}

static const struct scenario {
	const char *name;
	void (*run)(void);
	enum kind kinds;
} scenarios[] = {
	SCENARIO(no_fault, ANY),
	SCENARIO(lost_offer, ANY),
	SCENARIO(lost_offer_to_the_only_node, ATTACHED | DETACHED),
	SCENARIO(lost_offer_reply, ANY),
	SCENARIO(claim_lapses_with_no_start, ATTACHED),
	SCENARIO(lost_starts_are_sent_again, ATTACHED),
	SCENARIO(lost_start_is_found_out, DETACHED | RETRIED),
	SCENARIO(lost_started, ATTACHED),
	SCENARIO(lost_exit, ATTACHED),
	SCENARIO(lost_reports, DETACHED | RETRIED),
	SCENARIO(repeated_start, ANY),
	SCENARIO(short_partition, ANY),
	SCENARIO(cut_path_goes_through_third_node, ANY),
	SCENARIO(long_partition, ANY),
	SCENARIO(node_cannot_send, ANY),
	SCENARIO(node_cannot_receive, ATTACHED | RETRIED),
	SCENARIO(exec_agent_hangs, ANY),
	SCENARIO(exec_agent_stays_away, ANY),
	SCENARIO(origin_stays_away, ANY),
	SCENARIO(origin_and_arbiter_stay_away, RETRIED),
	SCENARIO(client_is_stopped, ATTACHED),
	SCENARIO(origin_is_stopped_while_the_job_ends, DETACHED | RETRIED),
	SCENARIO(origin_is_stopped_during_an_offer, ANY),
	SCENARIO(stopped_origin_keeps_its_own_job, DETACHED | RETRIED),
	SCENARIO(origin_sleeps_and_wakes_cut_off, RETRIED),
	SCENARIO(origin_sleeps_within_the_lease, ANY),
	SCENARIO(origin_sleeps_beyond_the_lease, ANY),
	SCENARIO(silent_node_is_asked_before_a_retry, RETRIED),
	SCENARIO(stopped_supervisor_takes_a_kill, ANY),
	SCENARIO(stopped_supervisor_keeps_to_its_lease, RETRIED),
	SCENARIO(both_agents_away_within_the_lease, ANY),
	SCENARIO(gpus_stay_taken_across_a_restart, ATTACHED | DETACHED),
	SCENARIO(exec_node_reboots, ANY),
	SCENARIO(origin_reboots_once_it_has_answered, DETACHED),
	SCENARIO(supervisor_is_killed, ANY),
	SCENARIO(retries_are_used_up, RETRIED),
	SCENARIO(failure_is_not_retried, ANY),
	SCENARIO(kill_races_with_start, ANY),
	SCENARIO(kill_is_forced_after_the_grace, ANY),
	SCENARIO(kill_outlasts_partition_and_restart, DETACHED | RETRIED),
	SCENARIO(killed_job_is_not_retried, RETRIED),
	SCENARIO(job_ends_with_its_client, ATTACHED),
	SCENARIO(job_ends_though_the_cancel_is_lost, ATTACHED),
	SCENARIO(submission_is_not_flushed, DETACHED),
	SCENARIO(placement_is_not_flushed, DETACHED | RETRIED),
	SCENARIO(exec_nodes_flush_fails, DETACHED | RETRIED),
	SCENARIO(declined_job_goes_elsewhere, ANY),
	SCENARIO(every_node_declines, ANY),
};

static void start_and_run(const void *argument)
{
	const struct scenario *scenario = argument;

	world_start();
	scenario->run();
}

static enum kind chosen_kinds(const struct scenario *scenario, char **names)
{
	for (char **name = names; *name; name++)
		if (!strcmp(*name, scenario->name))
			return scenario->kinds;
	return *names ? 0 : scenario->kinds;
}

int main(int argc, char **argv)
{
	static const char *const kind_names[] = {
		[ATTACHED] = "attached", [DETACHED] = "detached", [RETRIED] = "retried"
	};
	const struct scenario *end = scenarios + ARRAY_SIZE(scenarios);
	u64 seed = number_from_environment("VTIME_SEED", 1);
	unsigned int count = 0;

	for (const struct scenario *scenario = scenarios; scenario < end; scenario++)
		count += __builtin_popcount(chosen_kinds(scenario, argv + 1));
	ksft_print_header();
	ksft_set_plan(count);
	for (const struct scenario *scenario = scenarios; scenario < end; scenario++)
		for (kind = ATTACHED; kind & ANY; kind <<= 1)
			if (kind & chosen_kinds(scenario, argv + 1))
				ksft_test_result(run_scenario(seed, start_and_run, scenario),
						 "%s.%s\n", scenario->name, kind_names[kind]);
	ksft_finished();
}
