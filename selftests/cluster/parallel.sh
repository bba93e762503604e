#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Jobs that are submitted with --ranks. Each node has one CPU.
# shellcheck disable=SC2016

source ./nodes.sh
source ../lib/jobs.sh

roll_call=$PWD/../lib/roll_call
log=/mnt/shared/parallel

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

submit() {
	lsctl submit --chdir / "$@"
}

spare_cpus() {
	lsctl nodes --json | jq -c 'map(.spare.cpus)'
}

# clock_has_passed NODE ID: whether a job that NODE submits now is newer than the job ID. A job's
# age is by its origin's clock, and the guests' clocks start up to a second apart.
clock_has_passed() {
	local submitted

	submitted=$(job_field "$2" submitted) && (($(on "$1" date +%s) > ${submitted%.*}))
}

# holds ID RANKS
holds() {
	local why

	why=$(lsctl why "$1") && echo "$why" && [[ $why == *"holds $2 of"* ]]
}

# Runs a job on n3 until $log.go is made.
occupy_n3() {
	defer rm -f $log $log.go
	defer kill_own_jobs
	await_state "$(submit --on n3 sh -c 'until [ -e $0.go ]; do sleep 0.3; done' $log)" running
}

# The newer job holds two nodes when the older one comes, and each could then wait for the other.
test_jobs_wait_for_all_their_nodes_oldest_first_and_keep_what_they_hold() {
	occupy_n3
	older=$(submit --hold --ranks 3 --script - "$roll_call" $log <<<$'#!/bin/sh\nmpirun "$1" && echo older >>"$2"')
	await clock_has_passed n2 "$older"
	newer=$(on n2 lsctl submit --ranks 3 sh -c 'echo newer $LOADSHARE_SIZE >>$0' $log)
	await prints '[0,0,0]' spare_cpus
	expect_equal 'queued 3' "$(job_state "$newer") $(job_field "$newer" ranks)"
	lsctl release "$older"
	await eval 'holds "$newer" 0 && holds "$older" 2'
	await clock_has_passed n1 "$newer"
	later=$(submit sh -c 'echo later >>$0' $log)
	touch $log.go
	lsctl wait "$older" "$newer" "$later"
	expect_equal 'n1 n2 n3' "$(lsctl logs "$older" | xargs -n 1 | sort | xargs)"
	expect_equal 'older newer 3 later' "$(xargs <$log)"
}

# Every node must take the same job for the older, or each job could keep a part for ever.
test_jobs_go_in_the_order_of_their_origins_clocks() {
	occupy_n3
	on n2 date -s '-10 minutes'
	defer on n2 date -s '+10 minutes'
	first=$(submit --ranks 3 sh -c 'echo first >>$0' $log)
	await holds "$first" 2
	second=$(on n2 lsctl submit --ranks 3 sh -c 'echo second >>$0' $log)
	await holds "$second" 2
	touch $log.go
	lsctl wait "$first" "$second"
	expect_equal 'second first' "$(xargs <$log)"
}

test_a_job_holds_nothing_while_one_of_its_nodes_is_away() {
	defer kill_own_jobs
	id=$(submit --hold --ranks 3 --on n2,n3 --exclusive --mem 64M printenv LOADSHARE_HOSTS)
	lsctl drain n3
	defer lsctl undrain n3
	lsctl release "$id"
	await prints unreachable job_field "$id" reason
	expect_equal '[1,1,1]' "$(spare_cpus)"
	lsctl undrain n3
	lsctl wait "$id"
	expect_equal n2:2,n3:1 "$(lsctl logs "$id")"
}

test_too_many_ranks_are_refused() {
	expect_exit 1 'room for 3 of the 4 ranks' submit --ranks 4 true
	expect_exit 2 'need --ranks' submit --exclusive true
}

run_tests
