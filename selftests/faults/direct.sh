#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Bulk data takes a direct connection where there can be one, and loses no byte when that fails.
# shellcheck disable=SC2016

source ../lib/faults.sh
source ../lib/stream.sh

# The client has to be on n1's network to dial n2.
install -D /dev/stdin "$scratch/bin/lsctl" <<EOF
#!/bin/sh
exec nsenter --net="$scratch/n1.net" "$(command -v lsctl)" "\$@"
EOF
PATH=$scratch/bin:$PATH

# The line of "ss" for n2's end.
direct_connection() {
	on n2 ss -Htnp state established | grep ls-tunnel
}

tunnel_on() {
	pgrep -n --ns "$(<"$nodes/$1.pid")" --nslist net -x ls-tunnel
}

block_all_but_agents() {
	filter n1 n2 tcp dport "$port" accept
	filter n1 n2 tcp sport "$port" accept
	filter n1 n2 meta l4proto tcp drop
}

test_it_carries_the_stream_without_the_agents_and_is_not_root() {
	own_machines 2
	start_stream
	await direct_connection
	await_flow
	expect_no_match '^0$' "$(ps -o uid:1= "$(tunnel_on n1)")"
	expect_no_match '^0$' "$(ps -o uid:1= "$(tunnel_on n2)")"
	signal_agent n1 STOP
	signal_agent n2 STOP
	await has_returned_over $(($(stat -c %s sent) + 1000000))
	signal_agent n1 CONT
	signal_agent n2 CONT
	expect_whole_stream
	await eval '! tunnel_on n1 && ! tunnel_on n2'
}

test_the_agents_take_over_when_it_is_killed_or_stalls_and_it_comes_back() {
	local node

	own_machines 2
	start_stream
	for node in n1 n2; do
		await direct_connection
		kill -KILL "$(tunnel_on $node)"
		await_flow
		await direct_connection
		stop_agent $node KILL
		start_agent $node
		await_flow
	done
	await direct_connection
	await_flow
	block_all_but_agents
	await has_returned_over $(($(stat -c %s sent) + 1000000))
	expect_whole_stream
}

test_behind_a_firewall_the_agents_serve_and_doctor_says_so() {
	own_machines 2
	lsctl doctor | grep -E '^ok +direct +n2: '
	block_all_but_agents
	head -c 20M /dev/urandom >data
	lsctl run -n --on n2 cat data | cmp - data
	expect_exit 1 '^$' lsctl doctor >report
	grep -E '^problem +direct +n2: .*goes through the agents' report
	lsctl set --on n2 cluster.direct_ports none
	lsctl doctor | grep -E '^skipped +direct +n2: direct connections are turned off'
}

test_it_keeps_to_its_ports_and_needs_the_key() {
	own_machines 2
	expect_exit 1 'expected any, none, or ports' lsctl set --on n2 cluster.direct_ports 7420-7410
	lsctl set --on n2 cluster.direct_ports 7410-7411
	filter n1 n2 tcp dport 7410 drop
	start_stream
	await eval '[[ $(on n2 ss -Htln) == *:7410* ]]'
	expect_exit 1 'alert' on n3 openssl s_client -connect "$(host_of n2):7410" -tls1_3 \
		-psk_identity loadshare -psk "$(printf '%064d' 1)" >/dev/null
	heal
	await direct_connection
	expect_match ':741[01] ' "$(direct_connection)"
	expect_whole_stream
}

run_tests
