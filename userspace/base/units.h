/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Parses and prints numbers with units. A parser returns 0, or -EINVAL and what it expected. */
#ifndef LOADSHARE_BASE_UNITS_H
#define LOADSHARE_BASE_UNITS_H

#include "base/error.h"

int parse_number(const char *text, u32 least, u32 most, u32 *number, struct error *why);
/* From -@most to @most. */
int parse_integer(const char *text, u32 most, int *number, struct error *why);
/* "USR1", "SIGUSR1" in either case, or a number. */
int parse_signal(const char *text, int *number, struct error *why);
/* These two follow the locale, so they are for programs and not for the library's callers. */
int parse_real(const char *text, double least, double most, double *number, struct error *why);
/* "1.5", "0.2ms", "50us" or "20m". */
int parse_seconds(const char *text, double most, double *seconds, struct error *why);
/* @words ends in NULL. */
int parse_choice(const char *text, const char *const *words, u32 *choice, struct error *why);
/* "512M" or "1.5G", in powers of 1024. Only zero may lack its unit. */
int parse_size(const char *text, u64 *bytes, struct error *why);
/* "90", "1.5h", "1h30m", "1:30:00" or "2-12:00:00". */
int parse_duration(const char *text, u64 *ms, struct error *why);

#define UNITS_TEXT_SIZE 24

/* Each in the largest unit that keeps it whole. They return @text. */
char *show_size(u64 bytes, char text[UNITS_TEXT_SIZE]);
char *show_duration(u64 ms, char text[UNITS_TEXT_SIZE]);

#endif
