/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters in a shared file, which the gang benchmark's tasks raise and its observer reads. */
#ifndef LOADSHARE_BENCH_BOARD_H
#define LOADSHARE_BENCH_BOARD_H

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/base.h"

struct board {
	struct counter {
		_Alignas(128) _Atomic u64 value;
	} arrivals[2], steps, spins, rank_cpu_ns, spinner_cpu_ns;
};

static inline struct board *board_open(void)
{
	int fd = open("/dev/shm/gang_board", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	struct board *board;

	if (fd < 0 || ftruncate(fd, sizeof(*board)))
		abort();
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (board == MAP_FAILED)
		abort();
	close(fd);
	return board;
}

/* Some tens of microseconds of it, under emulation. */
static inline void work(void)
{
	for (volatile int i = 0; i < 10000; i++)
		;
}

#endif
