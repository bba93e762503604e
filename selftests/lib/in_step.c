// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An MPI program for a gang with a long cycle and a small share. It succeeds once every rank is
 * raised in the middle of one of rank 0's windows, and lowered a little after it.
 */
#include <mpi.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>

#define CYCLES 10
#define HALF_WINDOW_MS 100
#define RANKS_MAX 8

static int policy(void)
{
	return sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
}

static void await_policy(int wanted)
{
	for (int ms = 0; policy() != wanted && ms < 2000; ms++)
		poll(NULL, 0, 1);
}

/* Spinning in MPI's own wait would take a host's CPU from the guest that is waited for. */
static void await_others(void)
{
	MPI_Request request;
	int done = 0;

	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	while (!MPI_Test(&request, &done, MPI_STATUS_IGNORE) && !done)
		poll(NULL, 0, 1);
}

static int all_have(int rank, int wanted)
{
	int mine, all;

	if (rank == 0) {
		await_policy(wanted == SCHED_FIFO ? SCHED_BATCH : wanted);
		await_policy(wanted);
		poll(NULL, 0, HALF_WINDOW_MS);
	}
	await_others();
	mine = policy() == wanted;
	MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
	return all;
}

int main(int argc, char **argv)
{
	char name[MPI_MAX_PROCESSOR_NAME] = "", names[RANKS_MAX][MPI_MAX_PROCESSOR_NAME];
	int rank, size, length, in_step = 0;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size > RANKS_MAX)
		MPI_Abort(MPI_COMM_WORLD, 1);
	MPI_Get_processor_name(name, &length);
	MPI_Gather(name, sizeof(name), MPI_CHAR, names, sizeof(name), MPI_CHAR, 0, MPI_COMM_WORLD);
	for (int cycle = 0; cycle < CYCLES && !in_step; cycle++)
		in_step = all_have(rank, SCHED_FIFO) && all_have(rank, SCHED_BATCH);
	for (int i = 0; rank == 0 && i < size; i++)
		printf("%s ", names[i]);
	if (rank == 0)
		puts(in_step ? "are in step" : "are out of step");
	MPI_Finalize();
	return !in_step;
}
