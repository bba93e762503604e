#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Steps and mpirun where each node has a network of its own, so that no job's leader is at hand.
# shellcheck disable=SC2016

source ../lib/isolate.sh
source ../lib/slurm.sh
source ../lib/network.sh

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# Each node has a host name of its own too, or MPI would take them for one machine.
exec_on() {
	exec nsenter --net="$scratch/$1.net" unshare --uts sh -c 'hostname "$0" && exec "$@"' "$@"
}

# check_mpi COMPILER LAUNCHER
check_mpi() {
	cat >sum.c <<-'EOF'
		#include <mpi.h>
		#include <stdio.h>
		#include <unistd.h>
		int main(void)
		{
			char node[64];
			int rank, sum;

			gethostname(node, sizeof(node));
			MPI_Init(NULL, NULL);
			MPI_Comm_rank(MPI_COMM_WORLD, &rank);
			MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
			printf("%d %s %d\n", rank, node, sum);
			return MPI_Finalize();
		}
	EOF
	"$1" -o sum sum.c
	expect_equal $'0 n2 6\n1 n2 6\n2 n3 6\n3 n3 6' \
		"$(batch -w n2,n3 --ntasks-per-node 2 -e /dev/null --wrap "$2 ./sum | grep '^[0-9]' | sort")"
}

test_open_mpi_starts_its_ranks_on_the_jobs_nodes() {
	check_mpi mpicc.openmpi 'mpirun.openmpi --bind-to none'
}

test_mpich_starts_its_ranks_on_the_jobs_nodes() {
	check_mpi mpicc.mpich mpirun.mpich
}

test_salloc_reaches_its_nodes_and_gives_its_exit_code() {
	expect_exit 3 Granted salloc -w n2,n3 sh -c 'echo $SLURM_JOB_ID >id; srun -l hostname | sort >out; exit 3'
	expect_equal $'0: n2\n1: n3' "$(<out)"
	id=$(<id)
	reach FAILED
	expect_equal 3:0 "$(sacct -nP -j "$id" -o exitcode)"
}

test_a_signal_reaches_the_tasks_on_each_node() {
	script 'trap "echo got; exit 0" USR1' 'echo >>ready' 'sleep 600 & wait'
	submit -w n2,n3 -o out --wrap 'srun sh job.sh'
	await prints 2 grep -sc '' ready
	scancel -s USR1 "$id"
	reach COMPLETED
	expect_equal $'got\ngot' "$(<out)"
}

test_a_step_has_a_terminal_on_another_node() {
	expect_match 'n3 has one' "$(command script -qec \
		"salloc -Q -w n3 srun --pty sh -c 'test -t 0 && echo \$(hostname) has one'" /dev/null)"
}

make_network 3
for node in n1 n2 n3; do
	echo "$(host_of $node) $node"
done | cat /etc/hosts - >"$scratch/hosts"
mount --bind "$scratch/hosts" /etc/hosts
start_lab 1000M
run_tests
