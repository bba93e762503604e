#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A job holds a reservation only until it exits, sleeps or shows in the load.

source ../lib/guest.sh

# So that expiry cannot pass for any of those.
restore_later reserve_ms
write_sysfs reserve_ms 600000
# A reservation now lasts until the rates have seen the job, which gives the job time to see it.
restore_later rule
write_sysfs rule 'any runqueue free_memory'

# start_job SCRIPT: it is known to have had a reservation.
start_job() {
	await sysfs_is reserved 0
	spawn lsctl run -n sh -c "read -r cpus <$sysfs/reserved; echo \$cpus; $1" >seen
	await test -s seen
	expect_equal 1 "$(<seen)"
}

test_exit_ends_it() {
	start_job exit
	wait $!
	# The agent answers only after what it heard earlier.
	status_is running 0
	expect_sysfs reserved 0
}

test_sleep_ends_it() {
	start_job 'exec sleep infinity'
	await sysfs_is reserved 0
	await sysfs_is state underloaded
	expect_sysfs load/jobs 1
	kill $!
	await sysfs_is load/jobs 0
}

test_load_takes_its_place() {
	start_job 'while :; do :; done'
	await sysfs_is reserved 0
	expect_sysfs state overloaded
	kill $!
	await sysfs_is state underloaded
}

run_tests
