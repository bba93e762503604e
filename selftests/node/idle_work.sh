#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Work of the idle class is not load, unless it is a job or a gang.

source ../lib/guest.sh

# restart_with LINE...
restart_with() {
	printf '%s\n' "$(</etc/loadshare/loadshare.conf)" "$@" >conf
	defer restart_agent
	restart_agent --config "$PWD/conf"
}

# The CPU is never idle, and yet the node is free.
is_busy_but_underloaded() {
	sysfs_is load/idle 0 && sysfs_is load/runqueue 0 && sysfs_is state underloaded
}

start_idle_spinner() {
	await sysfs_is state underloaded
	spawn chrt --idle 0 "${spinner[@]}"
	await is_busy_but_underloaded
}

# is_steady_at TASKS: for longer than the /proc meter takes to look at its tasks again.
is_steady_at() {
	local i

	for ((i = 0; i < 8; i++)); do
		sysfs_is load/runqueue "$1" && sysfs_is reserved 0 || return
		sleep 0.2
	done
}

# expect_load TASKS COMMAND...: COMMAND is given a spinner to run.
expect_load() {
	rm -f started
	spawn "${@:2}" sh -c 'echo >started; while :; do :; done'
	await test -e started
	await is_steady_at "$1"
	expect_sysfs state overloaded
	kill $!
	await is_gone $!
	await is_busy_but_underloaded
}

expect_only_jobs_and_other_classes_to_count() {
	start_idle_spinner
	expect_load 1 nice -n 19
	expect_load 1 lsctl run -n --class guest
	expect_load 1 chrt --idle 0 lsctl run -n
}

test_with_bpf() {
	status_is source bpf
	expect_only_jobs_and_other_classes_to_count
}

test_with_proc() {
	restart_with '[load]' 'source = proc'
	expect_only_jobs_and_other_classes_to_count
}

test_gangs_count_between_their_windows() {
	start_idle_spinner
	expect_load 1 lsctl gang run --ranks 1 --share 10
	# Its member stays in our cgroup, so all idle work counts while it lasts.
	expect_load 2 lsctl gang join name --share 10 --
}

test_without_cgroups_all_idle_work_counts_while_a_job_runs() {
	restart_with '[jobs]' 'cgroups = no'
	start_idle_spinner
	expect_load 2 lsctl run -n --class guest
}

run_tests
