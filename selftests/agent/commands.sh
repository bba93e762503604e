#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# lsctl's queries, settings, help and error messages.

source ../lib/agents.sh

test_status() {
	expect_equal '["n2","underloaded","proc",false,0,null]' "$(at n2 status --json |
		jq -c '[.name, .state, .source, .module, .load.jobs, .load.syscalls]')"
	lsctl --json status | expect_json '.load | [.runqueue, .loadavg, .context_switches,
		.page_faults, .major_faults, .free_memory, .idle, .cpu_pressure, .memory_pressure,
		.io_pressure] | all(type == "number")'
	expect_match 'module +no: load.module is no' "$(lsctl status)"
}

test_nodes() {
	expect_equal '["n2","underloaded","up",1,0,0,["lab3","fast_disk"]]' "$(lsctl nodes --json |
		jq -c '.[1] | [.name, .state, .health, .cpus, .running, .load.jobs, .labels]')"
}

test_set_on_this_node_another_and_all() {
	local key=load.threshold.idle

	lsctl set $key 1.5
	expect_equal 1.5 "$(lsctl get $key)"
	lsctl set --on n2 $key 2.25
	expect_equal '1.5 2.25' "$(lsctl get $key) $(at n2 get $key)"
	expect_equal '["n1","n2"]' "$(lsctl set --json --all $key 7 | jq -c .changed)"
	expect_equal '7 7' "$(lsctl get $key) $(at n2 get --json | jq -r ".[\"$key\"]")"
}

test_a_setting_takes_effect() {
	defer lsctl set --on n2 load.rule jobs
	lsctl set --on n2 load.threshold.free_memory 999999999
	lsctl set --on n2 load.rule 'any jobs free_memory'
	await prints 'underloaded overloaded' states n1

	defer lsctl set placement.policy automaton
	lsctl set placement.policy local
	expect_exit 0 'because the policy is local' lsctl run -v true
}

test_a_bad_setting_changes_nothing() {
	lsctl get >before
	grep '^load.rule' before
	expect_exit 1 'load.threshold.jobs on n1: .*decimal' lsctl set load.threshold.jobs 1,5
	expect_exit 1 'automaton-classic' lsctl set placement.policy nonesuch
	expect_exit 1 'only BPF measures' lsctl set load.rule syscalls
	expect_exit 1 'cannot change while the agent runs' lsctl set jobs.allow_root no
	expect_exit 1 'no such setting' lsctl set nonesuch 1
	expect_exit 1 "no node 'n9'" lsctl set --on n9 load.rule jobs
	expect_exit 1 "no setting 'nonesuch'" lsctl get nonesuch
	lsctl get | diff before -
}

test_a_request_past_the_limit_is_refused() {
	expect_exit 1 'at most 4096 bytes' lsctl set load.rule "$(seq 2000)"
	expect_exit 1 'at most 255 bytes' lsctl drain --reason "$(seq 200)"
	expect_exit 2 'from 0 to 100' lsctl submit --retries 101 true
}

test_keygen() {
	umask 0
	lsctl keygen one
	lsctl keygen two
	expect_equal 600 "$(stat -c %a one)"
	expect_exit 1 '^$' cmp -s one two
	cp one copy
	expect_exit 1 'one exists' lsctl keygen one
	cmp one copy
}

# command_names <HELP: fails if there are none.
command_names() {
	grep -oP '^  \K[a-z]+(?=  )'
}

test_every_command_has_help_with_an_example() {
	local command count=0

	for command in $(lsctl --help | command_names); do
		expect_match "^Usage: lsctl $command.*Example" "$(lsctl "$command" --help)"
		count=$((count + 1))
	done
	expect_between 8 100 $count
}

test_bad_usage() {
	expect_exit 2 'expected a command' lsctl
	expect_exit 2 "unknown command 'stat'" lsctl stat
	expect_exit 2 'write --json in full' lsctl status --js
	expect_exit 2 "unexpected 'n1'" lsctl status n1
	expect_exit 125 "expected 'lsctl run" lsctl run
	expect_exit 125 '--on needs a value' lsctl run --on
	expect_exit 125 "no node 'n9'; 'lsctl nodes'" lsctl run --on n9 true
	expect_exit 125 'automaton-classic' lsctl run --policy nonesuch true
}

test_help_fits_80_columns() {
	local command

	lsctl help >all
	for command in $(command_names <all) 'gang '{run,alloc,join,list,paging} \
		'service '{register,list,call,log}; do
		# shellcheck disable=SC2086
		lsctl help $command >one
		grep "^Usage: lsctl $command " one
		cat one >>all
	done
	expect_no_output awk 'length > 80' all
	lsctl help run touch made | grep '^Usage: lsctl run'
	[[ ! -e made ]]
}

test_a_mistyped_word_gets_a_suggestion() {
	expect_exit 2 "did you mean 'nodes'" lsctl ndoes
	expect_exit 2 "did you mean 'jobs'" lsctl squeue
	expect_exit 2 "'hostname'; a program goes after 'lsctl run'" lsctl hostname
	expect_exit 125 "did you mean '--mem'" lsctl run --memory=1G true
	expect_exit 2 '--all takes no value' lsctl jobs --all=yes
	expect_exit 2 "did you mean 'call'" lsctl service cal
	expect_exit 1 "did you mean 'load.threshold.runqueue'" lsctl set threshold.runqueue 2
	expect_exit 1 "did you mean 'placement.policy'" lsctl get placement.polcy
}

# on_terminal COMMAND: runs one line of shell on a pseudo-terminal.
on_terminal() {
	script -qec "$1" /dev/null
}

test_colour_only_on_a_terminal_that_wants_it() {
	export TERM=xterm NO_COLOR=
	expect_match $'\e\\[32mup' "$(on_terminal 'lsctl nodes')"
	{
		NO_COLOR=1 on_terminal 'lsctl nodes'
		TERM=dumb on_terminal 'lsctl nodes'
		on_terminal 'lsctl nodes --json'
		lsctl nodes
	} >plain
	expect_equal 7 "$(grep -c '\bup\b' plain)"
	expect_no_match $'\e' "$(<plain)"
}

test_no_agent() {
	expect_exit 1 'cannot reach the agent at none.*start loadshared' lsctl --socket none status
	expect_exit 125 'cannot reach the agent' lsctl --socket none run true
}

test_a_deleted_directory() {
	mkdir gone
	cd gone
	rmdir ../gone
	expect_exit 125 'cannot find the current directory' lsctl run true
}

test_escape_sequences_are_not_echoed() {
	expect_exit 125 "no node '\?\[2J'" lsctl run --on $'\e[2J' true
}

own_cluster 2 'node.labels=lab3 fast_disk'
run_tests
