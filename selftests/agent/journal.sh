#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# What survives an agent, and what the journal throws away.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

restart() {
	stop_agent "$1" KILL
	start_agent "$1"
}

test_running_and_queued_jobs_survive_both_agents() {
	own_cluster 2
	first=$(submit_gated a --on n2)
	second=$(submit_gated b --on n2)
	await has_run 1
	restart n1
	restart n2
	await prints 'n1:up n2:up' health n1
	expect_equal 'running queued' "$(job_state "$first") $(job_state "$second")"
	echo one >a
	echo two >b
	expect_equal 'one two' "$(lsctl logs -f "$first") $(lsctl logs -f "$second")"
	expect_equal 'a n2,b n2' "$(paste -sd , ran)"
}

test_a_job_can_end_while_no_agent_runs() {
	own_cluster 2
	mkfifo gate
	id=$(lsctl submit --on n2 sh -c 'echo $PPID >pid; cat gate; exit 9')
	await test -s pid
	stop_agent n1 KILL
	stop_agent n2 KILL
	echo text >gate
	await is_gone "$(<pid)"
	start_agent n2
	expect_exit 9 '^$' at n2 wait "$id"
	expect_equal text "$(at n2 logs "$id")"
	start_agent n1
	await_state "$id" failed
}

test_a_job_runs_on_without_its_origin() {
	own_cluster 3
	id=$(submit_gated a --on n2)
	victim=$(submit_gated b --on n3)
	await has_run 2
	stop_agent n1 KILL
	await prints 'n1:down n2:up n3:up' health n3
	at n2 kill "$victim"
	expect_exit 143 'killed by' at n2 wait "$victim"
	echo text >a
	expect_equal text "$(at n3 logs -f "$id")"
}

sockets_of() {
	find "/proc/$1/fd" -lname 'socket:*' -printf '%l\n' 2>/dev/null
}

# is_connected PID: whether that supervisor has a socket, whose name it puts in $connection.
is_connected() {
	connection=$(sockets_of "$1")
	[[ $connection ]]
}

has_disconnected() {
	[[ $(sockets_of "$1") != "$connection" ]]
}

# await_reconnection NODE PID: until that supervisor has connected to the agent and been turned away.
# The agent is stopped for the first half, so that the connection lasts long enough to be seen.
await_reconnection() {
	signal_agent "$1" STOP
	await is_connected "$2"
	signal_agent "$1" CONT
	await has_disconnected "$2"
}

test_an_agent_that_finds_no_journal_leaves_jobs_alone() {
	own_cluster 1
	mkfifo a
	id=$(lsctl submit sh -c 'echo $PPID >supervisor; exec cat a')
	await test -s supervisor
	stop_agent n1
	configure n1 node.state_dir=/dev/null/state
	start_agent n1
	await_reconnection n1 "$(<supervisor)"
	lsctl run true
	stop_agent n1
	configure n1
	start_agent n1
	expect_equal running "$(job_state "$id")"
	: >a
	lsctl wait "$id"
}

test_a_kill_that_cannot_reach_the_job_says_so() {
	own_cluster 2
	id=$(submit_gated a --on n2)
	await has_run 1
	stop_agent n2
	expect_exit 1 'n2 is down, and the job may run on' lsctl kill "$id"
	start_agent n2
	await_state "$id" killed
}

test_a_waiter_outlasts_a_restart() {
	own_cluster 1
	id=$(submit_gated a)
	spawn lsctl logs -f "$id" >out
	waiter=$!
	exec 5>a
	echo before >&5
	await prints before cat out
	stop_agent n1
	start_agent n1 5>&-
	echo after >&5
	exec 5>&-
	wait $waiter
	expect_equal $'before\nafter' "$(<out)"
}

test_a_lost_job_runs_again_only_if_asked() {
	local script='echo >>"$0"; [ "$(wc -l <"$0")" = 3 ] || { kill -KILL $PPID; exec sleep 600; }'

	own_cluster 2
	expect_exit 125 'is lost on n' lsctl wait "$(lsctl submit sh -c "$script" none)"
	expect_exit 125 'is lost on n' lsctl wait "$(lsctl submit --retries 1 sh -c "$script" few)"
	lsctl wait "$(lsctl submit --retries 5 sh -c "$script" enough)"
	expect_exit 1 '^$' lsctl wait "$(lsctl submit --retries 5 sh -c 'echo >>failing; exit 1')"
	expect_equal '1 2 3 1' "$(wc -l <none) $(wc -l <few) $(wc -l <enough) $(wc -l <failing)"
}

test_a_node_that_has_lost_its_journal_does_not_run_the_job_again() {
	own_cluster 2
	id=$(submit_gated a --on n2)
	await has_run 1
	stop_agent n2 KILL
	rm -r "$nodes/n2.state"
	start_agent n2
	expect_exit 125 'no longer has a record of it' lsctl wait "$id"
	has_run 1
}

is_pruned() {
	[[ $(lsctl jobs "$1" 2>&1) == *"no job $1"* ]]
}

test_the_oldest_logs_are_pruned() {
	own_cluster 2 jobs.keep_logs=250K
	for i in 0 1 2; do
		ids[i]=$(lsctl submit --on n2 head -c 100K /dev/zero)
		lsctl wait "${ids[i]}"
	done
	await prints 2 bash -c "find '$nodes/n2.state/spool' -name '*.stdout' | wc -l"
	expect_exit 1 'may have been pruned' lsctl logs "${ids[0]}"
	expect_equal 102400 "$(lsctl logs "${ids[1]}" | wc -c)"

	lsctl set --all jobs.keep_count 1
	await is_pruned "${ids[1]}"
	expect_equal 'done' "$(job_state "${ids[2]}")"
	lsctl set --all jobs.keep_time 1ms
	await is_pruned "${ids[2]}"
}

test_a_job_runs_on_past_its_log_limit() {
	own_cluster 1 jobs.log_limit=10K
	id=$(lsctl submit sh -c 'seq 100000; : >ended')
	expect_exit 0 'output was dropped: it passed jobs.log_limit' lsctl wait "$id"
	seq 100000 >all
	lsctl logs "$id" >out
	cmp -n 5K all out
	cmp <(tail -c 5K all) <(tail -c 5K out)
	test -e ended
}

test_a_listing_of_long_records_has_every_job() {
	local long

	own_cluster 1
	lsctl drain n1
	long=$(printf 'x%.0s' {1..900})
	# These take three pages by their size, and one by their number.
	for _ in {1..60}; do
		lsctl submit --require "name != '$long'" echo "$long"
	done | sort >submitted
	expect_equal 60 "$(wc -l <submitted)"
	expect_equal "$(<submitted)" "$(lsctl jobs --json | jq -r '.[].id' | sort)"
}

test_a_later_journal_is_left_alone() {
	local journal=$nodes/n1.state/journal.db

	own_cluster 1
	stop_agent n1
	expect_equal '5 600' "$(sqlite3 "$journal" 'PRAGMA user_version') $(stat -c %a "$journal")"
	sqlite3 "$journal" 'PRAGMA user_version = 99'
	cp "$journal" before
	expect_exit 1 'has version 99 .*upgrade' loadshared --config "$nodes/n1.conf"
	cmp before "$journal"
}

# queue_a_job: $id waits on n1, which is drained. The job logs its start in the file "ran".
queue_a_job() {
	lsctl drain n1
	id=$(lsctl submit sh -c 'echo >>ran')
}

# expect_damage REGEX: n1 starts, says so and keeps the file "damaged", and takes new jobs.
expect_damage() {
	cp "$nodes/n1.state/journal.db" damaged
	start_agent n1
	expect_match "the journal was damaged: $1" "$(<"$nodes/n1.log")"
	cmp damaged "$nodes"/n1.state/journal.db.damaged-*/journal.db
	expect_exit 1 '^$' lsctl doctor >findings
	expect_match "problem +journal +n1: it was damaged: $1" "$(<findings)"
	lsctl undrain n1
	lsctl wait "$(lsctl submit true)"
}

test_a_journal_of_no_bytes_or_of_other_bytes_is_reported() {
	own_cluster 1
	queue_a_job
	stop_agent n1
	: >"$nodes/n1.state/journal.db"
	expect_damage 'it was empty'
	rm -r "$nodes"/n1.state/journal.db.damaged-*
	lsctl doctor
	stop_agent n1
	# A first page in the log would stand in for the file's.
	rm -f "$nodes/n1.state/journal.db-wal"
	seq 1000 >"$nodes/n1.state/journal.db"
	expect_damage 'file is not a database'
}

test_a_missing_journal_is_reported() {
	own_cluster 1
	queue_a_job
	stop_agent n1
	rm -f "$nodes"/n1.state/journal.db{,-wal}
	start_agent n1
	has_logged n1 'the journal was missing'
}

test_the_log_of_an_emptied_journal_is_saved() {
	own_cluster 1
	queue_a_job
	stop_agent n1 KILL
	: >"$nodes/n1.state/journal.db"
	expect_damage 'it was empty. Records of jobs saved: 1,'
	lsctl wait "$id"
	has_run 1
}

test_jobs_outlast_a_damaged_index() {
	local journal=$nodes/n1.state/journal.db page

	own_cluster 1
	queue_a_job
	stop_agent n1
	page=$(sqlite3 "$journal" "SELECT rootpage FROM sqlite_schema WHERE name = 'unended'")
	dd if=/dev/zero of="$journal" bs=4096 seek=$((page - 1)) count=1 conv=notrunc
	expect_damage '.*Records of jobs saved: 1, of which now marked lost: 0'
	lsctl wait "$id"
	has_run 1
}

test_a_job_does_not_run_again_after_the_loss_of_the_latest_writes() {
	own_cluster 1
	queue_a_job
	stop_agent n1
	start_agent n1
	lsctl undrain n1
	lsctl wait "$id"
	stop_agent n1 KILL
	: >"$nodes/n1.state/journal.db-wal"
	expect_damage 'it lacked its latest writes'
	expect_exit 125 'does not show whether it ran' lsctl wait "$id"
	has_run 1
}

query_journal() {
	sqlite3 -cmd '.timeout 10000' "$nodes/n1.state/journal.db" "$1"
}

test_killing_a_full_queue_is_one_write_that_outlasts_the_agent() {
	local count_writes="SELECT value FROM facts WHERE name = 'writes'" writes

	own_cluster 2
	lsctl drain n1
	id=$(env -i "$(command -v lsctl)" --socket "$LOADSHARE_SOCKET" submit --on n1 /bin/touch ran)
	stop_agent n1
	query_journal 'CREATE TEMP TABLE more AS SELECT jobs.* FROM jobs, generate_series(2, 50000);
		UPDATE more SET serial = rowid + 1, id = rowid;
		INSERT INTO requests SELECT more.serial, request FROM more, requests;
		INSERT INTO jobs SELECT * FROM more'
	writes=$(query_journal "$count_writes")
	start_agent n1
	await prints 'n1:draining n2:up' health n2
	expect_equal 'jobs killed: 50000' "$(at n2 kill --user "$(id -un)")"
	no_jobs_are_left
	stop_agent n1 KILL
	expect_equal $((writes + 1)) "$(query_journal "$count_writes")"

	start_agent n1
	no_jobs_are_left
	expect_exit 137 'killed by' lsctl wait 000000000000c000
	lsctl undrain n1
	lsctl wait "$(lsctl submit --on n1 true)"
	await prints 0 query_journal 'SELECT count(*) FROM jobs WHERE NOT ended'
	expect_equal killed "$(job_state "$id")"
	test ! -e ran
}

test_with_no_journal_submit_says_why() {
	own_cluster 1 node.state_dir=/dev/null/state
	expect_exit 1 'no journal: cannot use /dev/null/state' lsctl submit true
	lsctl run true
}

run_tests
