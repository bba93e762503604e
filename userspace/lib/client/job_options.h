/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The one table of job options, for loadshare_job_set() and for lsctl's flags and help. */
#ifndef LOADSHARE_LIB_CLIENT_JOB_OPTIONS_H
#define LOADSHARE_LIB_CLIENT_JOB_OPTIONS_H

#include "base/base.h"
#include "lib/loadshare.h"

/* An lsctl command takes whole groups, and its help lists them in this order. */
#define JOB_OPTIONS_DETACHED BIT(0)
#define JOB_OPTIONS_PLACEMENT BIT(1)
#define JOB_OPTIONS_RESOURCES BIT(2)
#define JOB_OPTIONS_BRING BIT(3)
#define JOB_OPTIONS_FORWARD BIT(4)
#define JOB_OPTIONS_COMMON (JOB_OPTIONS_PLACEMENT | JOB_OPTIONS_RESOURCES | JOB_OPTIONS_BRING)

/* Commands that choose nodes without placing a job have these two options as well. */
#define REQUIRE_HELP                                                                \
	"  --require E  only nodes where E holds, such as 'free_memory > 4096 &&\n" \
	"               fast_disk'\n"
#define ORDER_HELP "  --order E    nodes with the lowest E first, such as '-free_memory'\n"

struct job_option {
	const char *name;
	/* Stores @value in the option's field. NULL for a flag, which takes no value. */
	int (*set)(struct loadshare_job *job, const struct job_option *option, const char *value);
	/* Of the field, in struct loadshare_job. */
	u32 offset;
	/* Zero, with no help, for an option that is not one of lsctl's long options. */
	u32 group;
	const char *help;
	/* The range of a count; and the least size, in bytes. */
	u32 least, most;
	/* Which nodes would ignore the option if they were of release 0.1.0. */
	enum {
		NEW_TO_NONE,
		NEW_TO_ORIGIN,
		NEW_TO_BOTH,
	} novelty;
};

/* It ends in a row with no name. */
extern const struct job_option job_options[];

static inline u64 job_option_bit(const struct job_option *option)
{
	return 1ULL << (option - job_options);
}

/* Such a job needs no command. */
bool job_has_script(const struct loadshare_job *job);

/* Checks what can be checked only once all of the options have been set. */
int job_options_check(struct loadshare_job *job);

/* Frees the text that options have stored in @job. */
void job_options_exit(struct loadshare_job *job);

/* Splits "NAME" or "USER/NAME". The result points into both arguments. */
struct loadshare_name parse_scheduler(const char *scheduler, char user[USER_NAME_SIZE]);

#endif
