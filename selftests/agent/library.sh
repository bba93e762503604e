#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# The installed header and shared library, from a program of a user's.

source ../lib/agents.sh

project=$(realpath ../../..)

test_a_program_built_against_the_installed_files() {
	MAKEFLAGS='' make -s -C "$project" install DESTDIR="$PWD/root" PREFIX=/usr HOST_HEADERS=/none
	cat >user.c <<-'END'
		#include <loadshare.h>
		#include <stdio.h>
		#include <sys/wait.h>

		int main(int argc, char **argv)
		{
			struct loadshare *handle = loadshare_new(NULL);
			struct loadshare_job *attached = loadshare_job_new(handle);
			struct loadshare_job *detached = loadshare_job_new(handle);
			int status;

			if (loadshare_job_set(attached, "on", "n2") ||
			    loadshare_job_start(attached, argv + 1, (int[]){ LOADSHARE_NULL, 1, 2 }) ||
			    loadshare_job_wait(attached, NULL, &status) ||
			    loadshare_job_submit(detached, argv + 1) ||
			    loadshare_logs(handle, loadshare_job_fact(detached, LOADSHARE_FACT_ID), 1, 1, 2))
				return fputs(loadshare_error(handle), stderr), 1;
			return WEXITSTATUS(status);
		}
	END
	cc -Wall -Werror -Iroot/usr/include user.c -Lroot/usr/lib -lloadshare -Wl,-rpath,"$PWD/root/usr/lib"
	# shellcheck disable=SC2016
	expect_exit 4 '^$' ./a.out sh -c 'echo $LOADSHARE_NODE; exit 4' >out
	expect_equal $'n2\nn1' "$(<out)"
	LOADSHARE_SOCKET=none expect_exit 1 'cannot reach the agent' ./a.out true
	root/usr/sbin/loadshared --version
}

own_cluster 2
run_tests
