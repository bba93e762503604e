/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Option values as Slurm writes them. A parser returns 0, or -EINVAL and what it expected. */
#ifndef LOADSHARE_SLURM_PARSE_VALUES_H
#define LOADSHARE_SLURM_PARSE_VALUES_H

#include "base/error.h"

#define COUNT_MAX 1000000

struct gpu_request {
	u32 count;
	/* Empty for any. */
	char type[64];
};

struct time_warning {
	int signal;
	u32 seconds;
	/* It goes to the batch script, and not to the steps. */
	bool is_for_script;
};

/* Rounded up to minutes. Zero is no limit. */
int slurm_parse_time(const char *text, u32 *minutes, struct error *why);
/* Rounded up to MiB, which is also the default unit. */
int slurm_parse_memory(const char *text, u64 *mib, struct error *why);
/* "2" or "2-4". */
int slurm_parse_range(const char *text, u32 *least, u32 *most, struct error *why);
/* "2" or "a100:2". */
int slurm_parse_gpus(const char *text, struct gpu_request *gpus, struct error *why);
/* "gpu", "gpu:2", "gpu:a100:2" or "none". */
int slurm_parse_gres(const char *text, struct gpu_request *gpus, struct error *why);
/* "USR1", "USR1@90" or "B:USR1@90". */
int slurm_parse_warning(const char *text, struct time_warning *warning, struct error *why);
/* "2031-01-31T12:00", "01/31", "12:00", "now-2days" or "today", in local time. */
int slurm_parse_date(const char *text, time_t now, time_t *date, struct error *why);

#endif
