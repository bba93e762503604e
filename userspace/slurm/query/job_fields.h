/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What squeue, sacct and scontrol show of a job. Each row is a struct slurm_job. */
#ifndef LOADSHARE_SLURM_QUERY_JOB_FIELDS_H
#define LOADSHARE_SLURM_QUERY_JOB_FIELDS_H

#include "slurm/parse/columns.h"
#include "slurm/query/jobs.h"

#define JOB ((const struct slurm_job *)row)

/* For squeue. Those with no title are only for scontrol. */
extern const struct field job_fields[];

/* The member @key of the job's record, or of its request. */
const char *show_record(const void *row, const char *key);
const char *show_request(const void *row, const char *key);
/* The field of job_fields that has this name. */
const char *show_field(const void *row, const char *name);

/* "Unknown" for zero. It follows SLURM_TIME_FORMAT. */
const char *format_date(time_t date);
/* 01:02:03 or 1-02:03:04. With @is_short, 1:02:03 or 2:03. */
const char *format_duration(u64 seconds, bool is_short);
/* 100M or 2G. */
const char *format_memory(u64 mib);

u64 job_elapsed_s(const struct slurm_job *job);
u32 job_cpus(const struct slurm_job *job);

#endif
