/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A job's spec as agents hold it: without the command and an array's ranges, and with constraints
 * and resources that are never NULL. wire/job.proto has its fields.
 *
 * Release 0.1.0 has no spec in its offers and records, only copies of a few of the spec's fields.
 * These functions write those copies, and rebuild a spec from them.
 */
#ifndef LOADSHARE_JOB_SPEC_H
#define LOADSHARE_JOB_SPEC_H

#include "wire/wire.h"

/* Bytes, packed and without the command. Every record of the job has a copy. */
#define SPEC_SIZE_MAX 8192

/* Each returns a spec to be freed, or NULL if memory ran out. */
Wire__JobSpec *spec_copy(const Wire__JobSpec *spec);
Wire__JobSpec *spec_from_offer(const Wire__Offer *offer);
/* For a job that runs already, so the group is left out. @resources replaces the record's. */
Wire__JobSpec *spec_from_record(const Wire__Record *record, Wire__Resources *resources);

/* The messages point into @spec. */
Wire__Offer spec_to_offer(Wire__JobSpec *spec);
Wire__Record spec_to_record(Wire__JobSpec *spec);

/* How many jobs this one is inside of: zero unless another job submitted it. */
static inline u32 spec_depth(const Wire__JobSpec *spec)
{
	return spec && spec->parent ? spec->parent->depth + 1 : 0;
}

/* @spec may be NULL. */
static inline bool spec_makes_gang(const Wire__JobSpec *spec)
{
	return spec && spec->parallel && !spec->is_gangless;
}

#endif
