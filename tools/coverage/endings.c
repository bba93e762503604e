// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * gcov writes its counts in exit(). The launcher, the supervisors and lsctl's children leave by
 * _exit(), and lsctl dies of its job's signal by raise(). The linker sends all three here.
 */
#include <stdbool.h>
#include <sys/resource.h>

#define COUNTS_SIZE_MAX (1 << 20)

void __gcov_dump(void);
void __gcov_reset(void);
void __real___gcov_exit(void);
void __wrap___gcov_exit(void);
_Noreturn void __real__exit(int status);
_Noreturn void __wrap__exit(int status);
int __real_raise(int number);
int __wrap_raise(int number);

/* Under a test's limit, a write that is cut short would spoil every process's counts. */
static bool has_room(void)
{
	struct rlimit size;

	return !getrlimit(RLIMIT_FSIZE, &size) && size.rlim_cur >= COUNTS_SIZE_MAX;
}

void __wrap___gcov_exit(void)
{
	if (has_room())
		__real___gcov_exit();
}

/* A child of vfork() shares the counts with its parent, which goes on. */
static void write_counts(void)
{
	if (has_room())
		__gcov_dump();
	__gcov_reset();
}

void __wrap__exit(int status)
{
	write_counts();
	__real__exit(status);
}

int __wrap_raise(int number)
{
	write_counts();
	return __real_raise(number);
}
