#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# "lsctl sim --submit", which runs the agents' queue and ledger; and nodes that are slow or fail.

source ./common.sh

# write_log JOB...: each is ARRIVAL,RUN,CPUS,LIMIT,USER.
write_log() {
	printf '%s\n' "$@" |
		awk -F , '{ print NR, $1, -1, $2, $3, -1, -1, $3, $4, -1, 1, $5, -1, -1, -1, -1, -1, -1 }' >log.swf
}

# expect_waits TOTAL LONGEST OPTION...: in seconds.
expect_waits() {
	expect_sim "(.mean_wait * .jobs - $1 | fabs) < 0.1 and (.max_wait - $2 | fabs) < 0.1" \
		--submit --trace log.swf "${@:3}"
}

test_a_job_passes_only_if_it_delays_no_reservation() {
	write_log 0,100,2,100,1 1,10,4,10,1 2,200,1,200,1 3,50,1,50,1
	for policy in automaton easy; do
		expect_waits 207 108 --nodes 1 --cpus 4 --policy $policy
	done
	# The slowdowns are 1, 10.9, 1.54 and 1.
	expect_sim '.mean_bounded_slowdown | near(3.61; 0.001)' --submit --trace log.swf --nodes 1 --cpus 4
}

test_a_past_run_lets_a_job_pass_in_spite_of_its_limit() {
	write_log 0,20,1,5000,1 100,100,2,100,2 101,10,4,10,1 102,20,1,5000,1
	expect_waits 99 99 --nodes 1 --cpus 4
	expect_waits 207 108 --nodes 1 --cpus 4 --policy easy
}

# The third job would pass if its length were known before it has run.
test_it_knows_only_what_an_agent_would() {
	write_log 0,100,2,100,1 1,10,4,10,1 2,20,1,-1,1
	expect_waits 207 108 --nodes 1 --cpus 4
}

test_one_node_gathers_for_a_wide_job() {
	write_log 0,100,3,100,1 0,200,3,200,1 0,300,3,300,1 1,10,4,10,1 2,900,1,900,1 2,900,1,900,1
	expect_waits 99 99 --nodes 3 --cpus 4
}

test_a_wide_job_does_not_starve_behind_another_users_stream() {
	mapfile -t stream < <(seq -f %g,4,1,-1,1 0 2000 | sed p)
	write_log "${stream[@]}" 100,1,4,-1,2
	# Alone, the stream just fits two nodes, so every wait is the wide job's doing.
	expect_sim '.max_wait < 30' --submit --trace log.swf --nodes 2 --cpus 4
}

test_the_queue_beats_easy_backfill_on_a_labs_jobs() {
	use_plain_build
	# On one seed alone, either may win.
	expect_sim 'group_by(.policy) | map(map(.mean_bounded_slowdown) | add) | .[0] < 0.9 * .[1]' --submit \
		--nodes 1 --cpus 64 --workload lab --jobs 8000 --sweep seed=1,2,3,4,5,6 --policy automaton,easy
}

test_every_job_ends_whatever_goes_wrong() {
	for seed in 1 2; do
		expect_sim 'length == 9 and all(.reruns > 0 and .failures > 0)' --submit --workload lab --jobs 300 \
			--seed $seed --nodes 20 --cpus 4 --loss 0.02 --mem 1G --some 0-2:down=5h-2d --some 3:down=1d \
			--some 4:fails=1 --some 5:memory=2G,cpus=8 --some 6:refusals=0.5,cpus=8 \
			--policy automaton,automaton-classic,random,threshold,shortest,broadcast,central,immediate,delay
	done
}

test_long_jobs_go_to_fast_nodes() {
	use_plain_build
	local near_ideal='map(.mean_response) | .[0] < 1.1 * (.[1:] | min)' policies=automaton,exact,pooled

	expect_sim "$near_ideal" --policy $policies --jobs 20000 --nodes 12 --cpus 4 --some 8-11:cpus=32,speed=2.5 \
		--origins 8 --load 0.1 --work 60s --lengths lognormal
	expect_sim "$near_ideal" --policy $policies --jobs 20000 --nodes 16 --some 0-11:speed=0.4 --load 0.3 --work 60s
	# Here only the jobs' lengths show which nodes are slow.
	expect_sim "$near_ideal" --policy $policies --jobs 20000 --nodes 16 --some 0-11:speed=0.4,calibrated=1 \
		--load 0.3 --work 60s --lengths constant
}

test_long_jobs_wait_for_a_free_cpu() {
	use_plain_build
	expect_sim '.[0].mean_response < 1.05 * .[1].mean_response' --policy automaton,pooled --nodes 32 --load 0.95 \
		--work 600s --jobs 100000
}

test_a_failing_node_gets_few_jobs_until_it_is_mended() {
	local cluster=(--nodes 4 --cpus 2 --jobs 2000 --work 10s --load 0.6)

	expect_sim '.[0].failures < 100 and .[1].failures > 500' "${cluster[@]}" --some 3:fails=1 --sweep placement.learn=yes,no
	expect_equal true "$(jq -n "$(sim_result .mean_response "${cluster[@]}" --some 3:fails=1,mended=200) <
		0.9 * $(sim_result .mean_response "${cluster[@]}" --some 3:fails=1)")"
}

test_a_small_node_gets_no_more_than_fits() {
	expect_sim '.[0].failures < 20 and .[1].failures > 200' --nodes 4 --cpus 4 --jobs 2000 --work 10s --load 0.5 \
		--mem 1G --some 0:memory=1500M --sweep placement.learn=yes,no
}

test_what_cannot_run_is_refused() {
	write_log 0,1,8,1,1
	expect_exit 1 'needs 8 CPUs and 0 MiB, which no node has' lsctl sim --submit --trace log.swf --nodes 2 --cpus 4
	expect_exit 1 'give --nodes 1' lsctl sim --submit --trace log.swf --nodes 2 --cpus 8 --policy easy
	expect_exit 2 'pooled is for use without --submit' lsctl sim --policy pooled --submit
	expect_exit 2 'nor fail every job' lsctl sim --some 0-7:fails=1
	expect_exit 2 'expected a size' lsctl sim --mem 12
}

run_tests
