#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A quota that jobs would inherit lowers the node's speed.
# shellcheck disable=SC2119

source ../lib/guest.sh

calibration() {
	lsctl metrics | awk '/^loadshare_cpu_calibration/ { print $2 }'
}

test_a_quota_on_the_jobs_parent_lowers_the_speed() {
	local full

	full=$(calibration)
	defer restart_agent
	defer sh -c 'echo max >/sys/fs/cgroup/loadshare/cpu.max'
	echo '5000 100000' >/sys/fs/cgroup/loadshare/cpu.max
	restart_agent
	# A twentieth, but an emulated CPU's speed varies with the host's load.
	expect_between $((full / 100)) $((full / 4)) "$(calibration)"
}

run_tests
