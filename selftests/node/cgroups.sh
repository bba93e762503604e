#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Each job has a cgroup, which counts it, limits it and ends it.
# shellcheck disable=SC2016

source ../lib/guest.sh
source ./private_agent.sh

root=/sys/fs/cgroup

# hold NAME [OPTION]...: runs a job until the test ends. Sets $cgroup to its directory.
hold() {
	spawn lsctl run -n "${@:2}" sh -c 'read -r line </proc/self/cgroup; echo "$line"
		exec sleep infinity' >"$1"
	defer await is_gone $!
	defer kill $!
	await test -s "$1"
	cgroup=$root$(<"$1")
	cgroup=${cgroup/0::/}
}

test_each_job_has_its_own_until_it_ends() {
	local first

	hold a
	first=$cgroup
	hold b
	expect_match "^$root/loadshare/[^/]+$" "$cgroup"
	[[ $first != "$cgroup" ]]
	# The supervisor and the command.
	has_lines "$first/cgroup.procs" 2
	has_lines "$cgroup/cgroup.procs" 2

	cgroup=$(lsctl run -n sh -c "d=$root"'$(cut -c 4- /proc/self/cgroup); test -d $d && echo $d')
	await test ! -e "$cgroup"
	test -d "$first"
}

# has_used MICROSECONDS: whether $cgroup has used that much CPU time. Sets $used.
has_used() {
	read -r _ used <"$cgroup/cpu.stat"
	((used >= $1))
}

# The spinner is no descendant of the job, so nothing but the cgroup knows of it.
test_cpu_seconds_are_the_cgroups() {
	local id used counted

	mkfifo gate
	id=$(lsctl submit sh -c 'cut -c 4- /proc/self/cgroup >where; read -r line <gate')
	await test -s where
	cgroup=$root$(<where)
	has_used 0
	start_spinner
	echo $! >"$cgroup/cgroup.procs"
	await has_used $((2 * used + 500000))
	kill $!
	echo >gate
	[[ $(lsctl wait --json "$id") =~ \"cpu_seconds\":\ *([0-9.]+) ]]
	printf -v counted %.6f "${BASH_REMATCH[1]}"
	expect_between "$used" $((10 * used)) $((10#${counted/./}))
}

test_mem_is_enforced() {
	local fill=(dd if=/dev/zero of=/dev/null bs=24M count=1)

	lsctl run -n --mem 64M "${fill[@]}"
	expect_exit 137 'it ran out of memory' lsctl run -n --mem 16M "${fill[@]}"
}

test_a_job_that_loses_any_process_for_lack_of_memory_is_killed() {
	local line='dd if=/dev/zero bs=48M count=1 | cat >/dev/null' id

	id=$(lsctl submit --mem 32M sh -c "$line")
	expect_exit 137 'it ran out of memory' lsctl wait "$id"
	expect_match ' killed ' "$(lsctl jobs "$id")"
	expect_exit 137 'it ran out of memory' lsctl run -n --mem 32M sh -c "$line"
	expect_exit 1 'line 1 failed.*it ran out of memory' lsctl batch --mem 32M - <<<"$line"
	expect_exit 137 'its gang ran out of memory' lsctl gang run --ranks 1 --mem 32M -- sh -c "$line"
}

test_peak_memory_leaves_out_the_page_cache() {
	local id

	sync
	echo 1 >/proc/sys/vm/drop_caches
	id=$(lsctl submit sh -c 'cat /usr/lib/gcc/*/*/cc1 >/dev/null
		dd if=/dev/zero of=/dev/null bs=8M count=1
		cat "$0$(cut -c 4- /proc/self/cgroup)/memory.peak" >peak' $root)
	[[ $(lsctl wait --json "$id") =~ \"peak_memory\":\ *([0-9]+) ]]
	expect_between $((6 << 20)) $((14 << 20)) "${BASH_REMATCH[1]}"
	expect_between $((25 << 20)) $((1 << 30)) "$(<peak)"
}

test_a_limit_that_cannot_be_set_is_noted() {
	local control=$root/loadshare/cgroup.subtree_control

	defer sh -c "echo +cpu +memory >$control"
	echo -memory >$control
	expect_exit 0 ': --mem was not enforced' lsctl run -n --cpus 1 --mem 32M true
	echo -cpu >$control
	expect_exit 0 '--cpus and --mem were not enforced' lsctl wait "$(lsctl submit --mem 32M true)"
	expect_exit 0 '^$' lsctl run -n true
}

test_cpus_sets_cpu_max() {
	hold unlimited
	expect_equal 'max 100000' "$(<"$cgroup/cpu.max")"
	hold limited --cpus 1
	expect_equal '100000 100000' "$(<"$cgroup/cpu.max")"
}

# The job's cgroup is the only handle on what such a step has left, so that goes with the job.
test_what_a_step_leaves_after_losing_its_supervisor_ends_with_the_job() {
	local -A status_after=([KILL]=125 [STOP]=143)
	local id signal supervisor stray

	for signal in KILL STOP; do
		rm -f pids
		id=$(lsctl submit sleep infinity)
		await lsctl exec -n "$id" true 2>/dev/null
		# shellcheck disable=SC2016
		lsctl exec -n "$id" sh -c 'setsid sleep infinity & echo $PPID $! >pids; wait' &>/dev/null &
		await test -s pids
		read -r supervisor stray <pids
		expect_equal ls-supervisor "$(<"/proc/$supervisor/comm")"
		kill "-$signal" "$supervisor"
		expect_equal here "$(lsctl exec -n "$id" echo here)"
		lsctl kill "$id"
		await is_gone "$stray"
		await is_gone "$supervisor"
		expect_status "${status_after[$signal]}" $!
	done
}

test_killed_supervisor_takes_the_whole_tree() {
	local id supervisor leader stray

	id=$(lsctl submit sh -c 'setsid sh -c "echo $PPID $$ \$\$ >pids; exec sleep infinity" & wait')
	await test -s pids
	read -r supervisor leader stray <pids
	expect_equal ls-supervisor "$(<"/proc/$supervisor/comm")"
	kill -KILL "$supervisor"
	await is_gone "$leader"
	await is_gone "$stray"
	expect_exit 125 'its supervisor was killed' lsctl wait "$id"
}

# expect_idle 0|1 [OPTION]...: checks cpu.idle in the job's top-level cgroup, since the setting
# counts only among siblings.
expect_idle() {
	expect_equal "$1" "$(lsctl run -n "${@:2}" sh -c \
		'IFS=/ read -r _ top _ </proc/self/cgroup; exec cat "$0/$top/cpu.idle"' $root)"
}

test_guests_are_under_cpu_idle() {
	expect_idle 0
	expect_idle 1 --class guest
	start_private_agent root '[node]' 'role = workstation' '[jobs]' 'allow_root = yes' \
		'[load]' 'source = proc' 'module = no'
	expect_idle 1
}

run_tests
