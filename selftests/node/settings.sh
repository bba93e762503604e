#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The agent and the module hold the same settings, whichever of them was told.

source ../lib/guest.sh

test_set_reaches_sysfs() {
	restore_later rule
	restore_later threshold/free_memory
	lsctl set load.rule 'any runqueue free_memory'
	expect_sysfs rule 'any runqueue free_memory'
	lsctl set load.threshold.free_memory 1000000.5
	expect_sysfs threshold/free_memory 1000000.5
	expect_sysfs state overloaded
}

test_bad_set_changes_nothing() {
	expect_exit 1 'from 0 to 100' lsctl set load.hysteresis 101
	expect_sysfs hysteresis 10
}

test_sysfs_reaches_get() {
	restore_later weight/idle
	write_sysfs weight/idle 0.25
	await prints 0.25 lsctl get load.weight.idle
}

test_restart_does_not_undo_a_sysfs_write() {
	printf '%s\n' "$(</etc/loadshare/loadshare.conf)" '[load]' 'hysteresis = 20' \
		'threshold.major_faults = 7' >conf
	restore_later hysteresis
	write_sysfs hysteresis 33
	defer restart_agent
	restart_agent --config "$PWD/conf"

	expect_sysfs threshold/major_faults 7
	expect_sysfs hysteresis 33
	expect_equal 33 "$(lsctl get load.hysteresis)"
}

test_saved_values_come_back_to_a_new_module_and_agent() {
	defer lsctl set --save load.threshold.idle "$(<"$sysfs/threshold/idle")"
	lsctl set --save load.threshold.idle 12.5
	write_sysfs threshold/idle 13
	restart_agent
	expect_sysfs threshold/idle 13

	/run/vm/stop-agent
	rmmod loadshare
	insmod "$LOADSHARE_MODULE"
	/run/vm/start-agent 3>&- 4>&-
	await sysfs_is threshold/idle 12.5
}

run_tests
