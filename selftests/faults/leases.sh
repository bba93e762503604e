#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What becomes of running jobs whose node stays out of reach for longer than the lease.
# shellcheck disable=SC2016

source ../lib/faults.sh

# The job logs its node in the file $0, and "overlap" if an earlier attempt still holds the lock. On
# n3 it ends at once, and elsewhere it runs until the file "enough" exists.
job='exec 9>>"$0"; flock -n 9 || echo overlap >&9; echo "$LOADSHARE_NODE" >&9
	[ "$LOADSHARE_NODE" = n3 ] || until [ -e enough ]; do sleep 0.2; done'
elsewhere=(--require 'name != "n1"')

# Three jobs from n1 on n2, with n3 free to take over.
start_jobs() {
	own_machines 0
	configure n1 cluster.lease_s=10
	configure n2 cluster.lease_s=10 node.cpus=3
	configure n3 cluster.lease_s=10
	start_agent n1
	start_agent n2
	await_all_up n1 n2
	spawn lsctl run -n "${elsewhere[@]}" sh -c "$job" attached 2>errors
	client=$!
	plain=$(lsctl submit "${elsewhere[@]}" sh -c "$job" plain)
	retried=$(lsctl submit --retries 1 "${elsewhere[@]}" sh -c "$job" retried)
	await test -s attached -a -s plain -a -s retried
	start_agent n3
	await_all_up n1 n2 n3
}

expect_the_lease_ends() {
	local status=0

	await is_gone "$client"
	wait "$client" || status=$?
	expect_match '^125 .* is lost: n2 has been silent for 10 s' "$status $(<errors)"
	await_state "$plain" lost
	expect_exit 125 'is lost on n2' lsctl wait "$plain"
	await_state "$retried" 'done'
	expect_equal 'n2, n2, n2 n3' "$(xargs <attached), $(xargs <plain), $(xargs <retried)"
}

test_the_node_loses_power() {
	start_jobs
	cut_power n2
	expect_the_lease_ends
	heal
	start_agent n2
	await_all_up n1 n2 n3
	await no_jobs_are_left
	expect_equal 'lost done' "$(job_state "$plain") $(job_state "$retried")"
	expect_equal 'n2, n2 n3' "$(xargs <plain), $(xargs <retried)"
}

# The worst case: n2 still hears n1, and stops its jobs only because n1 stops renewing their leases.
test_the_node_keeps_running_but_cannot_be_heard() {
	start_jobs
	block_connections n2 n1
	block_connections n2 n3
	expect_the_lease_ends
	flock -n attached true
	# A job with no retries is left running. When it ends, its real state replaces "lost".
	expect_exit 1 '^$' flock -n plain true
	touch enough
	heal
	await prints 'done' eval 'LOADSHARE_SOCKET=$nodes/n3.sock job_state "$plain"'
}

run_tests
