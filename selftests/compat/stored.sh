#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# stored.sh [DIRECTORY]: the files that "record" had a release write open whole. By default they are
# those kept beside this script, so it needs neither git's history nor the old programs.

source ../lib/isolate.sh
source ../lib/agents.sh
source ../lib/jobs.sh
source ./files.sh
source ./compat.sh

files=${1:-$project/selftests/compat/$RELEASE}

# The kept files are root's. Any other user's agent would neither show nor run those jobs.
as_this_user() {
	sed -E "s/(['\"])root\1/\1$(id -un)\1/g" "$1"
}

# restore NODE...: each gets its stored state and the stored key, and is started.
restore() {
	local node state

	own_cluster
	for node; do
		configure_stored "$node"
		state=$nodes/$node.state
		install -m 600 "$files/cluster.key" "$nodes/key"
		cp -r "$files/$node.state" "$state"
		# An agent that root starts writes and reads these as its own user.
		((EUID)) || chown -R "$(id -u loadshare 2>/dev/null || id -u nobody)" "$state/spool"
		[[ ! -e $state/journal.sql ]] || as_this_user "$state/journal.sql" | sqlite3 "$state/journal.db"
		start_agent "$node"
	done
}

# expect_same_values OLD NEW: NEW has every value of OLD at the same path, and may have more.
expect_same_values() {
	local values='tostream | select(length == 2)'

	as_this_user "$1" | jq -c "$values" >old.values
	jq -c "$values" "$2" >new.values
	expect_subset old.values new.values
}

# expect_node_as_shown NODE: now, and once more from the journal as the new agent has left it.
expect_node_as_shown() {
	local start

	for start in first second; do
		if [[ $start == second ]]; then
			stop_agent "$1" KILL
			start_agent "$1"
		fi
		await has_concluded_its_jobs "$1"
		show_node "$1" >$start.json
		expect_same_values "$files/$1.json" $start.json
		jq '.jobs | keys' $start.json | diff <(jq '.jobs | keys' "$files/$1.json") -
	done
}

test_every_configuration_key() {
	install -m 600 "$files/cluster.key" .
	loadshared --check --config "$files/every.conf" >shown
	expect_subset "$files/every.shown" shown
}

test_the_configuration_that_join_wrote() {
	install -m 600 "$files/cluster.key" .
	loadshared --check --config "$files/joined.conf" >shown
	with_new_defaults "$files/joined.shown" >expected
	expect_subset expected shown
}

test_the_key_and_the_invitation() {
	lsctl join --config conf "$files/invitation"
	grep -x "peers = $(address n1)" conf
	expect_equal "$(grep '^key' "$files/cluster.key")" "$(grep '^key' cluster.key)"

	# The invitation that is made from the stored key names that key.
	mkdir other
	install -m 600 "$files/cluster.key" other
	lsctl invite --config <(printf '[cluster]\nlisten = %s\nkey_file = other/cluster.key\n' \
		"$(address n1)") >invitation
	cut -d / -f 3,4 invitation | diff <(cut -d / -f 3,4 "$files/invitation") -
}

test_an_origins_jobs_logs_and_saved_settings() {
	restore n1
	expect_node_as_shown n1
}

test_a_hosts_jobs_outcomes_logs_and_drain() {
	restore n2
	expect_node_as_shown n2
}

# The node that is started with nothing can be found only by the other's list.
test_the_known_peers() {
	restore n1
	configure_stored n2
	start_agent n2
	await prints 'n1:up n2:up' health n2
}

spare() {
	at n2 status --json | jq -c '.spare | [.cpus, .memory / 1048576, .gpus]'
}

# times_started: how many jobs n2's present agent has started.
times_started() {
	at n2 metrics | awk '/^loadshare_jobs_started_total/ { print $2 }'
}

test_unfinished_jobs_go_on_as_they_were_asked_to() {
	local job
	local -A id

	for job in ended lost wide timed guest retried; do
		id[$job]=$(<"$files/$job.id")
	done
	restore n1 n2
	defer kill_own_jobs
	await prints 'n1:up n2:draining' health n1
	expect_exit 9 '^$' lsctl wait "${id[ended]}"
	await_state "${id[lost]}" queued
	expect_equal 0 "$(times_started)"

	lsctl undrain n2
	await prints 'n2 [4,5,6] a b kept / 0027 321' lsctl logs "${id[wide]}"
	await prints '[0,924,0]' spare
	lsctl kill "${id[wide]}"
	lsctl wait "${id[lost]}"
	expect_equal again "$(lsctl logs "${id[lost]}")"
	expect_exit 143 'reached its --time limit' lsctl wait "${id[timed]}"
	expect_match SCHED_IDLE "$(lsctl logs -f "${id[guest]}")"
	expect_exit 125 'is lost on n2' lsctl wait "${id[retried]}"
	# Once each for lost, wide, timed and guest, and three times for retried.
	expect_equal 7 "$(times_started)"
}

test_the_history_of_batches() {
	restore n1 n2
	await prints 'n1:up n2:draining' health n1
	kill_own_jobs
	lsctl undrain n2
	await prints 'n1:up n2:up' health n1
	show_history >history.json
	expect_same_values "$files/history.json" history.json
}

test_a_batch_log_and_its_held_output() {
	own_cluster 1
	cp -r "$files/batch" .
	sed -i "s|@DIRECTORY@|$PWD/batch|" batch/loadshare/batches/*.log
	status=0
	(run_batch "$PWD/batch" --resume --json) >out 2>errors || status=$?
	cat errors
	expect_equal '1, three four five, three' "$status, $(xargs <out), $(xargs <batch/ran)"
	grep -x remark errors
	expect_exit 1 'failed' eval "(run_batch ${PWD@Q}/batch --resume-failed)" >out
	expect_equal 'four, three four' "$(xargs <out), $(xargs <batch/ran)"
}

run_tests
