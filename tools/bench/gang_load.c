// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The tasks of the gang benchmark. The first three run until they are killed.
 *
 *   gang_load spin            an ordinary CPU-bound process
 *   gang_load barrier RANKS   a rank that works, and then spins until the others have too
 *   gang_load page FILE       a rank that reads FILE through major faults; SIGUSR1 switches that
 *   gang_load watch MS        prints steps and spins a second, and the ranks' and spinners' CPUs
 *   gang_load wake COUNT      sleeps so many times, and prints each time how late it woke, in ms
 */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "board.h"

#define WORKS_PER_ACCOUNT 64

static void account(struct counter *counter)
{
	static u64 before_ns;
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	counter->value += now.tv_sec * NSEC_PER_SEC + now.tv_nsec - before_ns;
	before_ns = now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static void spin(struct board *board)
{
	for (;;) {
		for (int i = 0; i < WORKS_PER_ACCOUNT; i++)
			work();
		board->spins.value += WORKS_PER_ACCOUNT;
		account(&board->spinner_cpu_ns);
	}
}

static void barrier(struct board *board, u64 ranks)
{
	/* Ranks in a gang do not wait for those outside it. */
	struct counter *arrivals = &board->arrivals[!!getenv("LOADSHARE_GANG")];

	for (u64 step = 1;; step++) {
		u64 ticket;

		work();
		ticket = arrivals->value++;
		if (ticket % ranks == ranks - 1)
			board->steps.value++;
		while (arrivals->value < (ticket / ranks + 1) * ranks)
			;
		if (step % WORKS_PER_ACCOUNT == 0)
			account(&board->rank_cpu_ns);
	}
}

static volatile sig_atomic_t is_paging = true;

static void switch_paging(int number)
{
	is_paging = !is_paging;
}

static void page(struct board *board, const char *path)
{
	int fd = open(path, O_RDONLY);
	struct stat file;
	char *bytes = fstat(fd, &file) ? MAP_FAILED :
					 mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	signal(SIGUSR1, switch_paging);
	while (bytes != MAP_FAILED) {
		madvise(bytes, file.st_size, MADV_DONTNEED);
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		madvise(bytes, file.st_size, MADV_RANDOM);
		for (off_t at = 0; at < file.st_size; at += getpagesize()) {
			if (is_paging)
				(void)((volatile char *)bytes)[at];
			work();
			board->steps.value++;
			account(&board->rank_cpu_ns);
		}
	}
	perror(path);
}

static void watch(struct board *board, u64 ms)
{
	struct counter *counters[] = { &board->steps, &board->spins, &board->rank_cpu_ns,
				       &board->spinner_cpu_ns };
	u64 values[ARRAY_SIZE(counters)], span_ns = clock_ns();

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		values[i] = counters[i]->value;
	usleep(ms * 1000);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		values[i] = counters[i]->value - values[i];
	span_ns = clock_ns() - span_ns;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		printf("%f ", (double)values[i] / (double)span_ns * (i < 2 ? 1e9 : 1));
	putchar('\n');
}

/* Up to a cycle at a time, so that the wake-ups fall evenly over it. */
static void wake(u64 count)
{
	while (count--) {
		u64 us = arc4random_uniform(50000), due_ns = clock_ns() + us * NSEC_PER_USEC;

		usleep(us);
		printf("%f\n", (double)(clock_ns() - due_ns) / NSEC_PER_MSEC);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "", *value = argc > 2 ? argv[2] : "1";
	u64 number = strtoul(value, NULL, 10);

	if (!strcmp(mode, "spin"))
		spin(board_open());
	if (!strcmp(mode, "barrier") && number)
		barrier(board_open(), number);
	if (!strcmp(mode, "page"))
		page(board_open(), value);
	if (!strcmp(mode, "watch"))
		watch(board_open(), number);
	else if (!strcmp(mode, "wake"))
		wake(number);
	else
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
