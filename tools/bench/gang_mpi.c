// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Two MPI ranks for the gang benchmark.
 *
 *   gang_mpi         works and reduces until it is killed, counting steps on rank 0's board
 *   gang_mpi skew    prints by how many ms the two nodes' windows opened apart, for some cycles
 *
 * The skew is by the ranks' own comparison of their clocks, before and after, not the agents'.
 */
#include <math.h>
#include <mpi.h>
#include <sched.h>

#include "board.h"

#define WINDOWS 60
#define PINGS 300

static double clock_ms(void)
{
	return (double)clock_ns() / NSEC_PER_MSEC;
}

/* On rank 0, how far rank 1's clock is ahead, by the quickest round trip. */
static double compare_clocks(int rank)
{
	double quickest = INFINITY, offset = 0;

	for (int i = 0; i < PINGS; i++) {
		double sent = clock_ms(), theirs = 0;

		if (rank == 0)
			MPI_Send(&theirs, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
		MPI_Recv(&theirs, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		if (rank == 1)
			MPI_Send(&(double){ clock_ms() }, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
		if (clock_ms() - sent < quickest) {
			quickest = clock_ms() - sent;
			offset = theirs - sent - quickest / 2;
		}
	}
	return offset;
}

static bool is_raised(void)
{
	return (sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_FIFO;
}

/* With spinners there, a rank runs no sooner than its window opens, and not at all for long before.
 */
static void note_openings(double openings[WINDOWS])
{
	double last = clock_ms();
	bool was_raised = true;

	for (int count = 0; count < WINDOWS;) {
		bool raised = is_raised();
		double now = clock_ms();

		if (raised && (!was_raised || now - last > 15))
			openings[count++] = now;
		was_raised = raised;
		last = now;
	}
}

static void measure_skew(int rank)
{
	double before = compare_clocks(rank), after, own[WINDOWS], both[2][WINDOWS];

	note_openings(own);
	after = compare_clocks(rank);
	MPI_Gather(own, WINDOWS, MPI_DOUBLE, both, WINDOWS, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	for (int i = 1; rank == 0 && i < WINDOWS - 1; i++) {
		double offset = before + (after - before) * i / WINDOWS, nearest = INFINITY;

		for (int j = 0; j < WINDOWS; j++)
			nearest = fmin(nearest, fabs(both[1][j] - offset - own[i]));
		printf("%f\n", nearest);
	}
}

int main(int argc, char **argv)
{
	struct board *board = board_open();
	int rank, sum;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	while (argc == 1) {
		work();
		MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
		board->steps.value++;
	}
	measure_skew(rank);
	return MPI_Finalize();
}
