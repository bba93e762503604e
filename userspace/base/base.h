/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The kernel's short types and macros for userspace, and the clocks. */
#ifndef LOADSHARE_BASE_BASE_H
#define LOADSHARE_BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define BIT(n) (1U << (n))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
/* kselftest has these two as well. */
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#ifndef __printf
#define __printf(string, first) __attribute__((format(printf, string, first)))
#endif

#define min(a, b)                              \
	({                                     \
		__auto_type min_a = (a);       \
		__auto_type min_b = (b);       \
		min_a < min_b ? min_a : min_b; \
	})
#define max(a, b)                              \
	({                                     \
		__auto_type max_a = (a);       \
		__auto_type max_b = (b);       \
		max_a > max_b ? max_a : max_b; \
	})

/* For qsort(): negative if @a comes first. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Each writes text into a char array, cut to fit. */
#define format_into(array, ...) snprintf(array, sizeof(array), __VA_ARGS__)
#define copy_text(array, text) format_into(array, "%s", text)
#define append_into(array, ...) \
	snprintf((array) + strlen(array), sizeof(array) - strlen(array), __VA_ARGS__)

/* Enough for any one message to a user. */
#define TEXT_SIZE 1024

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

/* The sizes of names, with their NULs. */
#define NODE_NAME_SIZE 64
#define USER_NAME_SIZE 256

static inline u64 read_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline u64 clock_ns(void)
{
	return read_clock_ns(CLOCK_MONOTONIC);
}

/* For dates and ages. No timeout uses it, since it can be wrong or jump. */
static inline u64 wall_clock_ms(void)
{
	return read_clock_ns(CLOCK_REALTIME) / NSEC_PER_MSEC;
}

#endif
