#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# submit, jobs, logs, wait and kill.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

test_an_id_works_from_any_node() {
	id=$(WORD=$'a\xff' lsctl submit --on n2 sh -c 'echo $WORD $PWD $LOADSHARE_JOB; echo oh >&2; exit 3')
	expect_exit 3 '^$' at n3 wait "$id"
	expect_exit 0 '^oh$' at n3 logs "$id" >out
	expect_equal $'a\xff'" $PWD $id" "$(<out)"
	expect_equal "$(id -un) n2 n1 failed 3" "$(at n3 jobs --all --json |
		jq -r ".[] | select(.id == \"$id\") | \"\(.user) \(.node) \(.origin) \(.state) \(.exit_status)\"")"
	no_jobs_are_left
}

test_it_outlives_the_shell_that_submitted_it() {
	mkfifo gate
	expect_exit 129 '^$' env --default-signal=HUP setsid bash -c 'lsctl submit cat gate >id; kill -HUP 0'
	echo still >gate
	lsctl wait "$(<id)"
	expect_equal still "$(lsctl logs "$(<id)")"
}

test_logs_are_exact() {
	head -c 3M /dev/urandom >data
	id=$(lsctl submit --json --on n2 cat data | jq -r .id)
	lsctl logs -f "$id" | cmp - data
}

test_following_shows_output_as_it_comes() {
	mkfifo gate
	id=$(lsctl submit sh -c 'echo first; cat gate')
	spawn lsctl logs -f "$id" >out
	await prints first cat out
	echo second >gate
	wait $!
	expect_equal $'first\nsecond' "$(<out)"
}

test_kill_takes_the_whole_tree() {
	id=$(lsctl submit --on n2 sh -c 'setsid sh -c "echo \$\$ >pid; exec sleep 600" & wait')
	await test -s pid
	at n3 kill "$id"
	expect_exit 143 "killed by $(id -un)" lsctl wait "$id"
	expect_equal killed "$(job_state "$id")"
	is_gone "$(<pid)"
	lsctl kill "$id"
}

test_kill_ends_a_job_that_ignores_sigterm() {
	id=$(lsctl submit sh -c 'trap "" TERM; : >ready; sleep 600')
	await test -e ready
	lsctl kill "$id"
	expect_exit 137 'killed by' lsctl wait "$id"
}

test_a_queued_job_that_is_killed_never_runs() {
	first=$(submit_gated a --on n2)
	await has_run 1
	second=$(submit_gated b --on n2)
	third=$(submit_gated c --on n2)
	expect_equal queued "$(job_state "$second")"
	lsctl kill "$second"
	lsctl kill "$first"
	: >c
	lsctl wait "$third"
	expect_equal 'a n2,c n2' "$(paste -sd , ran)"
	expect_equal killed "$(job_state "$second")"
}

test_an_attached_job_is_listed_and_can_be_killed() {
	spawn lsctl run --on n2 sh -c 'echo $LOADSHARE_JOB; exec sleep 600' >id 2>errors
	await test -s id
	expect_equal 'running false' "$(job_field "$(<id)" state) $(job_field "$(<id)" detached)"
	expect_exit 125 'has a client' lsctl wait "$(<id)"
	at n3 kill "$(<id)"
	expect_status 143 $!
	expect_match 'it was killed by' "$(<errors)"
}

test_time_limit() {
	expect_exit 143 'reached its --time limit' lsctl run --time 0.2s sleep 600
	expect_exit 143 'reached its --time limit' lsctl wait "$(lsctl submit --time 200ms sleep 600)"
}

has_used_cpu() {
	[[ $(job_field "$1" 'cpu_seconds >= 0.2') == true ]]
}

test_cpu_time_is_counted_while_it_runs_and_after() {
	id=$(lsctl submit sh -c 'sh -c "while :; do :; done" & wait')
	defer kill_own_jobs
	await has_used_cpu "$id"
	lsctl kill "$id"
	await_state "$id" killed
	has_used_cpu "$id"
}

test_a_missing_program() {
	id=$(lsctl submit no-such-program)
	expect_exit 127 "cannot run 'no-such-program' on n.: No such file" lsctl wait "$id"
	expect_exit 0 "cannot run 'no-such-program'" lsctl logs "$id"
}

test_a_directory_that_has_gone_fails_the_job() {
	first=$(submit_gated a --on n2)
	await has_run 1
	mkdir brief
	id=$(cd brief && lsctl submit --on n2 true)
	rmdir brief
	lsctl kill "$first"
	expect_exit 125 'did not run: n2 did not take the job: cannot enter .*/brief' lsctl wait "$id"
}

test_the_listed_command_is_quoted_and_has_no_control_characters() {
	id=$(lsctl submit true $'\e[2J\nx' "it's" $'\xff' "$(seq 1000)")
	expect_match "true '\?\[2J\?x' 'it'\\\\''s' '\?' '1\?2.*\.\.\.$" "$(lsctl jobs "$id")"
	lsctl wait "$id"
}

test_a_long_list_is_complete() {
	first=$(submit_gated a --on n3)
	defer kill_own_jobs
	seq 600 | xargs -P 2 -n 1 lsctl submit --on n3 true >ids
	at n2 jobs | awk 'NR > 1 { print $1 }' | sort | diff - <(sort ids - <<<"$first")
}

test_unknown_ids() {
	expect_exit 1 "'12x' is not a job's id" lsctl logs 12x
	expect_exit 1 'no job 12;' lsctl logs 12
	expect_exit 1 'no job 0123456789abcdef' lsctl kill 0123456789abcdef
	expect_exit 125 'no job 0123456789abcdef' lsctl wait 0123456789abcdef
}

own_cluster 3
run_tests
