/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of names with ranges in brackets, such as n[1-3,7],gpu1. */
#ifndef LOADSHARE_SLURM_PARSE_HOSTLIST_H
#define LOADSHARE_SLURM_PARSE_HOSTLIST_H

#include "base/error.h"
#include "base/json.h"

#define HOSTLIST_MAX 100000

/* Appends each name to the array @names. */
int hostlist_expand(const char *text, json_t *names, struct error *why);
/* It keeps the order. The caller frees it. */
char *hostlist_compress(const json_t *names);
bool hostlist_has(const json_t *names, const char *name);
void hostlist_sort(json_t *names);

#endif
