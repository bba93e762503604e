#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# "lsctl gang paging", for ranks whose faults are known.
# shellcheck disable=SC2154 # $scratch is the harness's

source ../lib/guest.sh

pager=$PWD/../lib/pager
# Nothing else in a guest reads this file, so touching it causes major faults.
unread=$(realpath ../../obj/parts.a)

lsctl gang run --json --ranks 2 --on n1 "$pager" '<&>' "$unread" >"$scratch/usage" 2>"$scratch/ending" ||
	fail "the gang failed: $(<"$scratch/ending")"
id=$(jq -r .id "$scratch/ending")

# The ranks share a CPU, so on a kernel with preemption they interrupt each other's BPF programs.
test_faults_are_told_apart_by_rank_and_kind() {
	local rank minor major own

	lsctl gang paging --json "$id" | jq -r '.ranks[] | [.rank, .minor, .major] | @tsv' >table
	has_lines table 2
	while read -r rank minor major; do
		read -ra own <<<"$(grep "^$rank " "$scratch/usage")"
		expect_between $((own[1] - 200)) $((own[1] + 50)) "$minor"
		# Until its exec is over a process has no rank, and its faults are the helpers'.
		expect_between $((own[2] - own[3])) "${own[2]}" "$major"
		expect_between $((rank ? 0 : 50)) $((rank ? 49 : 99)) "$major"
		expect_between $((3000 * rank + 4500)) $((3000 * rank + 5020)) "$minor"
	done <table
}

test_faults_are_told_apart_by_context() {
	local computing io communication

	lsctl gang run --json --ranks 1 "$pager" "$unread" >/dev/null 2>ending
	lsctl gang paging --json "$(jq -r .id ending)" |
		jq -r '.ranks[0].contexts | [.computing.minor, .io.minor, .communication.minor] | @tsv' >row
	read -r computing io communication <row
	expect_between 3000 3500 "$computing"
	expect_between 1000 1010 "$io"
	expect_between 500 510 "$communication"
}

test_history_adds_up_and_the_bound_is_the_papers() {
	lsctl gang paging --json "$id" | tee /dev/stderr | expect_json '(.notes == []) and
		(.running | not) and (.ranks | length == 2) and
		.efficiency_bound == ([.ranks[].efficiency_bound] | min) and all(.ranks[];
			([.history[][][]] | add) == .minor + .major and .service_seconds.all > 0 and
			(.efficiency_bound * (1 + .rate * .service_seconds.all) - 1 | fabs) < 1e-6)'
}

test_table_and_chart_have_each_rank_and_the_command_as_text() {
	expect_match $'^RANK .*\n0 +n1 .*\n1 +n1 .*\nCORRELATION .*efficiency at [0-9.]+%' \
		"$(lsctl gang paging --svg chart.svg "$id")"
	expect_equal 8 "$(grep -c '^<polyline' chart.svg)"
	grep -F '&#60;&#38;&#62;' chart.svg
	expect_exit 1 'cannot write /dev/full: No space' lsctl gang paging --svg /dev/full "$id"
}

test_joiner_is_numbered_by_its_launcher() {
	SLURM_PROCID=7 lsctl gang join --json name "$pager" "$unread" 2>joined
	expect_match $'\n7 +n1 .* 100[0-9] +50[0-9] ' "$(lsctl gang paging "$(jq -r .id joined)")"
}

run_tests
