/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What all of the Slurm commands need. They are short-lived, and exit at the first error. */
#ifndef LOADSHARE_SLURM_COMMON_COMMON_H
#define LOADSHARE_SLURM_COMMON_COMMON_H

#include "base/json.h"
#include "base/program.h"
#include "lib/loadshare.h"
#include "slurm/parse/options.h"

#define SLURM_VERSION "22.05.8"
#define CLUSTER_NAME "loadshare"
/* The partition that has every node. Each label is one too. */
#define DEFAULT_PARTITION "all"
/* Of sbatch, salloc and srun, for an option that they cannot read. */
#define EXIT_BAD_OPTION 255

struct command {
	const char *name, *operands;
	const struct option_syntax *syntax;
	/* Of its variables, if it starts jobs. Its options then end at the first operand. */
	const char *prefix;
	int (*run)(struct options *options, char **operands);
};

extern const struct command command_sacct, command_salloc, command_sbatch, command_scancel,
	command_scontrol, command_sinfo, command_squeue, command_srun;

_Noreturn void die_with(int status, const char *format, ...) __printf(2, 3);
#define die(...) die_with(EXIT_FAILURE, __VA_ARGS__)

/* This process's handle. */
struct loadshare *cluster(void);
/* Dies with the library's message, unless @err is zero. */
void check(int err);
/* The same, and then parses and frees *@json. */
json_t *check_json(int err, char **json);
/* Dies unless --clusters names this one. */
void check_cluster_name(const struct options *options);

/* Text that lasts for the next seven calls. */
const char *brief_text(const char *format, ...) __printf(1, 2);
/* "" for one that is not set. */
const char *variable(const char *name);
/* Text with a NUL after it, or NULL and errno. It stops reading soon after @most bytes. */
char *read_all(int fd, size_t most, size_t *size);

/* Whether a list with commas has @item. An option that was not given has everything. */
bool list_allows(const char *list, const char *item);
/* Makes such a list, or NULL of no words. */
char *join_words(char *const *words);

/* This program, with @mode and @arguments. Its path has to be the same on each node. */
char **own_command(const char *mode, char *const *arguments);
const char *own_user(void);
/* @user is a name or a uid. The result lasts as brief_text() does. */
const char *user_name(const char *user);

/* A fork() whose child has its own handle, and is killed when this process ends. */
pid_t start_child(void);
/* A wait status as a shell gives it. */
int exit_code(int status);
/* Dies of the signal, if the status has one. */
_Noreturn void exit_with(int status);

/* Slurm's ids are decimal, even those that lsctl shows in hexadecimal. Zero for a bad one. */
u64 job_number(const char *slurm_id);
/* For the library. It lasts as brief_text() does. */
const char *library_id(u64 number);

static inline u32 count_at(const json_t *object, const char *key)
{
	return (u32)number_at(object, key);
}

static inline void set_count(json_t *object, const char *key, u64 count)
{
	json_object_set_new(object, key, json_integer((json_int_t)count));
}

#endif
