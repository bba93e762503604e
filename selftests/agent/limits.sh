#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The settings limits.*, which hold for the whole cluster.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

# Logs how many such jobs are running, with this one.
count_running='mkdir "in.$LOADSHARE_JOB"; ls -d in.* | wc -l >>counts; sleep 0.1; rmdir "in.$LOADSHARE_JOB"'

limit() {
	lsctl set --all "limits.$1" "$2"
	defer lsctl set --all "limits.$1" 0
}

test_a_users_cpus_hold_across_origins() {
	limit user_cpus 3
	for node in n1 n2 n3; do
		at $node submit --array 1-12 sh -c "$count_running"
	done >ids
	mapfile -t ids <ids
	lsctl wait "${ids[@]}"
	expect_equal '36 3' "$(wc -l <counts) $(sort -n counts | tail -1)"
}

test_a_job_at_the_limit_says_so_and_other_origins_get_a_turn() {
	limit user_cpus 2
	limit user_gpus 1
	first=$(submit_gated gate --gpus 1)
	defer kill_own_jobs
	await has_run 1
	second=$(at n2 submit --gpus 1 true)
	await prints limit job_field "$second" reason
	expect_match 'you are at limits.user_cpus or limits.user_gpus' "$(lsctl why "$second")"
	lsctl wait "$(at n2 submit true)"
	lsctl submit --array 0-99999 true >/dev/null
	echo >gate
	lsctl wait "$first" "$second" "$(at n3 submit --cpus 2 true)"
}

test_a_job_at_the_limit_can_wait_for_its_own_job() {
	limit user_cpus 1
	lsctl wait "$(lsctl submit sh -c 'lsctl run --cpus 1 true')"
}

test_what_can_never_run_is_refused() {
	limit user_cpus 1
	limit user_gpus 1
	limit max_time 1h
	limit max_mem 1G
	expect_exit 1 '2 CPUs are more than limits.user_cpus, which is 1' lsctl submit --cpus 2 true
	expect_exit 1 'more than limits.user_gpus' lsctl submit --gpus 2 true
	expect_exit 1 '--time 2h is more than limits.max_time, which is 1h' lsctl submit --time 2h true
	expect_exit 125 '--mem 2G is more than limits.max_mem, which is 1G' lsctl run --mem 2G true
	no_jobs_are_left
}

is_refused() {
	! lsctl submit --hold --time 2h true &>/dev/null
}

test_the_limit_of_one_server_holds_on_the_others() {
	defer kill_own_jobs
	lsctl set --on n3 limits.max_time 1h
	await is_refused
	lsctl set --on n3 limits.max_time 0
	await eval '! is_refused'
}

test_the_defaults_apply() {
	limit max_time 1s
	limit default_mem 32M
	id=$(lsctl submit sleep 600)
	expect_exit 143 'reached its --time limit' bash -c 'lsctl wait "$0"; exit' "$id"
	expect_equal '1 33554432' "$(job_field "$id" time_limit) $(job_field "$id" memory)"
}

own_cluster 3 node.cpus=2 'jobs.gpus=0 1'
run_tests
