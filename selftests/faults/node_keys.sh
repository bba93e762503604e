#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A key for each node: invitations, revocation, and the move from a shared key.
# shellcheck disable=SC2016

source ../lib/faults.sh
source ../lib/joining.sh

# start_sleeper FROM TO: an attached job, whose lsctl is $!.
start_sleeper() {
	spawn lsctl --socket "$nodes/$1.sock" run -n --on "$2" sh -c 'echo $$ >sleeper; exec sleep 600'
	await test -s sleeper
}

count_entries() {
	sort "$nodes/$1/cluster.key.roster" | wc -l
}

# is_refused_by NODE OTHER
is_refused_by() {
	[[ $(at "$1" doctor) == *"$(host_of "$2")"*'has another cluster key'* ]]
}

is_expired() {
	[[ $(set_up n3 join "$1" 2>&1) == *'has expired'* ]]
}

test_a_node_keeps_no_secret_of_its_invitation() {
	found
	set_up n1 invite >invitation
	try_to_join n2 <invitation
	await_all_up n1 n2
	secret=$(cut -d / -f 3 invitation | tail -c 40)
	expect_exit 1 '^$' grep -rF -e "$secret" "$nodes"
	expect_exit 1 '^$' grep -F "$(grep node_key "$nodes/n2/cluster.key")" "$nodes/n1/cluster.key"
	try_to_join n3 <invitation
	await_all_up n1 n2 n3
	cp "$nodes/n3/cluster.key" before
	expect_exit 0 'keeps the key that it has' set_up n3 join invitation
	cmp before "$nodes/n3/cluster.key"
}

test_any_server_invites_and_revokes_while_the_others_are_down() {
	found
	enlist n2 n1
	stop_agent n1
	enlist n3 n2
	stop_agent n2
	start_agent n1
	stop_agent n3
	sed -i "s/^peers = .*/peers = $(host_of n1)/" "$nodes/n3/conf"
	start_agent n3
	await lists n1 n3:up
	expect_equal n1 "$(at n3 run -n --on n1 printenv LOADSHARE_NODE)"
	expect_exit 0 'which it admitted, stay members: n3' at n1 revoke n2
	start_agent n2
	await_all_up n1 n3
}

test_a_revocation_closes_connections_reaches_an_absent_node_and_lasts() {
	local kept client

	found
	enlist n2 n1
	enlist n3 n1
	enlist n4 n1
	await_all_up n1 n2 n3 n4
	start_sleeper n4 n2
	spawn lsctl run -n --on n4 sh -c 'echo started; exec sleep 600' >output 2>errors
	client=$!
	await test -s output
	stop_agent n3
	kept=$(connections n2 n1 | awk 'NR == 1 { print $3 }')
	lsctl revoke n4
	await is_gone "$(<sleeper)"
	expect_status 125 $client
	grep 'n4 has been revoked' errors
	for node in n1 n2; do
		await prints 'n1:up n2:up n3:down' health $node
		await prints '' connections $node n4
		await prints '' connections n4 $node
	done
	# In a large cluster, making every connection again overloads the nodes.
	expect_match " $kept " "$(connections n2 n1)"
	await prints 'n1:down n2:down n3:down n4:up' health n4
	stop_agent n1
	start_agent n3
	await prints "$(count_entries n2)" count_entries n3
	stop_agent n2
	stop_agent n3
	stop_agent n4
	for node in n4 n3 n2 n1; do
		start_agent $node
	done
	await_all_up n1 n2 n3
	expect_equal n4:up "$(health n4)"
	await is_refused_by n4 n1

	stop_agent n4
	set_up n1 invite >invitation
	try_to_join n4 --force <invitation
	await_all_up n1 n2 n3 n4
}

# With n2 gone too, n1 cannot tell whether it is itself cut off.
test_a_job_on_a_revoked_node_runs_again_as_on_a_forgotten_one() {
	found
	stop_agent n1
	printf '%s\n' '[cluster]' 'lease_s = 10' >>"$nodes/n1/conf"
	start_agent n1
	enlist n2 n1
	enlist n3 n1
	await_all_up n1 n2 n3
	id=$(lsctl submit --retries 1 --require 'name != "n1" && name != "n2"' \
		sh -c 'echo $LOADSHARE_NODE >>ran; [ $LOADSHARE_NODE = n4 ] || sleep 600')
	await test -s ran
	lsctl revoke n3
	lsctl revoke n2
	enlist n4 n1
	timeout 60 lsctl wait "$id"
	expect_equal $'n3\nn4' "$(<ran)"
}

test_the_roster_of_a_removed_key_does_no_harm() {
	found
	stop_agent n1
	cp "$nodes/n1/cluster.key.roster" stale
	rm "$nodes/n1/cluster.key"
	set_up n1 init --name n1 --shared-key &>/dev/null
	test ! -e "$nodes/n1/cluster.key.roster"
	# As when a shared key is copied over the node's own.
	cp stale "$nodes/n1/cluster.key.roster"
	start_agent n1
	enlist n2 n1
	lsctl rekey --node-keys
	stop_agent n1
	start_agent n1
	await_all_up n1 n2
}

test_a_revoked_server_can_invite_no_one() {
	found
	enlist n2 n1
	set_up n2 invite >invitation
	partition n2
	lsctl revoke n2
	expect_exit 1 'revoke it from another' lsctl revoke n1
	expect_exit 1 'no such node' lsctl revoke n9
	# It does not know, and admits a node that only it can reach.
	heal
	partition n2 n3
	try_to_join n3 <invitation
	await lists n2 n3:up
	heal
	stop_agent n3
	sed -i "s/^peers = .*/peers = $(host_of n1)/" "$nodes/n3/conf"
	start_agent n3
	await has_logged n3 'n2 is up'
	await is_refused_by n3 n1
	expect_equal n1:up "$(health n1)"
}

test_an_invitation_can_be_for_one_node_or_for_a_time() {
	found
	set_up n1 invite --once >once
	try_to_join n2 <once
	await_all_up n1 n2
	try_to_join n3 <once
	await has_logged n3 'n1 does not admit this node: its invitation was good for one node'
	expect_exit 1 '^$' at n3 doctor >report
	expect_no_match 'does not call back' "$(<report)"
	grep 'does not admit this node' report
	stop_agent n3

	set_up n1 invite --expires 3s >brief
	set_up n3 join --name n3 brief
	await is_expired brief
	start_agent n3
	await has_logged n3 'its invitation has expired'
	expect_equal 'n1:up n2:up' "$(health n1)"
	expect_exit 1 'not admitted yet' set_up n3 invite
	expect_exit 2 'more than zero' set_up n1 invite --expires 0
	expect_exit 2 'takes one name' set_up n1 invite --user a,b
}

test_of_two_nodes_that_use_one_invitation_apart_the_first_stays() {
	found
	enlist n2 n1
	set_up n1 invite --once >once
	stop_agent n2
	try_to_join n3 <once
	await lists n1 n3:up
	# n4 can ask only the inviter, so that is restored from a time before it had heard of n3.
	stop_agent n1
	stop_agent n3
	sed -i '$d' "$nodes/n1/cluster.key.roster"
	start_agent n1
	start_agent n2
	try_to_join n4 <once
	await lists n2 n4:up
	start_agent n3
	await_all_up n1 n2 n3
}

test_a_name_is_taken_once_and_a_trusted_node_may_change_its_own() {
	found
	enlist n2 n1
	prepare_quietly n3
	set_up n1 invite | set_up n3 join --name n2
	start_agent n3
	await has_logged n3 'another node has its name'
	stop_agent n2
	sed -i 's/^name = n2/name = n5/' "$nodes/n2/conf"
	start_agent n2
	await lists n1 n5:up
	expect_equal n5 "$(lsctl run -n --on n5 printenv LOADSHARE_NODE)"
}

test_rekey_cancels_invitations_and_shuts_out_forgotten_nodes() {
	found
	set_up n1 invite >invitation
	enlist n2 n1
	stop_agent n2
	await lists n1 n2:down
	lsctl forget n2
	lsctl rekey
	has_logged n1 'n2 is revoked'
	try_to_join n3 <invitation
	await has_logged n3 "cancelled by 'lsctl rekey'"
	stop_agent n3
	enlist n3 n1
}

test_a_cut_roster_is_mended_and_anothers_is_refused() {
	found
	enlist n2 n1
	stop_agent n2
	truncate -s -20 "$nodes/n2/cluster.key.roster"
	start_agent n2
	await_all_up n1 n2
	stop_agent n2
	cp "$nodes/n1/cluster.key.roster" "$nodes/n2"
	expect_exit 1 'belongs to another key' on n2 loadshared --config "$nodes/n2.conf"
}

test_a_running_cluster_moves_to_node_keys_though_interrupted() {
	found --shared-key
	set_up n1 invite >old
	for node in n2 n3; do
		try_to_join $node <old
	done
	await_all_up n1 n2 n3
	expect_exit 1 'rekey --node-keys' set_up n1 invite --user ada
	expect_exit 1 'rekey --node-keys' lsctl revoke n2
	spawn lsctl run -n --on n3 sh -c 'i=0; until [ -e stop ]; do echo $((i += 1)); sleep 0.01; done' >counted
	counter=$!
	id=$(lsctl submit --on n2 sh -c 'until [ -e stop ]; do sleep 0.05; done')
	await test -s counted

	spawn lsctl rekey --node-keys
	poll_s=0 await grep -q listens_with "$nodes"/n?/cluster.key
	kill -KILL $!
	stop_agent n2
	start_agent n2
	await_all_up n1 n2 n3
	lsctl rekey --node-keys
	lsctl rekey --node-keys
	expect_exit 1 '^$' grep -E '^(key|other_key)' "$nodes"/n?/cluster.key
	touch stop
	expect_status 0 $counter
	lsctl wait "$id"
	seq "$(wc -l <counted)" | cmp - counted

	try_to_join n4 <old
	await is_refused_by n4 n1
	for node in n1 n2 n3 n4; do
		stop_agent $node
	done
	for node in n3 n2 n1; do
		start_agent $node
	done
	await_all_up n1 n2 n3
	set_up n3 invite | try_to_join n4 --force
	await_all_up n1 n2 n3 n4
}

test_agents_that_read_one_key_file_do_not_move() {
	own_machines 2
	expect_exit 1 'give each node a copy' lsctl rekey --node-keys
	grep -x 'version = 1' "$nodes/key"
}

run_tests
