#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# --script, --chdir, --output, --error and --warn, and the variables that describe a job.
# shellcheck disable=SC2016

source ../lib/isolate.sh
source ../lib/agents.sh
source ../lib/jobs.sh

project=$(realpath ../../..)

# write FILE LINE...
write() {
	printf '%s\n' "${@:2}" >"$1"
}

# output_of ARGUMENT...: submits a job, and prints its log once it has succeeded.
output_of() {
	local id

	id=$(lsctl submit "$@")
	lsctl wait "$id"
	lsctl logs "$id"
}

# expect_refused STATUS REGEX ARGUMENT...
expect_refused() {
	expect_exit "$1" "$2" lsctl submit --name refused "${@:3}"
	expect_equal '[]' "$(lsctl jobs --all --json --name refused)"
}

test_the_copy_from_the_submission_runs_and_is_removed() {
	write job.sh '#!/bin/sh' 'echo "$0" >path; printf "[%s]" "$@"'
	id=$(lsctl submit --hold --on n2 --script job.sh -- -x 'a b' '')
	rm job.sh
	lsctl release "$id"
	lsctl wait "$id"
	expect_equal '[-x][a b][]' "$(lsctl logs "$id")"
	expect_equal job.sh "$(job_field "$id" name)"
	expect_match '/job.sh$' "$(<path)"
	[[ ! -e $(dirname "$(<path)") ]]
	expect_equal '[-x][a b][]' "$(lsctl logs -f "$(lsctl rerun "$id")")"
}

test_interpreters_and_children_can_open_it() {
	expect_equal 'a b' "$(output_of --script - a b <<<$'#! /usr/bin/env  perl \nprint "@ARGV"')"
	expect_match e "$(output_of --script - <<<$'#!/bin/bash -e\necho $-')"
	write job.py '#!/usr/bin/env python3' 'import subprocess, sys' \
		'print("child") if sys.argv[1:] else subprocess.run([sys.executable, __file__, "x"])'
	expect_equal child "$(output_of --script job.py)"
}

# forbid_exec DIRECTORY: until the test ends.
forbid_exec() {
	mount --rbind "$1" "$1"
	defer umount --lazy "$1"
	mount -o remount,bind,noexec "$1"
}

test_it_runs_where_nothing_may_be_executed() {
	write job.sh '#!/bin/sh' '[ $1 = child ] && echo child || $1 "$0" child'
	# The programs under test may be in one of these directories.
	mount --rbind "$project" "$project"
	forbid_exec /tmp
	expect_equal child "$(output_of --script job.sh env)"
	forbid_exec /var/tmp
	forbid_exec /dev/shm
	expect_equal child "$(output_of --script job.sh sh)"
}

test_options_come_from_the_lines_before_the_first_command() {
	write job.sh '#!/bin/sh' '# A comment' '' $'#LS --name \'a #b\'\\ "\\"c"\t--on=n2 # --cpus 9' \
		'#LSF is not ours' '  #LS --require "cpus > 0"' 'echo $LOADSHARE_NODE' '#LS --hold'
	id=$(lsctl submit --script job.sh)
	expect_equal n2 "$(lsctl logs -f "$id")"
	expect_equal 'a #b "c' "$(job_field "$id" name)"
	expect_equal n1 "$(output_of --on n1 --script job.sh --require 'cpus < 9999')"
}

test_a_bad_option_is_named_with_its_line() {
	while IFS='|' read -r line complaint; do
		write job.sh '#!/bin/sh' '' "#LS $line" true
		expect_refused 2 "job.sh: line 3: $complaint" --script job.sh
	done <<-'END'
		--cpu 2|'--cpu' is not an option
		--cpus many|--cpus many: expected
		--time # later|--time needs a value
		--hold=yes|--hold takes no value
		--output 'a|the quote ' is not closed
		--hold \|a backslash
		--script other|'--script' is not an option
	END
}

test_a_bad_script_queues_nothing() {
	while IFS='|' read -r text complaint; do
		printf %b "$text" >job.sh
		expect_refused 2 "job.sh: $complaint" --script job.sh
	done <<-'END'
		#!/bin/sh\r\ntrue\r\n|line 1 ends in a carriage return
		#!/bin/sh\ntrue\r\n|line 2 ends in a carriage return
		\xef\xbb\xbf#!/bin/sh\n|it begins with a byte-order mark
		true\n|its first line must begin with #!
		#! \ntrue\n|its #! line names no interpreter
		#!/bin/sh\n\0|it is not text
		|it is empty
	END
	expect_refused 1 'Is a directory' --script .
	expect_refused 1 'absent: No such file' --script absent
	printf '#!/bin/sh\necho big\n#%01048556d' 0 >job.sh
	expect_equal big "$(output_of --script job.sh)"
	echo >>job.sh
	expect_refused 2 'larger than 1 MiB' --script job.sh
}

test_options_that_are_not_read_get_a_warning() {
	write slurm.sh '#!/bin/sh' '#SBATCH -c 4' true
	write ours.sh '#!/bin/sh' '#LS --hold' true
	chmod +x slurm.sh ours.sh
	expect_exit 0 'slurm.sh: its #SBATCH lines are ignored' output_of --script slurm.sh
	expect_exit 0 'slurm.sh: its #SBATCH lines are ignored' output_of ./slurm.sh
	expect_exit 0 'read only with --script' output_of ./ours.sh
}

test_chdir() {
	mkdir there
	write there/where '#!/bin/sh' 'pwd -P'
	chmod +x there/where
	expect_exit 0 '^$' output_of --chdir there ./where >out
	expect_equal "$PWD/there" "$(<out)"
	expect_equal "$PWD/there" "$(lsctl run --on n2 --chdir there printenv PWD)"
	expect_equal "$PWD/there" "$(lsctl batch --log log --chdir there <<<./where)"
	expect_refused 1 'cannot enter absent: No such' --chdir absent true
	expect_refused 1 'Not a directory' --chdir there/where true
	expect_exit 125 'n2.*cannot enter /absent' lsctl run --on n2 --chdir /absent true
}

test_a_batch_resumes_only_what_ran_in_the_same_directory() {
	export XDG_STATE_HOME=$PWD/state
	mkdir a b
	write lines 'echo once >>ran'
	lsctl batch --chdir a lines
	lsctl batch --chdir b --resume lines
	lsctl batch --chdir a --resume lines
	expect_equal $'once\nonce' "$(cat a/ran b/ran)"
}

test_output_files_are_named_by_their_patterns() {
	umask 027
	id=$(lsctl submit --on n2 --name a/b --array 7 --output '%x.%j.%A.%a.%N.%%' \
		sh -c 'echo out; echo err >&2')
	lsctl wait "$id"
	file=a_b.${id}_7.$id.7.n2.%
	expect_equal $'out\nerr' "$(<"$file")"
	expect_equal 640 "$(stat -c %a "$file")"
	expect_exit 0 "output goes to $PWD/$file on n2" lsctl logs "${id}_7"
	expect_exit 0 'each task empties all' lsctl submit --array 0-1 --output all true >id
	lsctl wait "$(<id)"
}

test_the_streams_go_apart_or_together() {
	both=(sh -c 'echo one; echo two >&2; echo three')
	seq 100 >out
	output_of --output out --error err "${both[@]}"
	expect_equal $'one\nthree|two' "$(<out)|$(<err)"
	output_of --output same --error ./same "${both[@]}"
	expect_equal $'one\ntwo\nthree' "$(<same)"
	expect_equal $'one\nthree' "$(output_of --error err "${both[@]}")"
}

test_a_file_that_cannot_be_opened_fails_the_job() {
	mkfifo pipe
	for file in absent/out pipe; do
		id=$(lsctl submit --retries 2 --output $file touch ran)
		expect_exit 125 "did not run: cannot open $file on n" lsctl wait "$id"
		expect_equal failed "$(job_state "$id")"
	done
	[[ ! -e ran ]]
	exec {reader}<>pipe
	lsctl submit --output pipe head -c 200000 /dev/zero
	expect_equal 200000 "$(head -c 200000 <&"$reader" | wc -c)"
}

test_a_bad_pattern_queues_nothing() {
	expect_refused 2 'out.%q: expected j, A' --output out.%q true
	expect_refused 2 'expected j, A' --error 100% true
	expect_refused 2 'not a directory' --output logs/ true
	expect_refused 2 'none of your descriptors' --error /dev/stdout true
}

test_a_warning_comes_before_the_time_limit() {
	id=$(env --block-signal=USR1 lsctl submit --time 60s --warn usr1@59.8s \
		python3 -c 'from signal import *; print(sigwait([SIGUSR1]).name)')
	expect_equal SIGUSR1 "$(lsctl logs -f "$id")"
	expect_refused 2 'needs a --time' --warn USR1@5s true
	expect_refused 2 'needs a --time' --time 5s --warn USR1@5s true
	expect_refused 2 'expected SIGNAL@DURATION' --time 1h --warn 5s true
	expect_refused 2 'expected a signal' --time 1h --warn SOON@5s true
}

test_a_job_from_a_task_has_its_own_variables() {
	show='echo $LOADSHARE_CPUS ${LOADSHARE_ARRAY_JOB-none} ${LOADSHARE_ARRAY_INDEX-none}'
	id=$(lsctl submit --cpus 2 --array 3 sh -c 'eval "$0"; lsctl submit sh -c "$0" >inner' "$show")
	lsctl wait "$id"
	expect_equal "2 $id 3" "$(lsctl logs "${id}_3")"
	expect_equal '1 none none' "$(lsctl logs -f "$(<inner)")"
}

test_a_notification_gets_the_record_and_none_of_the_jobs_files() {
	id=$(lsctl submit --output out --notify 'cat >part; mv part record' \
		--script - <<<$'#!/bin/sh\necho job')
	await test -e record
	expect_equal "$id stdin done" "$(jq -r '"\(.id) \(.name) \(.state)"' record)"
	expect_equal job "$(<out)"
}

test_the_library_takes_a_scripts_text_and_appends() {
	cat >user.c <<-'END'
		#include <loadshare.h>

		int main(int argc, char **argv)
		{
			struct loadshare *handle = loadshare_new(0);
			struct loadshare_job *job = loadshare_job_new(handle);
			int status;

			return loadshare_job_set(job, "script-text", argv[1]) ||
			       loadshare_job_set(job, "output", "out") ||
			       loadshare_job_set(job, "append", 0) ||
			       loadshare_job_submit(job, argv + 2) ||
			       *loadshare_job_fact(job, LOADSHARE_FACT_WARNING) ||
			       loadshare_wait(handle, loadshare_job_fact(job, LOADSHARE_FACT_ID), &status);
		}
	END
	cc -I"$project/userspace/lib" user.c -L"$project/build/lib" -lloadshare \
		-Wl,-rpath,"$project/build/lib"
	echo old >out
	./a.out $'#!/bin/sh\n#SBATCH -c 1\necho new'
	expect_equal $'old\nnew' "$(<out)"
}

ip link set lo up
own_cluster 2 node.cpus=2
run_tests
