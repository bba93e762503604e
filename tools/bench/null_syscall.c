// SPDX-License-Identifier: GPL-2.0-or-later
/* null_syscall SECONDS: prints the mean nanoseconds of the cheapest system call. */
#include <stdlib.h>
#include <unistd.h>

#include "base/base.h"

#define CALLS_PER_LOOK 10000

int main(int argc, char **argv)
{
	u64 start_ns = clock_ns(), calls = 0;

	if (argc != 2)
		return 2;
	do {
		for (int i = 0; i < CALLS_PER_LOOK; i++)
			getppid();
		calls += CALLS_PER_LOOK;
	} while (clock_ns() - start_ns < strtoull(argv[1], NULL, 10) * NSEC_PER_SEC);
	printf("%.1f\n", (double)(clock_ns() - start_ns) / (double)calls);
	return 0;
}
