#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A job that waits idles few CPUs, is not starved, and says why it waits.
# shellcheck disable=SC2016

source ../lib/agents.sh
source ../lib/jobs.sh

spare_cpus() {
	lsctl nodes --json | jq -r 'map(.spare.cpus) | sort | join(" ")'
}

submit_small_jobs() {
	seq 12 | xargs -I {} lsctl submit sleep 600 >small
}

test_a_job_that_waits_for_a_gpu_idles_two_cpus() {
	own_cluster 3 node.cpus=4 jobs.gpus=0
	defer kill_own_jobs
	for node in n1 n2 n3; do
		submit_gated $node --on $node --gpus 1
	done
	await has_run 3
	wide=$(submit_gated wide --gpus 1 --cpus 3)
	submit_small_jobs
	await prints '0 0 2' spare_cpus
	expect_equal resources "$(job_field "$wide" reason)"
	: >"$(lsctl nodes --json | jq -r '.[] | select(.spare.cpus == 2).name')"
	await_state "$wide" running
}

test_one_node_gathers_for_a_wide_job_and_short_jobs_pass() {
	own_cluster 3 node.cpus=4
	defer kill_own_jobs
	submit_gated a --on n1 --time 3h
	first=$(submit_gated b --on n2 --time 1h)
	submit_gated c --on n3 --time 2h
	await has_run 3
	wide=$(at n3 submit --cpus 4 sleep 600)
	await prints true eval 'lsctl jobs --json "$wide" | jq ".[0].expected_start != null"'
	expect_between 3595 3605 "$(jq -n "$(job_field "$wide" expected_start) - $(job_field "$first" started) | round")"
	expect_match 'reason: resources; it should start in 3[0-9]{3} s' "$(lsctl jobs "$wide")"

	submit_small_jobs
	await prints '0 0 3' spare_cpus
	expect_equal 'turn null' "$(lsctl jobs --json "$(tail -n 1 small)" | jq -r '.[0] | "\(.reason) \(.expected_start)"')"
	expect_equal n2 "$(lsctl logs -f "$(lsctl submit --time 30m printenv LOADSHARE_NODE)")"
	too_long=$(lsctl submit --time 3h true)
	await prints turn job_field "$too_long" reason
	: >b
	await_state "$wide" running
	expect_equal 'n2 null' "$(lsctl jobs --json "$wide" | jq -r '.[0] | "\(.node) \(.reason)"')"
	expect_equal queued "$(job_state "$too_long")"
}

test_a_wide_job_starts_before_a_stream_of_different_sizes() {
	own_cluster 1 node.cpus=4
	defer kill_own_jobs
	lsctl drain n1
	for size in {1..45}; do
		((size != 7)) || wide=$(lsctl submit --cpus 4 sh -c 'echo wide >>ran')
		lsctl submit --mem $((10 << size % 3))M sh -c 'echo $0 >>ran; sleep 0.1$0' "$size"
	done
	lsctl undrain n1
	lsctl wait "$wide"
	expect_between 7 20 "$(grep -n wide ran | cut -d : -f 1)"
}

test_a_wide_job_does_not_wait_for_a_batch_of_short_lines() {
	own_cluster 1 node.cpus=3
	seq -f 'echo %g >>ran; sleep 0.02' 100000 >lines
	spawn lsctl batch lines
	await test -s ran
	lsctl wait "$(lsctl submit --cpus 3 true)"
	expect_between 1 10000 "$(wc -l <ran)"
}

test_a_job_that_fits_only_a_drained_node_holds_up_no_smaller_one() {
	own_cluster 1 node.memory=1030M
	configure n2 node.memory=1100M
	start_agent n2
	await_idle n1 n2
	defer kill_own_jobs
	lsctl drain n2
	lsctl submit --mem 1050M true
	lsctl wait "$(lsctl submit --mem 1025M true)"
}

test_each_waiting_job_has_a_reason() {
	own_cluster 2 node.cpus=2 jobs.max_cpus_per_user=1
	defer kill_own_jobs
	submit_gated a --on n1
	await has_run 1
	await prints limit job_field "$(lsctl submit --on n1 true)" reason
	lsctl drain n2
	await prints unreachable job_field "$(lsctl submit --on n2 true)" reason
	id=$(lsctl submit --require 'running == 1' --on n1 true)
	lsctl set --on n1 load.threshold.jobs 0
	: >a
	await prints requirement job_field "$id" reason
}

run_tests
