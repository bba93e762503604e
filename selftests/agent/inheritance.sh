#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# A job on another node starts as it would have here.
# shellcheck disable=SC2016

source ../lib/agents.sh

remote() {
	lsctl run --on n2 -- "$@"
}

# expect_as_local COMMAND...
expect_as_local() {
	"$@" >local.out
	remote "$@" >remote.out
	[[ -s local.out ]]
	diff -a local.out remote.out
}

test_arguments_arrive_byte_for_byte() {
	expect_as_local printf '[%s]' 'a b' '' "x'y" $'p\nq' '$HOME' '*' $'\xff\xfe' -- --json
}

test_options_end_at_the_command() {
	expect_equal '--json -v' "$(lsctl run --on n2 echo --json -v)"
}

test_a_megabyte_of_arguments() {
	local words

	mapfile -t words < <(seq -f %0100g 10000)
	expect_as_local printf '%s\n' "${words[@]}"
}

test_environment_is_the_callers_alone() {
	local lsctl

	lsctl=$(command -v lsctl)
	env -i A=$'1\n\xff' 'B C=' "$lsctl" --socket "$nodes/n1.sock" run --on n2 /usr/bin/env >out
	expect_match $'^A=1\n.\nB C=\nLOADSHARE_NODE=n2\nLOADSHARE_JOB=[0-9a-f]{16}\nLOADSHARE_CPUS=1$' \
		"$(tr '\377' . <out)"
}

test_the_callers_path_finds_the_command() {
	mkdir bin
	printf '#!/bin/sh\necho mine\n' >bin/hostname
	chmod +x bin/hostname
	expect_equal mine "$(PATH=$PWD/bin:$PATH remote hostname)"
}

test_directory() {
	mkdir $'odd \n\xff name'
	cd $'odd \n\xff name'
	expect_as_local pwd -P
}

test_umask() {
	umask 027
	expect_equal 0027 "$(remote sh -c umask)"
}

test_limits() {
	ulimit -Sn 123
	ulimit -f 45678
	expect_as_local cat /proc/self/limits
}

test_niceness() {
	expect_equal "$(nice -n 7 nice)" "$(nice -n 7 lsctl run --on n2 nice)"
}

test_policy_io_priority_personality_and_no_new_privileges() {
	local caller=(chrt --batch 0 ionice -c 2 -n 6 setarch -R setpriv --no-new-privs)
	local look='chrt -p $$ | cut -d : -f 2; ionice; cat /proc/$$/personality; grep NoNew /proc/$$/status'

	expect_equal "$("${caller[@]}" sh -c "$look")" "$("${caller[@]}" lsctl run --on n2 sh -c "$look")"
}

test_ignored_and_blocked_signals() {
	local caller=(env --ignore-signal=HUP --block-signal=USR1) look=(grep -E '^Sig(Blk|Ign)')

	expect_equal "$("${caller[@]}" "${look[@]}" /proc/self/status)" \
		"$("${caller[@]}" lsctl run --on n2 "${look[@]}" /proc/self/status)"
}

test_no_descriptor_of_ours_leaks_in() {
	expect_equal '0 1 2 3' "$(remote ls /proc/self/fd | paste -sd ' ')"
}

own_cluster 2
run_tests
