#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# "lsctl exec" runs a command inside a running job. node/gpus.sh tests its cgroup and devices.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

# start_job [OPTION]...: sets "id". The job has all of n2, and runs until "gate" is written to.
start_job() {
	mkdir work
	mkfifo gate
	id=$(WORD=job TERM=old lsctl submit --on n2 --cpus 2 --gpus 1 --chdir work "$@" \
		sh -c 'env >../environment; echo >../started; cat ../gate')
	await test -s started
	await_state "$id" running
}

test_it_has_the_environment_of_the_job_and_exits_as_its_command() {
	start_job
	expect_equal "$(sort environment)" "$(WORD=caller OTHER=1 lsctl exec "$id" -- sh -c 'env; true' | sort)"
	expect_equal "n2 $id 7 $PWD/work input" \
		"$(lsctl exec "$id" sh -c 'echo $LOADSHARE_NODE $LOADSHARE_JOB $CUDA_VISIBLE_DEVICES $(pwd -P) $(cat)' <<<input)"
	expect_exit 3 '^$' lsctl exec -n "$id" -- sh -c 'exit 3'
	expect_match '^new /dev/pts/' "$(TERM=new lsctl exec -t "$id" sh -c 'echo $TERM $(tty)' </dev/null)"
	echo >gate
	lsctl wait "$id"
}

test_it_is_killed_when_the_job_ends_even_after_a_restart() {
	start_job
	spawn lsctl exec -n "$id" sh -c 'trap "" TERM; echo $$ >../pid; sleep infinity' 2>errors
	step=$!
	await test -s pid
	stop_agent n2
	start_agent n2
	await lsctl exec -n "$id" true
	echo >gate
	expect_status 137 "$step"
	expect_match 'the job that it ran inside has ended' "$(<errors)"
	[[ ! -e /proc/$(<pid) ]]
	lsctl wait "$id"
}

test_it_is_killed_if_the_job_ended_while_the_agent_was_away() {
	start_job
	spawn lsctl exec -n "$id" sh -c 'echo $$ >../pid; sleep infinity' 2>errors
	step=$!
	await test -s pid
	stop_agent n2
	echo >gate
	start_agent n2
	expect_status 143 "$step"
	expect_match 'the job that it ran inside has ended' "$(<errors)"
}

test_a_task_is_entered_even_on_a_draining_node() {
	start_job --array 4-4
	expect_exit 125 "is an array; name one of its tasks" lsctl exec "$id" true
	expect_equal 4 "$(lsctl exec -n "${id}_4" printenv LOADSHARE_ARRAY_INDEX)"
	lsctl drain n2
	defer lsctl undrain n2
	await eval '[[ $(lsctl run -n --on n2 true 2>&1) == *"n2 is draining"* ]]'
	expect_equal n2 "$(lsctl exec -n "${id}_4" printenv LOADSHARE_NODE)"
	echo >gate
	lsctl wait "$id"
}

test_only_a_running_job_is_entered() {
	id=$(lsctl submit --hold true)
	expect_exit 125 "the job $id is queued, not running" lsctl exec "$id" touch ran
	lsctl release "$id"
	lsctl wait "$id"
	expect_exit 125 "the job $id is done, not running" lsctl exec "$id" touch ran
	expect_exit 125 'you have no job 1234567' lsctl exec 1234567 touch ran
	expect_exit 125 "'ls' is not a job's id" lsctl exec ls -l
	[[ ! -e ran ]]
}

own_cluster 2 node.cpus=2 jobs.gpus=7
run_tests
