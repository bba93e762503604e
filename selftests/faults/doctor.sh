#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# lsctl doctor, on faults of the network and of directories. The guests' tests have the rest.

source ../lib/faults.sh

other_release=$(realpath ../lib/other_release)

# problems NODE: as "CHECK NODE,...: TEXT => CURE".
problems() {
	{ at "$1" doctor --json || (($? == 1)); } |
		jq -r '.[] | select(.status == "problem") | "\(.check) \(.nodes | join(",")): \(.text) => \(.cure)"'
}

# finds NODE REGEX
finds() {
	problems "$1" | tee found | grep -E -- "$2"
}

test_a_healthy_cluster_and_then_a_node_that_is_down() {
	own_machines 2
	on n1 lsctl doctor | tee report
	grep -E '^ok +directory +n1, n2: .* is shared$' report
	grep -E '^ok +direct +n2: ' report
	grep -E '^skipped +module +n1, n2: load.module is no$' report
	expect_equal report "$(ls -A)"
	stop_agent n2
	await prints 'n1:up n2:down' health n1
	expect_exit 1 '^$' lsctl doctor >report
	grep -E '^problem +agent +n2: down' report
	grep -E "^problem +peers +n1: n2 at $(address n2) is unreachable: the connection fails" report
}

test_no_agent() {
	expect_exit 1 '^$' lsctl --socket none doctor >report
	grep -E '^problem +agent +cannot reach the agent at none' report
	grep 'cure: .*systemctl start loadshare' report
}

test_seeds_that_do_not_answer_each_for_its_own_reason() {
	own_machines 0
	configure n1 "cluster.peers=$(address n2) $(address n3) $(address n4) nonesuch.invalid"
	lsctl keygen other.key
	configure n2 "cluster.key_file=$PWD/other.key"
	configure n3
	block_connections n3 n1
	partition n4
	for node in n1 n2 n3; do
		start_agent $node
	done
	await finds n1 'nonesuch.invalid is a name that does not resolve'
	grep -E "^key n1: $(address n2) has another cluster key.*lsctl join --force" found
	grep -E "^peers n1: $(address n3) has our key, but does not call back.*firewall" found
	grep -E "^peers n1: $(address n4) is unreachable: nothing answers" found
	expect_equal 4 "$(wc -l <found)"
}

test_a_release_that_speaks_another_protocol() {
	own_machines 1
	spawn nsenter --net="$scratch/n2.net" "$other_release" "$nodes/key" "$(address n2)" "$(address n1)" 2 3
	await finds n1 '^version n1: ignoring n2, which speaks protocols 2 to 3 .*=> upgrade the older$'
}

test_a_directory_that_only_counts_as_shared() {
	own_machines 0
	mkdir -p covered/below
	configure n1
	configure n2
	start_agent n1
	# shellcheck disable=SC2317 # start_agent calls it
	exec_on() {
		exec nsenter --net="$scratch/$1.net" unshare --mount \
			sh -c 'mount -t tmpfs none covered && exec "$@"' - "${@:2}"
	}
	start_agent n2
	await_all_up n1 n2
	cd covered
	expect_match "^directory n2: $PWD counts as shared, but a new file in it cannot be seen" "$(problems n1)"
	cd below
	expect_match "^directory n2: a trial job failed: cannot enter $PWD" "$(problems n1)"
	cd ../..
}

run_tests
