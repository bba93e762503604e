#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# CPUs, memory and GPUs are counted, and jobs wait for them. unit/ledger.c tests fairness.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

# A job that logs its start and its end. It cannot end before the file "go" exists.
logging_job=(sh -c 'echo 1 >>log; until [ -e go ]; do sleep 0.02; done; sleep 0.15; echo -1 >>log')

has_started() {
	[[ -e log ]] && (($(wc -l <log) >= $1))
}

# most_at_once JOBS: how many ever ran together, provided that the log has all JOBS.
most_at_once() {
	awk -v jobs="$1" '{ now += $1; if (now > most) most = now }
		END { print NR == 2 * jobs ? most : "missing" }' log
}

# expect_at_once LEAST MOST [OPTION]...: submits twelve jobs, of which so many must run together.
expect_at_once() {
	rm -f log go
	for _ in {1..12}; do
		lsctl submit "${@:3}" "${logging_job[@]}"
	done >ids
	await has_started "$1"
	touch go
	xargs -n 1 lsctl wait <ids
	expect_between "$1" "$2" "$(most_at_once 12)"
}

test_submitted_jobs_never_oversubscribe() {
	own_cluster 2 node.cpus=3 node.memory=100M load.threshold.jobs=100
	expect_at_once 2 6
	expect_at_once 1 2 --cpus 2
	expect_at_once 1 2 --on n2 --mem 40M
}

test_every_cpu_is_used() {
	own_cluster 2 node.cpus=2
	defer kill_own_jobs
	for gate in a b c d e; do
		last=$(submit_gated $gate)
	done
	await has_run 4
	expect_equal queued "$(job_state "$last")"
	: >b
	await has_run 5
}

test_max_cpus_per_user() {
	own_cluster 1 node.cpus=8 jobs.max_cpus_per_user=2
	expect_at_once 1 2
	rm log
	seq 8 | xargs -P 8 -n 1 lsctl run "${logging_job[@]}"
	expect_between 1 2 "$(most_at_once 8)"
	expect_exit 1 '--cpus 3 is more than any node gives one user; the most is 2' lsctl submit --cpus 3 true
}

test_what_no_node_has_is_refused_at_once() {
	own_cluster 1 node.memory=1G jobs.reserve_memory=24M
	expect_exit 125 '--cpus 2 is more than' lsctl run --cpus 2 true
	expect_exit 1 '--mem 1G is more than .* the most is 1000M' lsctl submit --mem 1G true
	expect_exit 125 '--gpus 1 is more than n1 has' lsctl run --on n1 --gpus 1 true
	expect_exit 125 '--mem 512: expected a size with its unit' lsctl run --mem 512 true
	expect_exit 2 '--class x: expected normal or guest' lsctl submit --class x true
}

hold_gpus() {
	mkfifo "$1"
	spawn lsctl run --gpus "$2" sh -c 'echo $CUDA_VISIBLE_DEVICES >"$0.gpus"; cat "$0"' "$1"
}

test_a_gpu_has_one_holder_even_across_a_restart() {
	own_cluster 1
	configure n2 node.cpus=8 'jobs.gpus=0 GPU-ab 7'
	start_agent n2
	await_idle n1 n2
	hold_gpus a 2
	await prints 0,GPU-ab cat a.gpus
	stop_agent n2 KILL
	start_agent n2
	await_idle n1 n2
	hold_gpus b 1
	await prints 7 cat b.gpus
	id=$(lsctl submit --gpus 1 printenv CUDA_VISIBLE_DEVICES)
	# A later job that needs no GPU overtakes the waiting one.
	lsctl wait "$(lsctl submit --on n2 true)"
	expect_equal queued "$(job_state "$id")"
	: >b
	expect_equal 7 "$(lsctl logs -f "$id")"
	expect_equal '[]' "$(CUDA_VISIBLE_DEVICES=0 lsctl run --on n2 sh -c 'echo "[$CUDA_VISIBLE_DEVICES]"')"
	expect_equal CUDA_VISIBLE_DEVICES=7 "$(HIP_VISIBLE_DEVICES=0 ROCR_VISIBLE_DEVICES=0 \
		CUDA_DEVICE_ORDER=PCI_BUS_ID lsctl run --gpus 1 env | grep -E '^(CUDA|HIP|ROCR)_.*DEVICE')"
}

test_a_job_that_lingers_for_its_reader_has_no_gpu_after_a_restart() {
	own_cluster 1 node.cpus=8 'jobs.gpus=0 1'
	mkfifo unread
	exec 5<>unread
	spawn lsctl run --gpus 1 sh -c 'head -c 200K /dev/zero; : >written' >unread
	await test -e written
	await prints 0 running n1
	hold_gpus a 1
	await prints 0 cat a.gpus
	stop_agent n1 KILL
	start_agent n1 5>&-
	await prints 1 running n1
	expect_equal 1 "$(lsctl run --gpus 1 printenv CUDA_VISIBLE_DEVICES)"
}

test_a_gpu_job_that_is_declined_says_why() {
	own_cluster 1 jobs.gpus=0
	mkdir brief
	hold_gpus a 1
	await test -s a.gpus
	spawn env -C brief lsctl run --gpus 1 true 2>errors
	await prints 3 eval 'lsctl jobs | wc -l'
	rmdir brief
	: >a
	await grep -q 'did not take the job: cannot enter' errors
}

test_a_wide_job_is_not_starved() {
	own_cluster 1 node.cpus=2
	defer kill_own_jobs
	submit_gated a
	await has_run 1
	wide=$(submit_gated wide --cpus 2)
	for gate in b c d; do
		submit_gated $gate
	done
	: >a
	await has_run 2
	expect_equal 'a n1,wide n1' "$(paste -sd , ran)"
	expect_equal running "$(job_state "$wide")"
}

test_a_guest_has_the_lowest_priorities() {
	local look=(sh -c 'chrt -p $$; ionice; cat /proc/self/oom_score_adj')

	own_cluster 1
	configure n2 node.role=workstation node.memory=1G
	start_agent n2
	await_idle n1 n2
	expect_match 'SCHED_IDLE.*idle.1000' "$(lsctl run --class guest "${look[@]}")"
	expect_match 'SCHED_IDLE.*idle.1000' "$(lsctl run --on n2 "${look[@]}")"
	expect_match 'SCHED_OTHER' "$(lsctl run "${look[@]}")"
	expect_exit 125 'the most is 768M' lsctl run --on n2 --mem 800M true
}

test_drain() {
	own_cluster 2
	running=$(submit_gated a --on n2)
	await has_run 1
	lsctl drain n2 --reason 'new disk'
	waiting=$(lsctl submit --on n2 true)
	: >a
	lsctl wait "$running"
	stop_agent n2
	start_agent n2
	await_idle n1 n2
	expect_equal 'draining new disk' "$(lsctl nodes --json | jq -r '.[1] | "\(.health) \(.drain_reason)"')"
	expect_exit 125 'n2 is draining' lsctl run --on n2 true
	occupy n1
	expect_equal n1 "$(lsctl run printenv LOADSHARE_NODE)"
	expect_equal queued "$(job_state "$waiting")"
	at n2 undrain
	lsctl wait "$waiting"
}

run_tests
