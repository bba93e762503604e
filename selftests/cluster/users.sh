#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Users take turns at a node, wherever they submit from, and a batch and its history are one user's.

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
	# From root's job, since n3 could still count one of the rival's as held when the turns begin.
	on n2 setpriv --reuid rival --regid 2000 --clear-groups \
		sh -c '"$@" && "$@"' - "${submit[@]}" "echo rival >>$order"
	lsctl kill "$first"
	await has_lines $order 6
	# The rival has two turns in a row if the tester has used more lately.
	expect_match '^tester rival (tester rival|rival tester) tester tester$' "$(paste -sd ' ' $order)"
}

# Each line ends only when all three have begun, and keeps its node busy until then.
test_a_batch_fills_the_cluster_as_its_user() {
	# shellcheck disable=SC2016
	local line='echo $LOADSHARE_NODE $(id -un); mkdir $LOADSHARE_NODE; until [ -d n1 -a -d n2 -a -d n3 ]; do :; done'

	defer rm -r /mnt/shared/batch
	install -d -m 777 /mnt/shared/batch
	cd /mnt/shared/batch || return
	printf '%s\n' "$line" "$line" "$line" >lines
	expect_equal 'n1 tester n2 tester n3 tester' \
		"$(as tester lsctl batch --time 1m --log log lines | sort | paste -sd ' ')"
	as tester lsctl batch --dry-run lines
	expect_exit 1 'nothing to plan by' as rival lsctl batch --dry-run lines
}

test_doctor_finds_a_user_missing_on_a_node() {
	defer on n2 sed -i 's/^gone:/rival:/' /etc/passwd
	on n2 sed -i 's/^rival:/gone:/' /etc/passwd
	expect_exit 1 '^$' as rival env -C / lsctl doctor >report
	grep -E '^problem +user +n2: there is no account rival$' report
	grep -E '^ok +user +n1, n3: rival may run jobs$' report
}

run_tests
