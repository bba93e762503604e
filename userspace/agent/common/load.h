/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This node's load, from the meter through the load backend to the published status. */
#ifndef LOADSHARE_AGENT_COMMON_LOAD_H
#define LOADSHARE_AGENT_COMMON_LOAD_H

#include "agent/common/config.h"
#include "cluster/cluster.h"
#include "node/calibration.h"
#include "node/load_backend.h"
#include "node/meter.h"

struct load {
	struct cluster *cluster;
	struct meter meter;
	struct load_backend backend;
	struct calibration calibration;
	struct node_status status;
	/* Jobs get cgroups that have the CPU controller. */
	bool has_job_cgroups;

	/* The CPUs of the jobs that have been admitted but not started, and of those that run. */
	u32 admitted, started;
	/* The part of .started that only waits for other jobs, and so is no load. */
	u32 waiting;
	/* The fewest tasks other than jobs in this second and the last; this second's start. */
	u32 fewest_foreign[2];
	u64 second_ns;
};

void load_init(struct load *load, const struct config *config, struct telemetry *telemetry,
	       bool use_cgroups, struct cluster *cluster);
void load_exit(struct load *load);

/* Refuses settings whose rule needs a descriptor that the source in use cannot give. */
int load_check_rule(const struct load *load, const struct ls_settings *settings, struct error *why);
int load_set(struct load *load, unsigned int setting, const char *text, struct error *why);

/* An admitted job is either withdrawn, or starts and later ends. An adopted one has token zero. */
struct ls_admission load_admit(struct load *load, u32 cpus, bool force);
void load_withdraw(struct load *load, u64 token, u32 cpus);
void load_job_started(struct load *load, u64 token, u32 cpus);
void load_job_ended(struct load *load, u64 token, u32 cpus);
/* A job that has started begins or ceases to wait. It must cease before it ends. */
void load_job_waits(struct load *load, u32 cpus, bool waits);

/* Publishes what the ledger has spare, and its epoch. */
void load_set_spare(struct load *load, struct resources spare, u32 epoch);

#endif
