#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Where jobs go, with real agents. unit/placer.c has the policies' finer points.
# shellcheck disable=SC2016

source ../lib/agents.sh

where() {
	lsctl run "$@" printenv LOADSHARE_NODE
}

# learned FILTER [OPTION]...: the sum of the jq FILTER over all the automaton's actions.
learned() {
	lsctl automaton --json "${@:2}" | jq "[.states[].actions[] | $1] | add"
}

test_a_free_node_keeps_its_job() {
	own_cluster 3
	expect_equal n1 "$(lsctl place)"
	expect_exit 0 'running on n1 because it is local and was free' lsctl run -v true
}

test_a_busy_node_sends_a_job_to_the_free_node() {
	own_cluster 3
	occupy n1
	occupy n2
	await prints 'overloaded overloaded underloaded' states n1
	expect_equal n3 "$(lsctl place --json | jq -r .node)"
	expect_equal n3 "$(where)"
	expect_equal 1 "$(learned .rewards)"
	expect_equal 639 "$(learned 'select(.node == "n3") | .probability * 1000 | floor')"
}

test_a_job_goes_to_the_least_loaded_node_when_all_are_busy() {
	own_cluster 3
	for node in n1 n1 n2 n3 n3; do
		occupy $node
	done
	await prints '2 1 2' job_counts n1
	expect_equal n2 "$(where)"
}

test_thirty_at_once_land_evenly() {
	own_cluster 3
	for _ in {1..30}; do
		spawn lsctl run -n sh -c 'echo $LOADSHARE_NODE >>landed; exec sleep 600'
	done
	await eval '[[ -e landed && $(wc -l <landed) == 30 ]]'
	for node in n1 n2 n3; do
		expect_between 8 12 "$(grep -c $node landed)"
	done
}

test_classic_learns_in_the_state_that_it_was_in() {
	own_cluster 3 placement.policy=automaton-classic
	occupy n1
	occupy n2
	for _ in {1..12}; do
		await prints 'overloaded overloaded underloaded' states n1
		where
	done >landed
	expect_equal "$(awk '{ ran[$1]++ } END { print ran["n3"] + 0, ran["n2"] + 0 }' landed)" \
		"$(learned .rewards) $(learned .penalties)"
	expect_equal '[["n2",0],["n3",12]]' "$(lsctl automaton --json |
		jq -c '.states | map([.first_free, ([.actions[] | .rewards + .penalties] | add)])')"
	expect_equal 0 "$(learned .rewards --policy automaton)"
}

test_local_stays_and_one_node_is_enough() {
	own_cluster 2
	occupy n1
	expect_equal n1 "$(where --policy local)"
	stop_agent n2
	await prints 'n1:up n2:down' health n1
	expect_equal n1 "$(where)"
	expect_equal n1 "$(where --policy automaton-classic)"
}

test_a_client_takes_no_jobs() {
	own_cluster
	configure n1 node.role=client
	start_agent n1
	expect_exit 125 'no node that takes jobs is up' where
	configure n2
	start_agent n2
	await_idle n1 n2
	expect_equal n2 "$(where)"
	expect_exit 125 'n1 is a client' where --on n1
}

run_tests
