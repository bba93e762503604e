#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Dependencies, holds, priorities, signals and notifications; "why" and "usage".
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

# submit_word NODE WORD [OPTION]...: a job that adds WORD to the file "words".
submit_word() {
	at "$1" submit "${@:3}" sh -c 'echo "$0" >>words' "$2"
}

reason() {
	lsctl why --json "$1" | jq -r .reason
}

test_each_kind_of_dependency_across_origins() {
	mkfifo gate
	good=$(at n2 submit cat gate)
	bad=$(at n3 submit --after "$good" false)
	ids=("$(submit_word n1 after --after "$good")" "$(submit_word n1 any --after-any "$good,$bad")"
		"$(submit_word n2 fail --after-fail "$bad")")
	never=$(submit_word n1 never --after "$good" --after "$bad")
	never_either=$(submit_word n3 never --after-fail "$good")
	chained=$(submit_word n2 never --after "$never")
	expect_equal 'queued dependency' "$(job_state "$never") $(job_field "$never" reason)"
	expect_equal "The job $never waits for $good to succeed, for $bad to succeed." "$(at n3 why "$never")"
	[[ ! -e words ]]
	echo >gate
	lsctl wait "${ids[@]}"
	await_state "$never_either" killed
	await_state "$chained" killed
	expect_equal "it could never start: it had --after $bad, and that job failed" "$(job_field "$never" note)"
	expect_equal 'after any fail' "$(sort words | xargs)"
}

test_a_dependency_on_an_array_or_a_task() {
	mkfifo gate
	array=$(at n2 submit --array 0-1%1 sh -c '[ $LOADSHARE_ARRAY_INDEX = 0 ] || cat gate')
	whole=$(submit_word n1 whole --after "$array")
	lsctl wait "$(submit_word n1 task --after "${array}_0")"
	expect_equal queued "$(job_state "$whole")"
	echo >gate
	lsctl wait "$whole"
}

test_a_bad_dependency_queues_nothing() {
	expect_exit 1 '--after: you have no job 1234567' lsctl submit --after 1234567 true
	expect_exit 2 "--after-any: 'x' is not a job's id" lsctl submit --after-any 1234567,x true
	expect_exit 2 'at most 256' lsctl submit --after "$(seq -s , 257)" true
	no_jobs_are_left
	occupy n2
	expect_exit 2 'was not submitted' lsctl submit --after "$(lsctl jobs --json | jq -r '.[0].id')" true
}

test_a_dependency_outlasts_both_origins() {
	first=$(at n2 submit --hold --on n3 true)
	second=$(submit_word n1 second --after "$first")
	stop_agent n2 KILL
	stop_agent n1 KILL
	start_agent n1
	await prints dependency reason "$second"
	start_agent n2
	await_idle n1 n2 n3
	lsctl release "$first"
	lsctl wait "$second"
}

test_a_hold_lasts_over_a_restart() {
	first=$(submit_gated gate --on n1)
	await has_run 1
	held=$(submit_word n1 held --on n1)
	at n2 hold "$held"
	expect_exit 1 "the job $first has started" lsctl hold "$first"
	stop_agent n1
	start_agent n1
	await prints 'n1:up n2:up n3:up' health n1
	later=$(submit_word n1 later --on n1)
	echo >gate
	lsctl wait "$later"
	expect_match "is held; 'lsctl release $held'" "$(lsctl why "$held")"
	expect_equal 'jobs changed: 1' "$(lsctl release --state queued)"
	lsctl wait "$held"
	expect_equal 'later held' "$(xargs <words)"
}

test_the_highest_priority_starts_first() {
	first=$(submit_gated gate --on n2)
	await has_run 1
	ids=("$(submit_word n1 low --on n2 --priority -1)" "$(submit_word n1 usual --on n2)"
		"$(submit_word n1 high --on n2 --priority 5)" "$(submit_word n1 raised --on n2)")
	lsctl priority --to 9 "${ids[3]}"
	echo >gate
	lsctl wait "${ids[@]}"
	expect_equal 'raised high usual low' "$(xargs <words)"
}

test_killing_many_jobs_starts_none() {
	for round in {1..10}; do
		for node in n1 n2 n3; do
			at $node submit --name "sweep" sh -c 'echo >>ran; exec sleep 600' "$round"
		done
	done >ids
	other=$(lsctl submit --hold true)
	await has_run 3
	mapfile -t ids <ids
	lsctl kill "${ids[@]:0:20}" "${ids[@]:25}" "${ids[@]:20:5}"
	await prints 1 eval 'lsctl jobs --json | jq length'
	has_run 3
	expect_equal 30 "$(lsctl jobs --json --name sweep --state killed | jq length)"
	expect_equal 'jobs killed: 1' "$(lsctl kill --name true)"
	expect_equal killed "$(job_state "$other")"
}

test_more_jobs_than_one_page_are_killed_by_state() {
	first=$(submit_gated gate --on n3)
	defer kill_own_jobs
	await has_run 1
	seq 300 | xargs -P 2 -n 1 lsctl submit --on n3 true >ids
	expect_equal 'jobs killed: 300' "$(at n2 kill --state queued)"
	expect_equal "$first" "$(lsctl jobs --json | jq -r '.[].id')"
	expect_exit 1 "'waiting' is not supported" lsctl kill --state waiting
}

test_a_signal_reaches_a_running_job() {
	id=$(lsctl submit --on n2 sh -c 'trap "echo caught; exit 7" USR1; echo >ran; sleep 600 & wait')
	held=$(lsctl submit --hold true)
	await has_run 1
	expect_exit 1 'has not started' lsctl kill --signal usr1 "$held"
	expect_exit 2 'expected a signal' lsctl kill --signal USR9 "$id"
	lsctl kill --signal SIGUSR1 "$id"
	lsctl release "$held"
	expect_exit 7 '^$' lsctl wait "$held" "$id" "$(lsctl submit false)"
	expect_equal caught "$(lsctl logs "$id")"
}

test_a_notification_gets_the_record_once() {
	notify='jq -r "[.id, .state, .tasks.failed, env.WORD] | @tsv" >>told'
	array=$(WORD=a lsctl submit --array 1-4 --notify "$notify" false)
	killed=$(WORD=b lsctl submit --hold --notify "$notify" true)
	expect_exit 1 'did not succeed' lsctl wait "$array"
	await test -s told
	kill_own_jobs
	await prints 2 grep -c . told
	expect_equal "$array failed 4 a $killed killed b" "$(xargs <told)"
	stop_agent n1
	start_agent n1
	lsctl wait "$(lsctl submit true)"
	expect_equal 2 "$(wc -l <told)"
}

test_a_notification_does_not_wait_for_a_cpu() {
	await_idle n1 n2 n3
	lsctl submit --array 1-3 sh -c 'echo >>ran; exec sleep 600' >/dev/null
	defer kill_own_jobs
	await has_run 3
	lsctl kill "$(lsctl submit --notify 'touch told' true)"
	await test -e told
}

test_why_goes_node_by_node() {
	first=$(submit_gated gate --on n1)
	defer kill_own_jobs
	await has_run 1
	lsctl drain n2
	defer lsctl undrain n2
	id=$(lsctl submit --require 'name != "n3"' --mem 64M true)
	await prints resources reason "$id"
	expect_equal "The job $id waits for a suitable node to have room for --cpus 1 --mem 64M.
  n1 has free only 0 of the 1 CPUs that the job needs.
  n2 is draining.
  n3 does not meet the job's requirement." "$(lsctl why "$id" | sed 's/ It should.*//')"
	expect_match "$id .*# 1 CPU, 64M; reason: resources" "$(lsctl jobs)"
	expect_equal "The job $first is running on n1." "$(lsctl why "$first")"
}

test_a_node_that_is_down_is_named() {
	id=$(at n3 submit --hold true)
	defer kill_own_jobs
	stop_agent n3
	await prints 'n1:up n2:up n3:down' health n1
	expect_exit 0 'jobs may be missing, since these nodes are down: n3$' lsctl jobs
	expect_exit 0 'left out.*: n3$' lsctl usage
	expect_equal unreachable "$(reason "$id")"
	start_agent n3
	await_idle n1 n2 n3
}

test_usage_counts_every_kind_of_job() {
	ln -s "$(type -P sh)" spinner
	spin=(./spinner -c 'i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done')
	lsctl run --on n2 "${spin[@]}"
	lsctl wait "$(lsctl submit --on n3 "${spin[@]}")"
	printf 'true\n%.0s' {1..25} >lines
	lsctl batch lines 2>/dev/null
	await no_jobs_are_left
	stop_agent n3
	start_agent n3
	await_idle n1 n2 n3
	lsctl usage --json --by name >totals
	expect_json '.[] | select(.name == "spinner") | .jobs == 2 and .cpu_seconds > 0.02 and .gpu_seconds == 0' totals
	expect_json '.[] | select(.name == "batch") | .jobs == 25' totals
	expect_equal "$(jq 'map(.jobs) | add' totals)" "$(lsctl usage --json --by node --since 1h | jq 'map(.jobs) | add')"
	expect_equal '[]' "$(lsctl usage --json --since 2999-01-01)"
	expect_exit 2 'expected a duration' lsctl usage --since yesterday
}

own_cluster 3
run_tests
