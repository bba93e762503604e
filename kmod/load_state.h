/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Turns samples of the load into a state (underloaded, overloaded or unknown), and admits jobs
 * against that state.
 *
 * A job takes a while to show in the load, so one idle sample would admit a whole burst. Each
 * admission therefore reserves CPUs, which count as load until a sample could have seen the job.
 *
 * There is no clock, lock or allocation here. The caller serializes calls, and passes the time from
 * a monotonic clock.
 */
#ifndef LOADSHARE_KMOD_LOAD_STATE_H
#define LOADSHARE_KMOD_LOAD_STATE_H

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
	/* As LOADSHARE_A_RECLAIMING. */
	bool reclaiming;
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

struct ls_load_state {
	struct ls_settings settings;
	/* Kept up to date by every call below. */
	struct ls_report report;
	/* Memory is a reason why the node is overloaded. */
	bool lacks_memory;

	/* The machine's memory, in the unit of free_memory. */
	u64 memory;
	struct ls_sample sample;
	u64 sampled_ns;
	bool fresh;

	u64 last_token;
	unsigned int reservation_count;
	/* Oldest first. */
	struct ls_reservation reservations[LS_RESERVATIONS_MAX];
};

void ls_load_state_init(struct ls_load_state *ls, u64 memory_bytes, u64 now_ns);

/* @sample must be within the limits of uapi/loadshare.h. NULL drops the last sample. */
void ls_load_state_sample(struct ls_load_state *ls, const struct ls_sample *sample, u64 now_ns);

struct ls_admission ls_load_state_admit(struct ls_load_state *ls, u32 cpus, bool force, u64 now_ns);
int ls_load_state_start(struct ls_load_state *ls, u64 token, u64 now_ns);
int ls_load_state_release(struct ls_load_state *ls, u64 token, u64 now_ns);

/* Returns what ls_setting_store() does. */
int ls_load_state_set(struct ls_load_state *ls, unsigned int setting, const char *text,
		      enum loadshare_authority authority, const char **why, u64 now_ns);

/* When a sample or reservation next expires, or zero for never. Call refresh at that time. */
u64 ls_load_state_deadline(const struct ls_load_state *ls);
void ls_load_state_refresh(struct ls_load_state *ls, u64 now_ns);

#endif
