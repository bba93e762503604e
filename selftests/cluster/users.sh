#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Users take turns at a node, wherever they submit from.

source ./nodes.sh

order=/mnt/shared/order
submit=(lsctl submit --on n3 sh -c)

test_users_on_different_nodes_take_turns() {
	local first

	defer rm $order
	install -m 666 /dev/null $order
	cd /
	first=$(as tester "${submit[@]}" "echo tester >>$order; exec sleep infinity")
	defer lsctl kill "$first"
	await has_lines $order 1
	for _ in 1 2 3; do
		as tester "${submit[@]}" "echo tester >>$order"
	done
	as rival lsctl run -n --on n2 sh -c '"$@" && "$@"' - "${submit[@]}" "echo rival >>$order"
	lsctl kill "$first"
	await has_lines $order 6
	expect_equal 'tester rival tester rival tester tester' "$(paste -sd ' ' $order)"
}

run_tests
