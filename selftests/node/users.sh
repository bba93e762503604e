#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Users are kept from each other's jobs and from the node's controls, and take turns.

source ../lib/guest.sh
source ./private_agent.sh

# submit_secret: submits a job as rival, and waits until it has written its log. Sets $id.
submit_secret() {
	chmod 777 .
	id=$(as rival lsctl submit sh -c 'echo secret; : >written; exec sleep infinity')
	defer lsctl kill "$id"
	await test -e written
}

# expect_control_of_rivals_job USER
expect_control_of_rivals_job() {
	expect_match "$id +rival +running" "$(as "$1" lsctl jobs)"
	expect_equal secret "$(as "$1" lsctl logs "$id")"
	expect_equal 'jobs killed: 1' "$(as "$1" lsctl kill --user rival)"
	expect_exit 143 "killed by $1" as "$1" lsctl wait "$id"
}

# expect_control_of_node USER
expect_control_of_node() {
	defer lsctl undrain
	as "$1" lsctl drain
	status_is health draining
	as "$1" lsctl undrain
	expect_exit 1 'it is up' as "$1" lsctl forget "$(lsctl get node.name)"
}

test_only_root_reaches_anothers_job() {
	submit_secret
	expect_match $'^ID[^\n]*$' "$(as tester lsctl jobs --all)"
	expect_exit 1 "no job $id" as tester lsctl jobs "$id"
	expect_exit 1 "no job $id" as tester lsctl logs "$id"
	expect_exit 125 "no job $id" as tester lsctl wait "$id"
	expect_exit 1 "no job $id" as tester lsctl kill "$id"
	expect_exit 1 'only root and node.admin_group' as tester lsctl jobs --user rival
	expect_exit 1 'only root and node.admin_group' as tester lsctl kill --user rival
	expect_equal secret "$(as rival lsctl logs "$id")"
	expect_control_of_rivals_job root
}

test_spool_and_journal_are_unreadable() {
	local state=/var/lib/loadshare log file

	lsctl wait "$(as rival lsctl submit echo hidden)"
	log=$(grep -rlx hidden $state --include '*.stdout')
	for file in "$log" "${log%/*}" $state/journal.db{,-wal}; do
		test -e "$file"
		expect_exit 1 'Permission denied' as tester cat "$file"
	done
}

test_only_root_controls_the_node() {
	local key=/etc/loadshare/cluster.key old

	old=$(<$key)
	expect_exit 1 'only root and node.admin_group' as tester lsctl drain
	expect_exit 1 'only root and node.admin_group' as tester lsctl undrain
	expect_exit 1 'only root and node.admin_group' as tester lsctl forget n1
	expect_exit 1 'only root may' as tester lsctl rekey
	expect_equal "$old" "$(<$key)"
	expect_control_of_node root
	lsctl rekey
	expect_no_match "$(grep '^key' <<<"$old")" "$(grep '^key' $key)"
}

test_admin_group_may_do_all_but_rekey() {
	start_private_agent root '[node]' 'admin_group = testers' \
		'[load]' 'source = proc' 'module = no' 'threshold.runqueue = 1000'
	submit_secret
	expect_control_of_rivals_job tester
	expect_control_of_node tester
	expect_exit 1 'only root may' as tester lsctl rekey
	expect_exit 1 'only root and node.admin_group' as rival lsctl drain
}

test_users_take_turns() {
	local user

	# So that neither user has any recent use.
	# shellcheck disable=SC2119
	restart_agent
	install -m 666 /dev/null order
	mkfifo -m 666 gate
	as tester lsctl submit sh -c 'echo tester >>order; read -r line <gate'
	await has_lines order 1
	for user in tester tester tester rival rival; do
		as $user lsctl submit sh -c 'id -un >>order'
	done
	echo >gate
	await has_lines order 6
	expect_equal 'tester rival tester rival tester tester' "$(paste -sd ' ' order)"
	await sysfs_is load/jobs 0
}

run_tests
