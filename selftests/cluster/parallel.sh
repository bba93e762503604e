#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Jobs that are submitted with --ranks. Each node has one CPU.
# shellcheck disable=SC2016

source ./nodes.sh
source ../lib/jobs.sh

roll_call=$PWD/../lib/roll_call
log=/mnt/shared/parallel

submit() {
	lsctl submit --chdir / "$@"
}

test_mpirun_waits_for_all_its_nodes_and_is_not_passed() {
	defer rm -f $log $log.go
	first=$(submit --on n3 sh -c 'until [ -e $0.go ]; do sleep 0.3; done' $log)
	await_state "$first" running
	parallel=$(submit --ranks 3 --script - "$roll_call" $log <<<$'#!/bin/sh\nmpirun "$1" && echo parallel >>"$2"')
	await prints '[0,0,0]' eval 'lsctl nodes --json | jq -c "map(.spare.cpus)"'
	later=$(submit sh -c 'echo later >>$0' $log)
	expect_equal 'queued 3' "$(job_state "$parallel") $(job_field "$parallel" ranks)"
	touch $log.go
	lsctl wait "$parallel" "$later"
	expect_equal 'n1 n2 n3' "$(lsctl logs "$parallel" | xargs -n 1 | sort | xargs)"
	expect_equal 'parallel later' "$(xargs <$log)"
}

# Each could hold one of the two free nodes, and wait for the other's.
test_two_from_different_origins_take_turns() {
	local turn='echo in $LOADSHARE_SIZE >>$0; echo out >>$0'

	defer rm -f $log
	older=$(submit --hold --ranks 3 sh -c "$turn" $log)
	lsctl drain n3
	defer lsctl undrain n3
	newer=$(on n2 lsctl submit --hold --ranks 2 --exclusive sh -c "$turn" $log)
	lsctl release "$older"
	await prints unreachable job_field "$older" reason
	lsctl undrain n3
	lsctl release "$newer"
	lsctl wait "$older" "$newer"
	expect_match '^in [23] out in [23] out$' "$(xargs <$log)"
}

test_too_many_ranks_are_refused() {
	expect_exit 1 'room for 3 of the 4 ranks' submit --ranks 4 true
	expect_exit 2 'need --ranks' submit --exclusive true
}

run_tests
