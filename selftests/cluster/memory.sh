#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# By default, a node that is short of memory takes no jobs.

source ./nodes.sh

# lacking: the names of the nodes that lack memory, or "none".
lacking() {
	lsctl nodes --json | jq -r 'map(select(.lacks_memory).name) | .[0] //= "none" | join(" ")'
}

# Leaves n2 with 64 MiB, in a tmpfs, which the kernel cannot reclaim.
fill_n2() {
	defer on n2 umount /var/tmp
	# shellcheck disable=SC2016 # for the job's shell
	on n2 sh -ec 'mount -t tmpfs -o size=100% ballast /var/tmp
		fallocate -l "$(awk "/^MemAvailable/ { print \$2 - 65536 }" /proc/meminfo)K" /var/tmp/ballast'
	await_lsctl prints n2 lacking
}

test_a_node_short_of_memory_gets_none_of_8_jobs() {
	local i

	expect_equal none "$(lacking)"
	fill_n2
	shows n2 up overloaded
	expect_match 'problem +memory +n2: short, so the node takes no jobs: [0-9]+ MiB' \
		"$(cd / && expect_exit 1 '^$' lsctl doctor)"
	force_state n1 overloaded
	force_state n3 underloaded
	for ((i = 0; i < 8; i++)); do
		expect_equal n3 "$(where automaton)"
	done

	on n2 rm /var/tmp/ballast
	await_lsctl prints none lacking
	await_lsctl shows n2 up underloaded
}

test_an_administrators_rule_keeps_its_meaning() {
	fill_n2
	defer lsctl set --on n2 load.rule auto
	lsctl set --on n2 load.rule runqueue
	await_lsctl shows n2 up underloaded
	expect_equal none "$(lacking)"
	lsctl set --on n2 load.rule 'any runqueue free_memory'
	await_lsctl prints n2 lacking
}

run_tests
