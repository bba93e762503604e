#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Jobs with options that a release lacks, in a cluster that has nodes of that release.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh
source ./programs.sh

# n1 and n3 are old.
export LOADSHARE_SOCKET=$nodes/n2.sock

test_an_old_node_gets_no_job_whose_options_it_would_ignore() {
	lsctl wait "$(lsctl submit --array 1-20 sh -c 'echo $LOADSHARE_NODE >>ran')"
	expect_no_match 'n[13]' "$(<ran)"
	expect_exit 1 'n1 has an older loadshare' lsctl submit --on n1 --output out true
	expect_exit 1 'upgrade it' at n1 submit --hold true
	no_jobs_are_left
}

test_a_job_on_an_old_node_keeps_its_name_and_id() {
	id=$(submit_gated gate --on n1 --name mine)
	await has_run 1
	expect_equal 'running mine' "$(job_state "$id") $(job_field "$id" name)"
	expect_exit 1 'n1, which has an older loadshare' lsctl kill --signal USR1 "$id"
	old at n3 kill "$id"
	await_state "$id" killed
}

test_a_job_depends_on_one_of_an_old_origin() {
	first=$(LOADSHARE_SOCKET=$nodes/n1.sock old submit_gated gate --on n3)
	second=$(lsctl submit --after "$first" true)
	expect_equal dependency "$(job_field "$second" reason)"
	echo >gate
	lsctl wait "$second"
}

test_a_kill_by_name_reaches_old_origins() {
	for node in n1 n1 n3 n2; do
		at $node submit --on n1 sh -c 'echo >>ran; exec sleep 600'
	done >ids
	await has_run 1
	expect_equal 'jobs killed: 4' "$(lsctl kill --name sh)"
	await no_jobs_are_left
	has_run 1
}

test_a_new_node_limits_the_job_of_an_old_origin() {
	lsctl set limits.max_time 1s
	defer lsctl set limits.max_time 0
	expect_exit 143 'reached its --time limit' old bash -c 'lsctl --socket "$0" run --on n2 sleep 600; exit' "$nodes/n1.sock"
}

# shellcheck disable=SC2119
mixed_cluster
run_tests
