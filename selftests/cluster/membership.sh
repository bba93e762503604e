#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What happens on one node reaches the others.

source ./nodes.sh

# n3_sees_n2 STATE
n3_sees_n2() {
	[[ $(on n3 lsctl nodes) =~ n2\ +up\ +$1 ]]
}

test_state_change_shows_on_peers() {
	await shows n2 up underloaded
	spawn env -C / lsctl run -n --on n2 "${spinner[@]}"
	# Past its reservation, the run queue is the spinner.
	await shows n2 up overloaded '1 +1 '
	await n3_sees_n2 overloaded
	kill $!
	await shows n2 up underloaded 0
	await n3_sees_n2 underloaded
}

test_heartbeats_show_in_the_packet_rate() {
	await_lsctl run --require 'name == n2 && packet_rate >= 4 && packet_rate < 1000' true
}

test_set_all_reaches_every_sysfs() {
	local node

	defer lsctl set --all load.hysteresis 10
	lsctl set --all load.hysteresis 17.5
	for node in n1 n2 n3; do
		expect_equal "$node"$'\n17.5' \
			"$(on "$node" cat /proc/sys/kernel/hostname "$sysfs/hysteresis")"
	done
}

# order NODE LINE: starts a line of shell there, apart from any job.
order() {
	on "$1" tee /run/vm/orders <<<"$2"
}

test_stopped_node_gets_no_job_and_rejoins() {
	local outage=/mnt/shared/outage i

	pretend n1 overloaded
	pretend n2 underloaded
	# Its agent is stopped while this file exists, which is after the order's own job has ended.
	order n3 "until [ -e $outage ]; do sleep 0.2; done; /run/vm/stop-agent; \
		while [ -e $outage ]; do sleep 0.2; done; /run/vm/start-agent"
	defer await shows n3 up underloaded
	defer rm -f "$outage"
	touch "$outage"
	await shows n3 down unknown

	expect_exit 125 'n3 is down' on n3 true
	for ((i = 0; i < 4; i++)); do
		expect_equal n2 "$(where automaton)"
	done

	rm "$outage"
	await shows n3 up underloaded
	pretend n2 overloaded
	pretend n3 underloaded
	expect_equal n3 "$(where automaton)"
	await n3_sees_n2 overloaded
}

run_tests
