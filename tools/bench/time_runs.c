// SPDX-License-Identifier: GPL-2.0-or-later
/* time_runs COUNT COMMAND...: prints the milliseconds of each run. */
#include <err.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/base.h"

int main(int argc, char **argv)
{
	for (long left = argc > 2 ? strtol(argv[1], NULL, 10) : 0; left > 0; left--) {
		u64 start_ns = clock_ns();
		int status;
		pid_t pid;

		if (posix_spawnp(&pid, argv[2], NULL, NULL, argv + 2, environ) ||
		    waitpid(pid, &status, 0) != pid || status)
			errx(1, "%s failed", argv[2]);
		printf("%.3f\n", (double)(clock_ns() - start_ns) / NSEC_PER_MSEC);
	}
	return 0;
}
