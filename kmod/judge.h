/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The judge turns samples into a load state and admits jobs against it.
 *
 * A job takes a while to show in the load, and a burst would all be admitted on the strength of
 * one idle sample. So each admission reserves CPUs, which count as load until a sample has had the
 * chance to see the job.
 *
 * There is no clock, lock or allocation here. The caller serializes calls and passes the time, from
 * a monotonic clock.
 */
#ifndef LOADSHARE_JUDGE_H
#define LOADSHARE_JUDGE_H

#include "settings.h"

/* One more admission than this ends the oldest reservation early. */
#define LS_RESERVATIONS_MAX 1024

struct ls_load {
	/* BIT() of each descriptor that has a value. */
	u32 measured;
	u64 value[LOADSHARE_D_MAX + 1];
};

struct ls_sample {
	struct ls_load load;
	u32 cpus;
	u32 jobs;
	u64 span_ns;
};

struct ls_report {
	enum loadshare_state state;
	u32 cpus;
	u32 reserved;
	/* As measured, without the reservations. Empty once the sample is stale. */
	struct ls_load load;
};

struct ls_admission {
	enum loadshare_state grade;
	/* Zero for a refusal. */
	u64 token;
};

struct ls_reservation {
	u64 token;
	u64 admitted_ns;
	u64 started_ns;
	u32 cpus;
	bool started;
};

struct ls_judge {
	struct ls_settings settings;
	/* Kept up to date by every call below. */
	struct ls_report report;

	struct ls_sample sample;
	u64 sampled_ns;
	bool fresh;

	u64 last_token;
	unsigned int reservation_count;
	/* Oldest first. */
	struct ls_reservation reservations[LS_RESERVATIONS_MAX];
};

void ls_judge_init(struct ls_judge *judge, u64 now_ns);

/* @sample is within the limits of uapi/loadshare.h. NULL says that no more will come. */
void ls_judge_sample(struct ls_judge *judge, const struct ls_sample *sample, u64 now_ns);

struct ls_admission ls_judge_admit(struct ls_judge *judge, u32 cpus, bool force, u64 now_ns);
int ls_judge_start(struct ls_judge *judge, u64 token, u64 now_ns);
int ls_judge_release(struct ls_judge *judge, u64 token, u64 now_ns);

/* As ls_setting_store(). */
int ls_judge_set(struct ls_judge *judge, unsigned int setting, const char *text,
		 enum loadshare_authority authority, const char **why, u64 now_ns);

/* Time alone changes the report at the deadline (zero for never): call refresh then. */
u64 ls_judge_deadline(const struct ls_judge *judge);
void ls_judge_refresh(struct ls_judge *judge, u64 now_ns);

#endif
