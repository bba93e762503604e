#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The agent and its jobs have the rights that they need, and no more.

source ../lib/guest.sh
source ./private.sh

none=0000000000000000
net_admin=0000000000001000

test_agent_has_only_cap_net_admin() {
	local threads=("/proc/$(</run/loadshare/agent.pid)"/task/*/status) thread status

	expect_between 2 100 ${#threads[@]}
	for thread in "${threads[@]}"; do
		status=$(<"$thread")
		expect_match $'\nUid:(\t[1-9][0-9]*){4}\nGid:(\t[1-9][0-9]*){4}\n' "$status"
		expect_match $'\nGroups:\\s*\n' "$status"
		expect_match "CapInh:.$none.CapPrm:.$net_admin.CapEff:.$net_admin" "$status"
		expect_match "CapAmb:.$none.NoNewPrivs:.1" "$status"
	done
}

test_job_is_the_caller_with_no_capabilities() {
	local status

	status=$(as tester lsctl run -n cat /proc/self/status)
	expect_match $'\nUid:(\t2000){4}\nGid:(\t2000){4}\n' "$status"
	expect_match $'\nGroups:\t2000 2001 ?\n' "$status"
	expect_match "CapInh:.$none.CapPrm:.$none.CapEff:.$none" "$status"
	expect_match "CapAmb:.$none" "$status"
}

test_set_needs_root() {
	expect_exit 1 'only root and node.admin_group' as tester lsctl set load.hysteresis 44
	expect_sysfs hysteresis 10
}

test_ordinary_users_agent_reads_proc_and_serves_only_them() {
	start_private_agent tester
	expect_match $'\nsource +proc\nmodule +no: the agent lacks CAP_NET_ADMIN\n' \
		"$(as tester lsctl status)"
	expect_equal 2000 "$(as tester lsctl run -n id -u)"

	expect_exit 1 '[Pp]ermission' as daemon lsctl status
	# Root is not kept out by the socket's mode.
	expect_exit 125 'serves only' lsctl run -n true
}

run_tests
