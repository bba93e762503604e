#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Settings that are saved, and those that a reload takes from the file.

source ../lib/agents.sh

idle=load.threshold.idle

# restart_with [SETTING]...: restarts n1 with a new configuration file.
restart_with() {
	stop_agent n1 KILL
	configure n1 "$@"
	start_agent n1
}

# reload_with [SETTING]...
reload_with() {
	configure n1 "$@"
	: >"$nodes/n1.log"
	signal_agent n1 HUP
	await has_logged n1 'reloaded\|not reloading'
}

test_only_what_is_saved_comes_back() {
	own_cluster 2
	at n2 set --all --save $idle 12.5
	lsctl set placement.policy local --save
	lsctl set load.hysteresis 33
	restart_with
	expect_equal '12.5 local 10' \
		"$(lsctl get $idle) $(lsctl get placement.policy) $(lsctl get load.hysteresis)"
	expect_exit 0 'because the policy is local' lsctl run -v true

	lsctl set load.hysteresis 33
	lsctl set placement.policy automaton
	lsctl set --save
	restart_with
	expect_equal '12.5 automaton 33' \
		"$(lsctl get $idle) $(lsctl get placement.policy) $(lsctl get load.hysteresis)"
}

restart_with_default_rule() {
	stop_agent n1
	configure n1
	sed -i '/^rule = /d' "$nodes/n1.conf"
	start_agent n1
}

# Release 0.1.0 saved a rule beside its own default, which was "runqueue".
test_a_saved_rule_outlasts_the_change_of_the_default() {
	# That rule counts this machine's other work, so the node may never be idle.
	own_cluster
	configure n1 load.rule=runqueue
	start_agent n1
	lsctl set --save load.rule loadavg
	restart_with_default_rule
	expect_equal loadavg "$(lsctl get load.rule)"
	lsctl set --save load.rule runqueue
	restart_with_default_rule
	expect_equal runqueue "$(lsctl get load.rule)"
	lsctl set --save load.rule auto
	restart_with_default_rule
	expect_equal auto "$(lsctl get load.rule)"
}

test_the_later_of_a_save_and_an_edit_wins() {
	own_cluster 1 $idle=1
	lsctl set --save $idle 2
	restart_with $idle=1 load.hysteresis=5
	expect_equal 2 "$(lsctl get $idle)"
	restart_with $idle=3
	expect_equal 3 "$(lsctl get $idle)"
	restart_with $idle=1
	expect_equal 1 "$(lsctl get $idle)"

	lsctl set --save $idle 2
	reload_with $idle=4
	expect_equal 4 "$(lsctl get $idle)"
	restart_with $idle=1
	expect_equal 1 "$(lsctl get $idle)"
}

test_a_reload_takes_only_what_changed_and_can() {
	own_cluster 1
	lsctl set load.hysteresis 33
	reload_with placement.policy=local node.cpus=2
	has_logged n1 'node.cpus stays as it was: .*restart'
	expect_equal 'local 1 33' \
		"$(lsctl get placement.policy) $(lsctl get node.cpus) $(lsctl get load.hysteresis)"
	reload_with placement.policy=random node.nmae=x
	has_logged n1 'not reloading: .*node.nmae: unknown key'
	expect_equal local "$(lsctl get placement.policy)"
}

test_a_reload_keeps_the_old_roles_share_for_gangs() {
	own_cluster 1 node.role=workstation
	reload_with node.role=server
	expect_equal 50 "$(lsctl get gang.max_share)"
}

test_what_cannot_be_saved_says_so() {
	own_cluster 1 node.state_dir=/proc/nonesuch
	expect_exit 1 'cannot save .*no journal' lsctl set --save $idle 2
	expect_exit 1 'cannot set .*percentage' lsctl set --save $idle two
	expect_exit 2 "expected 'lsctl set" lsctl set --save $idle
}

run_tests
