#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The default policy learns from how jobs end. unit/suspects.c and prediction.c have the rules.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

# ./work logs its node, and fails at once if there is a file "broken.NODE".
write_work() {
	printf '%s\n' '#!/bin/sh' 'echo $LOADSHARE_NODE >>ran' '[ ! -e broken.$LOADSHARE_NODE ] && sleep 0.05' >work
	chmod +x work
}

runs_on() {
	grep -cx "$1" ran || true
}

# suspects NODE: those that NODE knows of, or "none".
suspects() {
	at "$1" nodes --json | jq -r 'map(select(.suspect).name) | .[0] //= "none" | join(" ")'
}

break_n3() {
	own_cluster 3 node.cpus=2
	write_work
	: >broken.n3
}

run_batch() {
	seq -f './work %g' "$1" >lines
	lsctl batch "${@:2}" lines
}

test_a_broken_node_gets_few_jobs_is_named_and_comes_back() {
	break_n3
	seq 100 | xargs -n 1 lsctl submit --hold ./work >ids
	xargs lsctl release <ids
	await no_jobs_are_left
	expect_equal 100 "$(wc -l <ran)"
	expect_between 3 10 "$(runs_on n3)"
	expect_match "n3 .*# it fails jobs of $(id -un) that run on other nodes" "$(lsctl nodes)"
	expect_equal n3 "$(suspects n2)"
	expect_match 'problem +jobs +n3: it fails jobs of' "$(expect_exit 1 '^$' lsctl doctor)"
	expect_match 'n3 .*it fails jobs' "$(lsctl top)"
	expect_match 'n3 was left out, since jobs have failed there' "$(lsctl place --json ./work 1)"
	expect_equal '0 true' "$(lsctl automaton --json | jq -r '.nodes[2] | "\(.rewards) \(.penalties >= 3)"')"

	stop_agent n1
	start_agent n1
	await_idle n1 n2 n3
	expect_equal n3 "$(suspects n1)"

	rm broken.n3
	until [[ $(suspects n1) == none ]]; do
		(($(wc -l <ran) < 1000)) || fail "n3 has not come back"
		seq 12 | xargs -n 1 -P 6 lsctl run ./work
	done
	await prints none suspects n2
}

test_a_broken_origin_gets_few_jobs() {
	own_cluster 2
	write_work
	: >broken.n1
	for _ in {1..40}; do
		lsctl run ./work || echo failed
	done >failures
	expect_between 3 7 "$(wc -l <failures)"
	expect_equal n1 "$(suspects n1)"
	# A job that names the node still goes there, and its success clears the node.
	rm broken.n1
	lsctl run --on n1 ./work
	expect_equal none "$(suspects n1)"
}

test_a_batch_loses_few_lines_and_retries_them_elsewhere() {
	break_n3
	run_batch 100 --retries 1
	expect_between 3 10 "$(runs_on n3)"
	expect_equal 100 "$(($(runs_on n1) + $(runs_on n2)))"
}

test_a_planned_batch_does_without_a_broken_node() {
	break_n3
	mv broken.n3 later
	run_batch 100
	mv later broken.n3
	rm ran
	expect_exit 0 'planning without n3: it fails lines' run_batch 100 --retries 1 --plan min-min
	expect_between 2 10 "$(runs_on n3)"
}

test_a_retry_stays_if_there_is_no_other_node() {
	own_cluster 1
	write_work
	: >broken.n1
	expect_exit 1 '5 failed' run_batch 5 --retries 2
	expect_equal 15 "$(runs_on n1)"
}

test_a_lost_job_is_retried_on_another_node() {
	own_cluster 2
	defer kill_own_jobs
	lsctl submit --retries 1 sh -c 'echo $PPID >supervisor; echo $LOADSHARE_NODE >>ran; exec sleep 600'
	await has_run 1
	kill -TERM "$(<supervisor)"
	await has_run 2
	expect_equal 'n1 n2' "$(paste -sd ' ' ran)"
}

test_jobs_that_fail_everywhere_cost_no_node() {
	break_n3
	touch broken.n1 broken.n2
	expect_exit 1 '60 failed' run_batch 60
	seq 20 | expect_exit 123 '^$' xargs -n 1 -P 6 lsctl run ./work
	expect_equal none "$(suspects n1)"
	rm broken.* ran
	run_batch 60
	expect_between 5 60 "$(runs_on n3)"
	expect_equal none "$(suspects n1)"
}

test_a_long_job_leaves_a_slow_origin_and_a_short_one_stays() {
	local busy=(sh -c 'echo $LOADSHARE_NODE; until [ "$(cut -d " " -f 14 /proc/$$/stat)" -ge 40 ]; do
		i=0; while [ $((i += 1)) -lt 20000 ]; do :; done; done')

	own_cluster 2
	lsctl set --on n1 node.speed 10
	await prints '0.1 1' eval 'lsctl nodes --json | jq -r "map(.speed) | join(\" \")"'
	expect_equal n1 "$(lsctl run "${busy[@]}")"
	await_idle n1 n2
	expect_exit 0 'on n2 because the job should end sooner there than here; by the runs of this command it should take [0-9.]+ s there and [0-9.]+ s here.*; its speed is 1.00, and this node.s 0.10' \
		lsctl place -v "${busy[@]}"
	expect_equal n1 "$(lsctl run printenv LOADSHARE_NODE)"

	# What it has learned is saved without being asked.
	await eval '(($(sqlite3 -readonly "$nodes/n1.state/journal.db" "SELECT count(*) FROM learned") >= 8))'
	stop_agent n1 KILL
	configure n1 node.speed=10
	start_agent n1
	await_idle n1 n2
	expect_exit 0 'running on n2 because the job should end sooner there' lsctl run -v "${busy[@]}"
}

test_a_commands_memory_is_learned() {
	local hog=(awk 'BEGIN { for (s = "x"; length(s) < 2 ^ 25;) s = s s; system("sleep 0.2") }')

	own_cluster 1
	expect_equal null "$(lsctl place --json "${hog[@]}" | jq .expected_memory)"
	lsctl run "${hog[@]}"
	expect_between 32 300 "$(lsctl place --json "${hog[@]}" | jq '.expected_memory / 1048576 | floor')"
}

test_no_job_is_forced_on_a_node_that_lacks_memory() {
	own_cluster 3 placement.hold_ms=0
	lsctl set --on n2 load.threshold.free_memory 1000000000
	lsctl set --on n2 load.rule 'any jobs free_memory'
	occupy n1
	occupy n3
	occupy n1
	occupy n3
	await prints 'overloaded overloaded overloaded' states n1
	for _ in {1..8}; do
		lsctl run printenv LOADSHARE_NODE
	done >ran
	expect_equal 0 "$(runs_on n2)"
	expect_equal n2 "$(lsctl run --on n2 printenv LOADSHARE_NODE)"
}

run_tests
