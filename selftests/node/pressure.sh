#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Real stalls on memory overload a node, unless they are only at a job's own limit.
# shellcheck disable=SC2016,SC2119

source ../lib/guest.sh

# The guest caches the host's files as it would those on a disk. Together these are about 90 MiB.
build=$(realpath ../..)
reader=(sh -c 'while :; do cat "$@" >/dev/null; done' sh "$build"/fuzz/bin/* "$build"/sanitized/bin/*
	"$build"/{fuzz,sanitized}/obj/parts.a)

# Leaves stalls as the only way to overload the node.
mind_only_stalls() {
	local name

	for name in runqueue free_memory memory_pressure; do
		restore_later threshold/$name
	done
	write_sysfs threshold/runqueue 1000
	write_sysfs threshold/free_memory 0
	write_sysfs threshold/memory_pressure 3
}

stalls() {
	local percent

	read -r percent <"$sysfs/load/memory_pressure" && ((${percent%.*} >= 3))
}

lacks_memory() {
	[[ $(lsctl status --json) =~ \"lacks_memory\":\ *true ]]
}

test_a_job_at_its_own_limit_does_not_overload_the_node() {
	local i

	mind_only_stalls
	echo 1 >/proc/sys/vm/drop_caches
	spawn lsctl run -n --mem 16M "${reader[@]}"
	await stalls
	# For longer than the agent takes to see that the machine reclaims.
	for ((i = 0; i < 15; i++)); do
		await stalls
		expect_sysfs state underloaded
		sleep 0.2
	done
	restore_later rule
	write_sysfs rule memory_pressure
	await sysfs_is state overloaded
}

test_a_thrashing_machine_is_overloaded_until_it_has_room() {
	mind_only_stalls
	mkdir ballast
	mount -t tmpfs -o size=100% ballast ballast
	defer umount ballast
	fallocate -l "$(awk '/^MemAvailable/ { print $2 - 32768 }' /proc/meminfo)K" ballast/file
	spawn "${reader[@]}"
	await sysfs_is state overloaded
	await_lsctl lacks_memory
	kill $!
	rm ballast/file
	await sysfs_is state underloaded
}

test_the_default_works_without_pressures() {
	mkdir empty
	defer restart_agent
	mount --bind empty /proc/pressure
	defer umount /proc/pressure
	restart_agent
	await sysfs_is state underloaded
	lsctl status --json | expect_json '.rule == "auto" and .load.memory_pressure == null'
	expect_exit 1 'no /proc/pressure' lsctl set load.rule io_pressure
}

run_tests
