#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Brought files when the network, an agent or a helper fails.
# shellcheck disable=SC2016

source ../lib/faults.sh
source ../lib/own_disks.sh

give_own_disks

# Appends numbers to a file, until the file "enough" exists.
counter=(sh -ec 'i=0; until cat enough 2>/dev/null | grep -q .; do echo $((i += 1)) >>numbers; done; echo $i >last')

has_counted_past() {
	(($(wc -l <numbers) > $1))
}

await_counting() {
	await has_counted_past $(($(wc -l <numbers) + 20))
}

has_tunnel() {
	[[ $(helpers_on n2) == *ls-tunnel* ]]
}

start() {
	own_machines 0
	start_cluster 2 "$@"
	enter_as_ada /home/ada/work
	ada touch numbers
}

test_no_write_is_lost_to_restarts_a_partition_or_a_cut_tunnel() {
	local job node

	start
	# The job takes over this one's mount.
	ada lsctl run -n --bring --on n2 true
	spawn "${as_ada[@]}" lsctl run -n --bring --on n2 "${counter[@]}"
	job=$!
	await has_tunnel
	await_counting
	for node in n1 n2; do
		stop_agent $node KILL
		start_agent $node
		await_counting
	done
	partition n2
	await prints 'n1:up n2:down' health n1
	heal
	await_counting
	await has_tunnel
	kill -KILL "$(pgrep -n --ns "$(<"$nodes/n2.pid")" --nslist net -x ls-tunnel)"
	await_counting
	echo yes >enough
	wait "$job"
	seq "$(<last)" | cmp - numbers
}

test_a_long_partition_ends_the_job_and_leaves_nothing() {
	local id

	start cluster.lease_s=10
	id=$(ada lsctl submit --bring --on n2 sh -c 'echo >>numbers; while echo >>numbers; do :; done; exit 0' 2>/dev/null)
	await_counting
	partition n2
	await prints '' helpers_on n2
	await prints '' helpers_on n1
	await prints 0 running n2
	heal
	expect_match 'lost.* it lost the files that it brought: n1 was out of reach for 5 s' \
		"$(ada lsctl --socket "$nodes/n2.sock" jobs --all 2>&1)"
	expect_exit 125 lost ada lsctl wait "$id"
}

test_a_helper_that_dies_fails_even_a_job_that_exits_with_zero() {
	local victim

	start
	for victim in n1:sftp-server n2:sshfs; do
		spawn "${as_ada[@]}" lsctl run -n --bring --on n2 sh -c 'while echo >>numbers; do :; done; exit 0' \
			2>"$scratch/errors"
		await_counting
		kill -KILL "$(pgrep --ns "$(<"$nodes/${victim%:*}.pid")" --nslist net -x "${victim#*:}")"
		await is_gone $!
		! wait $! || fail "the job ended with success"
		expect_match 'it lost the files that it brought: sshfs' "$(<"$scratch/errors")"
		await prints '' helpers_on n1
	done
}

test_a_job_can_be_killed_while_its_server_hangs() {
	local id server

	start
	id=$(ada lsctl submit --bring --on n2 "${counter[@]}" 2>/dev/null)
	await_counting
	server=$(pgrep --ns "$(<"$nodes/n1.pid")" --nslist net -x sftp-server)
	kill -STOP "$server"
	ada lsctl kill "$id"
	await prints 0 running n2
	await prints '' helpers_on n2
	kill -CONT "$server" || is_gone "$server"
	await prints '' helpers_on n1
}

test_a_missing_program_is_named() {
	local program

	for program in "$(command -v sshfs):sshfs.*install it" \
		"$(dpkg -L openssh-sftp-server | grep openssh/sftp-server):install openssh-sftp-server"; do (
		defer_afresh
		mount --bind /dev/null "${program%:*}"
		defer umount "${program%:*}"
		start
		expect_exit 125 "cannot bring its files from n1: .*${program#*:}" ada lsctl run --bring --on n2 true
	); done
}

run_tests
