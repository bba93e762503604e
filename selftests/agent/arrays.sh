#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Arrays of tasks, and running jobs again.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

log_index='echo $LOADSHARE_ARRAY_INDEX >>ran'

# task_states ARRAY: such as "0:done 1:failed".
task_states() {
	lsctl jobs --json "$1" | jq -r 'map("\(.index):\(.state)") | join(" ")'
}

# array_field ARRAY FILTER
array_field() {
	lsctl jobs --all --json | jq -c ".[] | select(.id == \"$1\") | $2"
}

test_ids_are_short_numbers_that_differ_between_nodes() {
	for node in n1 n2 n3 n1; do
		at $node submit true
	done >ids
	expect_equal 4 "$(grep -Ex '[0-9]{7,8}' ids | sort -u | wc -l)"
	mapfile -t ids <ids
	lsctl wait "${ids[@]}"
	expect_equal "${ids[0]}" "$(job_field "$(printf %016x "${ids[0]}")" id)"
}

test_each_index_runs_once_and_knows_itself() {
	id=$(lsctl submit --array 0-9:3,5,20-21,5 sh -c 'echo $LOADSHARE_ARRAY_INDEX $LOADSHARE_ARRAY_JOB $LOADSHARE_JOB >>ran')
	at n2 wait "$id"
	expect_equal "$(for index in 0 3 5 6 9 20 21; do echo "$index $id ${id}_$index"; done)" "$(sort -n ran)"
	expect_equal '0:done 3:done 5:done 6:done 9:done 20:done 21:done' "$(task_states "$id")"
	expect_equal '["done",7,7]' "$(array_field "$id" '[.state, .tasks.total, .tasks.done]')"
	expect_exit 1 "no job ${id}_4" lsctl jobs "${id}_4"
	expect_exit 1 'is an array; name one of its tasks' lsctl logs "$id"
}

test_the_limit_holds() {
	mkfifo gate
	id=$(lsctl submit --array 1-3%2 sh -c "$log_index; cat gate")
	defer kill_own_jobs
	await has_run 2
	expect_equal '["running","limit",2,1]' "$(array_field "$id" '[.state, .reason, .tasks.running, .tasks.queued]')"
	expect_match 'at most 2 may run at once' "$(lsctl why "${id}_3")"
	expect_match "^ID[^#]*$id +[a-z]+ +running .*tasks: 1 queued, 2 running; reason: limit$" "$(at n3 jobs)"
	expect_equal 3 "$(lsctl jobs --tasks --json | jq length)"
	lsctl kill "${id}_1"
	await has_run 3
}

test_an_array_ends_as_its_first_task_that_failed() {
	id=$(lsctl submit --name sweep --array 0-5 sh -c "$log_index"'; [ -e mended ] || exit $((LOADSHARE_ARRAY_INDEX % 2 * (LOADSHARE_ARRAY_INDEX + 2)))')
	expect_exit 3 "3 of its 6 tasks did not succeed; the first is ${id}_1" lsctl wait "$id"
	expect_equal '1 3 5' "$(lsctl jobs --json --state failed "$id" | jq -r 'map(.index) | join(" ")')"
	touch mended
	rm ran
	again=$(at n2 rerun --failed "$id")
	lsctl wait "$again"
	expect_equal '1 3 5' "$(sort -n ran | xargs)"
	expect_equal '"sweep"' "$(array_field "$again" .name)"
	expect_exit 1 'nothing has failed' lsctl rerun --failed "$again"
	expect_equal '4:done' "$(one=$(lsctl rerun "${id}_4") && lsctl wait "$one" && task_states "$one")"
}

test_a_job_is_rerun_with_its_own_environment() {
	id=$(WORD=first lsctl submit --hold sh -c 'echo $WORD >>ran')
	expect_exit 1 'it has not ended' lsctl rerun "$id"
	lsctl kill "$id"
	lsctl wait "$(WORD=second lsctl rerun --json "$id" | jq -r .id)"
	expect_equal first "$(<ran)"
}

test_tasks_are_held_and_killed_before_they_are_made() {
	id=$(lsctl submit --hold --array 0-3 sh -c "$log_index")
	lsctl kill "${id}_1"
	lsctl release "$id"
	expect_exit 137 'the first is' lsctl wait "$id"
	expect_equal '0:done 1:killed 2:done 3:done' "$(task_states "$id")"
	first=$(submit_gated gate)
	id=$(lsctl submit --after "$first" --array 0-2 true)
	lsctl hold "${id}_1"
	echo >gate
	await prints '0:done 1:queued 2:done' task_states "$id"
	expect_equal held "$(job_field "${id}_1" reason)"
	lsctl release "${id}_1"
	lsctl wait "$id"
}

test_a_huge_array_is_one_row_and_is_killed_at_once() {
	id=$(lsctl submit --array 0-99999 sh -c "$log_index; exec sleep 600")
	await has_run 3
	expect_equal '[[100000,3]]' "$(lsctl jobs --json | jq -c 'map([.tasks.total, .tasks.running])')"
	expect_equal queued "$(job_state "${id}_99999")"
	expect_equal "{\"killed\": [\"$id\"]}" "$(at n2 kill --json "$id")"
	expect_exit 143 'killed by' bash -c 'lsctl wait "$0"; exit' "$id"
	expect_equal 100000 "$(array_field "$id" .tasks.killed)"
	has_run 3
}

test_an_array_goes_on_after_its_origin_is_killed() {
	id=$(lsctl submit --array 1-60 sh -c "$log_index")
	await test -s ran
	stop_agent n1 KILL
	start_agent n1
	lsctl wait "$id"
	expect_equal "$(seq 60)" "$(sort -n ran)"
}

test_the_outcomes_outlast_the_tasks_records() {
	id=$(lsctl submit --on n1 --array 0-2%1 sh -c '[ $LOADSHARE_ARRAY_INDEX = 0 ] || { [ $LOADSHARE_ARRAY_INDEX = 2 ] && exec sleep 600; }')
	defer kill_own_jobs
	await_state "${id}_2" running
	defer lsctl set jobs.keep_count 100000
	stop_agent n1
	configure n1 jobs.keep_count=0
	start_agent n1
	await prints null job_field "${id}_1" node
	expect_equal '0:done 1:failed 2:running' "$(task_states "$id")"
}

test_a_bad_range_queues_nothing() {
	for range in 5-1 1-9:0 a '1,' -3 1-2%0 '1 2' 0-1000000 1:2 1%2%3 $'1\r'; do
		expect_exit 2 '--array .*: (expected|the|a step|its numbers|did not)' lsctl submit --array "$range" true
	done
	no_jobs_are_left
}

own_cluster 3
run_tests
