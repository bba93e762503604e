#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Each agent measures its CPU's speed.

source ../lib/agents.sh

calibration() {
	at "$1" metrics | awk '/^loadshare_cpu_calibration/ { print $2 }'
}

# A core that is shared can spoil the early rounds.
agree() {
	local one other

	one=$(calibration n1) && other=$(calibration n2) &&
		((one > 0 && one * 10 <= other * 11 && other * 10 <= one * 11))
}

test_two_agents_on_one_machine_agree_within_a_tenth() {
	own_cluster 2 node.calibrate=yes
	expect_between 1000 10000000 "$(calibration n2)"
	await agree
}

test_a_node_that_does_not_calibrate_counts_as_typical() {
	own_cluster 2 node.calibrate=no
	expect_equal 0 "$(calibration n2)"
	expect_equal '[1,1]' "$(lsctl nodes --json | jq -c 'map(.speed)')"
}

run_tests
