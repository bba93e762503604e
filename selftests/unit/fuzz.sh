#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Runs each libFuzzer harness of fuzz/ briefly, from a fixed seed. FUZZ_RUNS=100 runs them a hundred
# times as long.

source ../lib/harness.sh

fuzzers=$(realpath ../../fuzz/bin)

# fuzz NAME RUNS EDGES: coverage must reach EDGES, which shows that the inputs get into the code.
fuzz() {
	local output status=0

	# In /dev/shm the journal's fsync calls cost nothing.
	cd "$(mktemp -d -p /dev/shm)" || exit
	defer rm -rf "$PWD"
	printf '%s\n' '[node]' 'name = n1' 'cpus = 4' '[jobs]' 'gpus = 0 1' '[load]' 'module = no' \
		'rule = jobs' '[cluster]' 'listen = 127.0.0.1' >agent.conf
	output=$("$fuzzers/$1" -seed=1 -runs=$(($2 * ${FUZZ_RUNS:-1})) -max_len=1024 -len_control=0 \
		-timeout=60 -close_fd_mask=2 2>&1) || status=$?
	grep -v '^#[0-9]' <<<"$output"
	expect_equal 0 $status
	expect_between "$3" 1000000 "$(grep -oP 'DONE +cov: \K\d+' <<<"$output")"
}

test_agent() {
	fuzz agent 2000 1000
}

test_streams() {
	fuzz streams 10000 100
}

test_fragments() {
	fuzz fragments 10000 200
}

test_files() {
	fuzz files 20000 250
}

test_script() {
	fuzz script 5000 150
}

test_roster() {
	fuzz roster 2000 150
}

test_slurm() {
	fuzz slurm 20000 300
}

run_tests
