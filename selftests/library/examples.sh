#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The manual's examples, built as a user would from the installed files.

source ../lib/agents.sh
source ../lib/services.sh

project=$(realpath ../../..)

# The later tests run these programs.
test_the_examples_build() {
	local file flags

	MAKEFLAGS='' make -s -C "$project" install PREFIX="$scratch/usr" HOST_HEADERS=/none
	read -ra flags < <(PKG_CONFIG_PATH=$scratch/usr/lib/pkgconfig \
		pkg-config --cflags --libs loadshare jansson)
	for file in "$project"/Documentation/examples/*.c; do
		cc -Wall -Wextra -Wno-missing-field-initializers -Werror -O2 "$file" "${flags[@]}" \
			-Wl,-rpath,"$scratch/usr/lib" -o "$scratch/usr/bin/ls-$(basename "$file" .c)"
	done
}

test_the_header_stands_alone_and_all_of_it_is_exported() {
	local header=$scratch/usr/include/loadshare.h

	cc -std=c99 -pedantic -Wall -Wextra -Werror -fsyntax-only -x c "$header"
	clang -std=c++11 -pedantic -Wall -Werror -fsyntax-only -x c++ "$header"
	expect_equal "$(cc -E "$header" | grep -oP '\bloadshare_\w+(?=\()' | sort)" \
		"$(nm -D --defined-only "$scratch/usr/lib/libloadshare.so.0" |
			awk '$2 != "A" { sub(/@@LOADSHARE_0\.[1-4]$/, "", $3); print $3 }' | sort)"
	expect_no_match '\b(abort|_?exit|stderr|stdout|puts|perror|(__)?v?printf(_chk)?)\b' \
		"$(nm -D --undefined-only "$scratch/usr/lib/libloadshare.so.0")"
}

test_sum_tree_with_its_log_server() {
	local ids

	expect_equal 500000500000 "$(ls-sum 1000000 2 2>log)"
	ids=$(printf '%s\n' 0 0.{0..2} 0.{0..2}.{0..2} | sort)
	expect_equal "$ids" "$(cut -d ' ' -f 2 log | sort)"
	expect_match '^[0-9-]{10}T[0-9:]{8}\.[0-9]{3}Z 0 sums: 1000000 numbers make 500000500000 on n1$' \
		"$(tail -n 1 log)"
	expect_between 2 3 "$(awk '{ print $NF }' log | sort -u | wc -l)"
	await prints '' services n1
	await_idle n1 n2 n3
}

test_two_runs_of_one_application_keep_apart() {
	local first

	ls-sum 1000 2 >first.sum 2>first.log &
	first=$!
	ls-sum 2000 2 >second.sum 2>second.log
	wait $first
	expect_equal '500500 2001000' "$(<first.sum) $(<second.sum)"
	expect_equal '13 13' "$(wc -l <first.log) $(wc -l <second.log)"
	await_idle n1 n2 n3
}

pid_of() {
	lsctl --json service list "$@" | jq -r '.[].pid'
}

test_farm_outlives_a_worker() {
	local farm

	mkfifo tasks
	spawn sh -c 'exec ls-farm 2 <tasks >counts 2>errors'
	farm=$!
	exec 3>tasks
	# The farmer waits for more input, so its workers stay alive to be listed.
	printf '%s\n' 100 1000 >&3
	await test -s counts
	await prints 'FARM:0 FARM:0.0 FARM:0.1' names n2
	kill -KILL "$(pid_of FARM 0.0)" "$(pid_of FARM 0.1)"
	printf '%s\n' 10000 100000 1000000 >&3
	exec 3>&-
	expect_status 0 $farm
	expect_equal '100 25,1000 168,10000 1229,100000 9592,1000000 78498' \
		"$(sort -n counts | paste -sd ,)"
	expect_match '^farm: 0\.[01] has died on n[1-3]' "$(<errors)"
	await prints '' services n1
	await_idle n1 n2 n3
}

# ask NUMBER: sends NUMBER to the client on descriptor 3, and prints its answer from 4.
ask() {
	echo "$1" >&3
	head -n 1 <&4
}

test_replicated_service_survives_losing_a_replica() {
	local -A replica
	local node

	for node in n2 n3; do
		LOADSHARE_SOCKET=$nodes/$node.sock spawn ls-factor serve $node
		replica[$node]=$!
	done
	await prints 'factor:n2@n2 factor:n3@n3' services n1
	mkfifo questions answers
	spawn sh -c 'exec ls-factor <questions >answers'
	exec 3>questions 4<answers
	expect_equal '91: 7 13 (n2),91: 7 13 (n3)' "$({ ask 91; ask 91; } | sort | paste -sd ,)"

	# Calls now go to n2, the less loaded. Its replica dies before it answers the call for 1001.
	occupy n3
	await prints 'underloaded underloaded overloaded' states n1
	expect_equal '6: 2 3 (n2),6: 2 3 (n2)' "$({ ask 6; ask 6; } | paste -sd ,)"
	await prints 3 received_by factor n2
	kill -STOP "${replica[n2]}"
	echo 1001 >&3
	kill -KILL "${replica[n2]}"
	expect_equal '1001: 7 11 13 (n3)' "$(head -n 1 <&4)"
	expect_equal '12: 2 2 3 (n3)' "$(ask 12)"

	expect_equal '15: 3 5' "$(echo 15 | lsctl service call factor)"
	expect_exit 1 '\(factor, n3\) refused the call: expected a number' lsctl service call factor <<<x
	kill -KILL "${replica[n3]}"
	await prints '' services n1
	expect_exit 1 'no process of .* is registered as \(factor, \*\)' ls-factor <<<15
}

test_scheduler_of_under_sixty_lines() {
	expect_between 1 59 "$(wc -l <"$project/Documentation/examples/scheduler.c")"
	await_idle n1 n2 n3
	LOADSHARE_SOCKET=$nodes/n2.sock spawn ls-scheduler
	await prints roomiest:0@n2 services n1
	occupy n1
	occupy n2
	await prints '1 1 0' job_counts n1
	expect_exit 0 '^lsctl: running on n3 because its scheduler named it$' \
		lsctl run -v --policy service:roomiest true
}

PATH+=:$scratch/usr/bin
own_cluster 3
run_tests
