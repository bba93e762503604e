#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What becomes of a queue whose origin sleeps, dies, is cut off or is drained.
# shellcheck disable=SC2016

source ../lib/faults.sh

log_index='echo $LOADSHARE_ARRAY_INDEX >>ran'

# start_nodes ROLE...: of n1, n2 and so on. The seed is n2.
start_nodes() {
	local number

	own_machines 0
	for ((number = 1; number <= $#; number++)); do
		configure "n$number" "node.role=${!number}" cluster.lease_s=10 "cluster.peers=$(address n2)"
		start_agent "n$number"
	done
	# shellcheck disable=SC2046
	await_all_up $(seq -f n%g $#)
}

# field_at NODE ID FIELD
field_at() {
	LOADSHARE_SOCKET=$nodes/$1.sock job_field "${@:2}"
}

test_a_night_goes_on_without_the_laptop() {
	start_nodes client server server
	mkfifo gate
	prepare=$(lsctl submit cat gate)
	sweep=$(lsctl submit --after "$prepare" --array 1-8 sh -c "$log_index")
	collect=$(lsctl submit --after "$sweep" --notify 'touch told' sh -c 'sort -n ran | xargs')
	expect_match '^n[23]$' "$(job_field "$collect" origin)"
	cut_power n1
	echo >gate
	at n3 wait "$collect"
	expect_equal '1 2 3 4 5 6 7 8' "$(at n2 logs "$collect")"
	await test -e told
}

test_a_job_stays_until_a_server_is_up() {
	start_nodes client server
	stop_agent n2
	await prints 'n1:up n2:down' health n1
	expect_exit 0 'no server is up to take the job, so the job stays on this node' lsctl submit --hold true >id
	expect_equal n1 "$(job_field "$(<id)" origin)"
	start_agent n2
	await prints n2 job_field "$(<id)" origin
	stop_agent n1
	at n2 release "$(<id)"
	at n2 wait "$(<id)"
}

test_a_drained_server_hands_over_its_queue() {
	start_nodes server server server
	mkfifo gate
	sweep=$(lsctl submit --on n3 --array 1-20 sh -c "$log_index"'; [ $LOADSHARE_ARRAY_INDEX != 3 ] || cat gate')
	last=$(lsctl submit --after "$sweep" true)
	await has_run 3
	lsctl drain
	expect_equal "[\"${sweep}_3\"]" "$(lsctl jobs --tasks --json | jq -c 'map(select(.origin == "n1").id)')"
	cut_power n1
	echo >gate
	at n2 wait "$last"
	expect_equal "$(seq 20)" "$(sort -n ran)"
}

test_a_job_with_retries_finishes_without_its_origin() {
	start_nodes server server server
	mkfifo gate
	id=$(submit_gated gate --on n2 --retries 1)
	attached=$PWD/attached
	spawn lsctl run -n --on n2 sh -c 'echo $$ >"$0"; exec sleep 600' "$attached" 2>/dev/null
	waiting=$(lsctl submit --on n2 true)
	await test -s ran -a -s attached
	at n2 set jobs.keep_count 0
	partition n1
	# The attached job's end shows that the lease is over.
	await is_gone "$(<attached)"
	await eval '[[ $(lsctl jobs --json | jq length) == 2 ]]'
	echo result >gate
	await prints 'done' field_at n2 "$id" state
	heal
	lsctl wait "$id" "$waiting"
	expect_equal 'gate n2' "$(<ran)"
}

test_a_dependency_waits_out_a_partition() {
	start_nodes server server server
	first=$(at n2 submit --on n2 --hold true)
	second=$(lsctl submit --on n1 --after "$first" true)
	partition n2
	await prints 'n1:up n2:down n3:up' health n1
	at n2 release "$first"
	at n2 wait "$first"
	expect_equal dependency "$(job_field "$second" reason)"
	heal
	lsctl wait "$second"
}

test_a_job_that_is_cut_off_beyond_the_lease_still_meets_a_dependency() {
	start_nodes server server server
	mkfifo gate
	array=$(lsctl submit --on n2 --array 0 sh -c "$log_index; cat gate")
	after=$(lsctl submit --on n1 --after "$array" true)
	await has_run 1
	partition n2
	await_state "${array}_0" lost
	expect_exit 1 "the origin of $array is down" at n2 kill --signal CONT "$array"
	echo >gate
	heal
	lsctl wait "$after"
}

run_tests
