#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Messages over a direct connection, while it is cut, blocked or killed and while agents restart. A
# process on n1 dials, and one on n2 listens.

source ../lib/isolate.sh
source ../lib/agents.sh
source ../lib/services.sh
source ../lib/network.sh

ports=27500-27539

# own_machines [SETTING]...
own_machines() {
	defer clear_machines
	own_cluster 2 "cluster.direct_ports=$ports" "$@"
}

# feed NODE COMMAND...: runs COMMAND on NODE as $sender, with descriptor 3 for its input.
feed() {
	mkfifo input
	# shellcheck disable=SC2016
	LOADSHARE_SOCKET=$nodes/$1.sock spawn nsenter --net="$scratch/$1.net" \
		sh -c 'exec "$@" <input' sh "${@:2}"
	sender=$!
	exec 3>input
}

# start_pipe FROM TO: from descriptor 3 to the file "received".
start_pipe() {
	LOADSHARE_SOCKET=$nodes/$2.sock spawn nsenter --net="$scratch/$2.net" "$actor" drain >received
	receiver=$!
	feed "$1" "$actor" pour
	pass 1000
}

# pour BYTES
pour() {
	head -c "$1" /dev/urandom | tee -a sent >&3
}

pass() {
	pour "$1"
	await cmp -s sent received
}

# tunnels NODE...: their process ids.
tunnels() {
	local node pid

	for node; do
		for pid in $(pgrep -x ls-tunnel || true); do
			[[ ! /proc/$pid/ns/net -ef $scratch/$node.net ]] || echo "$pid"
		done
	done
}

# The bytes that each direct connection has carried, as n2 sees it.
carried() {
	on n2 ss -HtniO state established "sport >= ${ports%-*} and sport <= ${ports#*-}" |
		awk '{ sum = 0
			for (i = 1; i <= NF; i++)
				if ($i ~ /^bytes_(acked|received):/)
					sum += substr($i, index($i, ":") + 1)
			print sum }'
}

passes_directly() {
	local before

	before=$(carried | tail -n 1)
	pass 1M
	(($(carried | tail -n 1) + 0 >= ${before:-0} + (1 << 20)))
}

# own_direct_pipe FROM TO
own_direct_pipe() {
	own_machines
	start_pipe "$@"
	await passes_directly
}

# The sender's status shows that it had the last acknowledgement.
expect_all_to_arrive() {
	pour "${1:-3M}"
	exec 3>&-
	expect_status 0 "$sender"
	expect_status 0 "$receiver"
	cmp sent received
	await prints '' tunnels n1 n2
}

test_messages_pass_while_both_agents_are_stopped() {
	own_direct_pipe n1 n2
	expect_equal 2 "$(tunnels n1 n2 | wc -l)"
	! pgrep -P "$sender,$receiver" || fail "a program has a child"
	signal_agent n1 STOP
	signal_agent n2 STOP
	pass 10M
	signal_agent n1 CONT
	signal_agent n2 CONT
	expect_all_to_arrive
}

test_a_killed_tunnel_is_replaced() {
	local node pid

	own_direct_pipe n2 n1
	for node in n1 n2; do
		pid=$(tunnels $node)
		kill -STOP "$pid"
		pour 1M
		kill -KILL "$pid"
		await passes_directly
	done
	expect_all_to_arrive
}

test_a_connection_that_is_reset() {
	own_direct_pipe n1 n2
	filter n1 n2 tcp dport $ports reject with tcp reset
	pass 5M
	heal
	await passes_directly
	expect_all_to_arrive
}

test_a_connection_that_falls_silent() {
	own_direct_pipe n2 n1
	filter n1 n2 tcp dport $ports drop
	filter n2 n1 tcp sport $ports drop
	expect_all_to_arrive 10M
}

is_dialing() {
	[[ $(on "$1" ss -Htn state syn-sent) ]]
}

test_a_firewall() {
	own_machines
	filter n1 n2 tcp dport $ports drop
	start_pipe n1 n2
	pass 3M
	await is_dialing n1
	pass 3M
	heal
	await passes_directly
	expect_all_to_arrive
}

test_the_connection_outlives_both_agents() {
	local node before

	export RETRY_WHILE_DOWN=1
	own_direct_pipe n1 n2
	before=$(tunnels n1 n2)
	for node in n2 n1; do
		stop_agent $node KILL
		pour 2M
		start_agent $node 3>&-
		await prints 'pipe:in@n1 pipe:out@n2' services $node
	done
	await passes_directly
	expect_equal "$before" "$(tunnels n1 n2)"
	expect_all_to_arrive
}

test_the_last_acknowledgement_needs_no_tunnel() {
	own_direct_pipe n1 n2
	filter n2 n1 tcp sport $ports 'meta length > 80' drop
	expect_all_to_arrive 1
}

test_the_close_does_not_overtake_messages() {
	export EXIT_WITHOUT_LEAVING=1
	own_direct_pipe n1 n2
	kill -STOP "$receiver"
	# All of this can be in flight, so none stays in the sender's memory.
	pour 40K
	exec 3>&-
	expect_status 0 "$sender"
	await prints pipe:out@n2 services n2
	kill -CONT "$receiver"
	expect_status 0 "$receiver"
	cmp sent received
}

test_a_killed_sender_leaves_no_tunnel() {
	own_direct_pipe n1 n2
	kill -KILL "$sender"
	expect_status 1 "$receiver"
	await prints '' tunnels n1 n2
}

expect_only_the_agents() {
	start_pipe n1 n2
	pass 20M
	expect_no_output tunnels n1 n2
	expect_all_to_arrive
}

test_a_node_with_no_direct_ports() {
	own_machines cluster.direct_ports=none
	expect_only_the_agents
}

test_a_program_that_adopts_orphans() {
	own_machines
	ADOPT_ORPHANS=1 expect_only_the_agents
}

# call_round COUNT: each of the COUNT processes makes one call.
call_round() {
	local before

	before=$(wc -l <calls)
	echo >&3
	await prints $((before + $1)) grep -c '' calls
}

# expect_tunnels MOST CALLERS [PREFIX]...: PREFIX runs the callers.
expect_tunnels() {
	local count

	own_machines
	LOADSHARE_SOCKET=$nodes/n2.sock spawn nsenter --net="$scratch/n2.net" "$actor" answer sink yes >calls
	await prints sink:0@n2 services n1
	feed n1 "${@:3}" "$actor" crowd "$2" "$(id -un)"
	await eval "call_round $2 && ((\$(carried | wc -l) >= $1))"
	for _ in 1 2 3; do
		call_round "$2"
	done
	# On a busy machine a tunnel may be given up. Later calls replace it.
	await eval "count=\$(tunnels n2 | wc -l); ((count >= $1)) || { call_round $2; false; }"
	expect_equal "$1" "$count"
}

test_a_process_has_at_most_16_tunnels() {
	expect_tunnels 16 20
}

test_other_users_get_at_most_4_tunnels() {
	# Only root can become another user.
	((EUID == 0)) || return 0
	expect_tunnels 4 12 setpriv --reuid nobody --regid nogroup --clear-groups
}

make_network 2
run_tests
