// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pager FILE: a rank that makes page faults of known kinds, and prints its totals by getrusage().
 *
 * It makes 3,000 times its number plus one while computing, 1,000 in I/O and 500 in communication.
 * Rank 0 also reads FILE through 50 major faults. The last number is of those before main().
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#define PAGE 4096L
#define MAJOR_FAULTS 50

static char *map(long pages, int fd, int advice)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED || madvise(memory, pages * PAGE, advice))
		err(EXIT_FAILURE, "mmap");
	return memory;
}

static void read_into_new_pages(int from, int feed, long pages)
{
	char *memory = map(pages, -1, MADV_NOHUGEPAGE);

	for (long i = 0; i < pages; i++)
		if ((feed >= 0 && write(feed, "", 1) != 1) || read(from, memory + i * PAGE, 1) != 1)
			err(EXIT_FAILURE, "read");
}

int main(int argc, char **argv)
{
	long rank = strtol(getenv("LOADSHARE_RANK") ?: "0", NULL, 10), pages = 3000 * (rank + 1);
	volatile char *memory = map(pages, -1, MADV_NOHUGEPAGE);
	int fd = open(argv[argc - 1], O_RDONLY), ends[2];
	struct rusage before, usage;

	getrusage(RUSAGE_SELF, &before);
	if (fd < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		err(EXIT_FAILURE, "open");
	for (long i = 0; i < pages; i++)
		memory[i * PAGE] = 1;
	read_into_new_pages(open("/dev/zero", O_RDONLY), -1, 1000);
	read_into_new_pages(ends[0], ends[1], 500);
	if (rank == 0) {
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		memory = map(MAJOR_FAULTS, fd, MADV_RANDOM);
		for (long i = 0; i < MAJOR_FAULTS; i++)
			(void)memory[i * PAGE];
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld %ld %ld %ld\n", rank, usage.ru_minflt, usage.ru_majflt, before.ru_majflt);
	return EXIT_SUCCESS;
}
