#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# --forward, with Python's HTTP server in the job and curl on the origin.

source ../lib/faults.sh
source ../lib/own_disks.sh

give_own_disks

server=(/usr/bin/python3 -m http.server 8888 --bind)

# client ARGUMENT...: runs lsctl on n1 until the test ends.
client() {
	spawn nsenter --net="$scratch/n1.net" lsctl "$@" 2>>errors
}

# get NODE ADDRESS FILE
get() {
	on "$1" curl -sSf --noproxy '*' --max-time 30 "http://$2/$3"
}

test_many_requests_at_once_and_across_a_restart() {
	local job i

	own_machines 2
	head -c 8M /dev/urandom >large
	echo hello >small
	client run -n --on n2 --forward 8888 --forward 9000:1 "${server[@]}" 127.0.0.1
	job=$!
	await prints hello get n1 127.0.0.1:8888 small
	on n1 curl -sSf --noproxy '*' --parallel --parallel-max 4 'http://localhost:8888/large?[1-8]' -o 'copy#1'
	for i in {1..8}; do
		cmp large "copy$i"
	done
	expect_equal 300 "$(get n1 '[::1]:8888' 'small?[1-300]' | grep -c hello)"
	stop_agent n2 KILL
	start_agent n2
	get n1 localhost:8888 large | cmp - large

	expect_exit 7 . get n2 "$(host_of n1):8888" small
	# Nothing listens on port 1 there, so the connection is closed.
	expect_match 'Empty reply|reset' "$(get n1 localhost:9000 small 2>&1 || true)"
	expect_exit 125 'cannot listen on port 8888 here' on n1 lsctl run --forward 8888 touch ran
	test ! -e ran
	kill "$job"
	expect_status 143 "$job"
	expect_exit 7 . get n1 localhost:8888 small
}

test_exec_reaches_the_server_of_a_submitted_job_on_ipv6() {
	local id

	own_machines 2
	echo hello >small
	id=$(lsctl submit --on n2 "${server[@]}" ::1)
	await prints hello get n2 '[::1]:8888' small
	client exec -n --forward 8000:8888 "$id" sleep infinity
	await prints hello get n1 localhost:8000 small
}

test_a_job_on_this_machine_gets_the_port_itself() {
	own_machines 1
	echo hello >small
	client run -n --forward 8888 --forward 8000:8888 "${server[@]}" 127.0.0.1
	await prints hello get n1 localhost:8888 small
	expect_equal hello "$(get n1 localhost:8000 small)"
}

test_a_reply_is_whole_though_the_job_ends_with_its_last_write() {
	own_machines 2
	head -c 8M /dev/urandom >large
	client run -n --on n2 --forward 8888 /usr/bin/python3 -c 'import http.server as h
s = h.HTTPServer(("127.0.0.1", 8888), h.SimpleHTTPRequestHandler)
open("ready", "w")
s.handle_request()'
	await test -e ready
	on n1 curl -sSf --noproxy '*' --limit-rate 8M http://localhost:8888/large | cmp - large
	wait $!
}

test_bad_ports() {
	local bad

	for bad in 0 65536 x 1:2:3 :80 80: '8 0'; do
		expect_exit 125 'expected PORT or LOCAL:PORT' lsctl run --forward "$bad" true
	done
	expect_exit 125 'given twice' on n1 lsctl run --forward 8000 --forward 8000:1 true
	expect_exit 2 'unknown option --forward' lsctl submit --forward 8000 true
}

run_tests
