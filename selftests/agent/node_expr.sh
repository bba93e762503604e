#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# --require and --order, between real agents. unit/expression.c has the language.
# shellcheck disable=SC2016

source ../lib/agents.sh

where() {
	lsctl run -n "$@" printenv LOADSHARE_NODE
}

listed() {
	lsctl nodes --json "$@" | jq -r '[.[].name] | join(" ")'
}

start_mixed_cluster() {
	own_cluster
	configure n1
	configure n2 node.cpus=4 node.labels='fast_disk lab3'
	configure n3 node.cpus=2 node.labels=lab3
	for node in n1 n2 n3; do
		start_agent $node
	done
	await_idle n1 n2 n3
}

test_a_requirement_selects_nodes() {
	start_mixed_cluster
	expect_equal 'n2 n3' "$(listed --require 'lab3 && free_memory > 1')"
	expect_equal n1 "$(listed --require "cpus < 2 && arch == '$(uname -m)' && role == server")"
	expect_equal n2 "$(where --require 'free_memory > 1 && fast_disk')"
	expect_equal n3 "$(lsctl place --require 'lab3 && !fast_disk' --policy central)"
	expect_equal 'n2: x,n3: x' "$(lsctl each --require lab3 echo x | sort | paste -sd ,)"
}

test_a_label_outranks_a_newer_quantity_of_its_name() {
	own_cluster
	configure n1
	configure n2 'node.labels=io_pressure gpu_memory'
	start_agent n1
	start_agent n2
	await_idle n1 n2
	expect_equal n2 "$(listed --require io_pressure)"
	expect_equal n2 "$(listed --require gpu_memory)"
	expect_equal n1 "$(where --require 'io_pressure == 0')"
	expect_equal 'n1 n2' "$(listed --require 'cpu_pressure <= 100 && memory_pressure <= 100')"
}

test_an_order_overrides_local_preference_and_can_be_set_for_the_cluster() {
	start_mixed_cluster
	expect_equal 'n2 n3 n1' "$(listed --order -cpus)"
	expect_equal n2 "$(where --order -cpus)"
	expect_equal n1 "$(where)"
	lsctl set --all placement.order 'name != n3'
	expect_equal 'n3 n1 n2' "$(listed)"
	expect_equal 'n3 n3' "$(where) $(lsctl place)"
	expect_equal 'n2 n1 n1' "$(where --order -cpus) $(where --policy local) $(where --on n1)"
	lsctl set --all placement.order ''
	await_idle n1 n2 n3
	expect_equal n1 "$(where)"
}

test_a_mistake_is_refused_with_its_column() {
	own_cluster 1
	expect_exit 125 "requirement 'cpus >', at column 7" where --require 'cpus >'
	expect_exit 2 "at column 6: 'free_mem' is neither" lsctl nodes --require '1 && free_mem > 4'
	expect_exit 2 "order 'fast', at column 1" lsctl submit --order fast true
	expect_exit 2 'at most 1000 bytes' lsctl each --require "$(printf '!%.0s' {1..1000})1" true
	expect_exit 1 'at column 2' lsctl set placement.order '-cups'
	expect_exit 125 'give --require once' where --require 1 --require 1
}

test_a_requirement_that_no_node_meets_fails_at_once() {
	start_mixed_cluster
	for requirement in gpu_box 'free_memory > 1e12' 'syscalls >= 0'; do
		expect_exit 125 "no node meets the requirement '$requirement'" where --require "$requirement"
		expect_exit 1 'no node meets' lsctl submit --require "$requirement" true
		expect_exit 1 'no node meets' lsctl place --require "$requirement"
		expect_exit 1 'no node meets' lsctl each --require "$requirement" true
	done
	expect_equal '[]' "$(lsctl nodes --json --require gpu_box)"
	expect_exit 125 'n1 does not meet' where --on n1 --require lab3
	expect_exit 125 'any such node .* the most is 2' where --cpus 3 --require '!fast_disk'
}

test_a_queued_job_keeps_its_requirement_and_holds_up_no_other() {
	own_cluster 2
	occupy n2
	first=$!
	id=$(lsctl submit --require 'name == n2' printenv LOADSHARE_NODE)
	lsctl wait "$(lsctl submit true)"
	stop_agent n1
	start_agent n1
	kill $first
	expect_equal n2 "$(lsctl logs -f "$id")"
}

test_a_waiting_job_outlasts_a_load_that_fails_its_requirement() {
	own_cluster 1 placement.policy=delay
	occupy n1
	first=$!
	spawn lsctl run -n --require 'running < 2' echo ran >out
	await has_queued_job
	occupy n1
	kill $first $!
	await prints ran cat out
}

test_waiting_requirements_are_limited() {
	own_cluster 1
	occupy n1
	requirement=1$(printf '||1%.0s' {1..333})
	for size in {10..18}; do
		lsctl submit --mem "$((8 << size))K" --require "$requirement" true
	done
	expect_exit 1 'limit of 8192 bytes' lsctl submit --require 1 true
	lsctl submit true
}

test_each_can_take_one_node_of_an_architecture() {
	own_cluster 2
	configure n3
	# shellcheck disable=SC2317 # start_agent calls it
	exec_on() { exec setarch linux32 "${@:2}"; }
	start_agent n3
	await_idle n1 n2 n3
	occupy n1
	expect_equal 'n2: x,n3: x' "$(lsctl each --per arch echo x | sort | paste -sd ,)"
	expect_equal n3 "$(where --require "arch != $(uname -m)")"
}

# The file is in the build directory, since /tmp may be in memory. The writing goes on until the
# agent's next sample of the rate has seen it.
test_writing_shows_in_the_disk_rate() {
	own_cluster 1
	defer rm -f "$OLDPWD/written"
	await eval 'dd if=/dev/zero of="$OLDPWD/written" bs=1M count=4 conv=fsync status=none &&
		[[ $(listed --require "disk_rate > 4000") == n1 ]]'
}

run_tests
