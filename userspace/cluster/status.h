/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's profile and status: what it tells the other nodes about itself. */
#ifndef LOADSHARE_CLUSTER_STATUS_H
#define LOADSHARE_CLUSTER_STATUS_H

#include "base/error.h"
#include "cluster/address.h"
#include "kmod/load_state.h"
#include "node/counters.h"
#include "node/gpu_cards.h"
#include "policy/queue/backfill.h"
#include "wire/wire.h"

#define LABELS_SIZE 512
#define REASON_SIZE 256

/* These numbers go over the wire. */
enum role {
	ROLE_SERVER,
	ROLE_WORKSTATION,
	ROLE_CLIENT
};

#define ROLE_NAMES "server", "workstation", "client"

static inline const char *role_name(enum role role)
{
	static const char *const names[] = { ROLE_NAMES };

	return names[role];
}

/* Of a node's GPUs: their model or "mixed", and the least memory. Zero or empty if not known. */
struct gpu_kind {
	u32 vendor;
	char model[GPU_MODEL_SIZE];
	u64 memory;
};

/* Only for display, so a long name is cut. The user is empty if the entry is unused. */
struct gpu_holder {
	u32 gpu;
	char user[36], job[24];
};

#define PROFILE_LIMITS 6

/* The facts that seldom change. Every node has every other node's profile. */
struct node_profile {
	u32 role;
	struct resources capacity;
	struct gpu_kind gpu;
	/* Zero for no limit. */
	u32 user_cpus_max;
	/* The same for agents on one running kernel. */
	char machine[40];
	/* As uname(2) names it. */
	char architecture[32];
	char labels[LABELS_SIZE];
	bool draining;
	char drain_reason[REASON_SIZE];
	/* Empty unless the node has been renamed, and no other has taken that name. */
	char former_name[NODE_NAME_SIZE];
	/* As in wire/peer.proto. */
	u32 features, id_prefix;
	uint64_t limits[PROFILE_LIMITS];
};

/* The facts that change often. Only a node's watchers have its status. */
struct node_status {
	enum loadshare_state state;
	/* The number of jobs. */
	u32 running;
	/* The tasks that a new job would share the CPUs with. */
	u32 backlog;
	struct ls_load load;
	/* In the last second. */
	struct traffic traffic;
	/* What is not set aside, and a number that rises when a refused job might now fit. */
	struct resources spare;
	u32 epoch;
	/* CPUs beyond those that a job may get if another job has submitted it. */
	u32 lendable_cpus;
	/* It is short of memory or stalls on it, and takes only jobs that name it. */
	bool lacks_memory;
	/* The speed of one CPU, comparable between nodes. Zero if it is not known. */
	u32 calibration;
	/* In percent of a typical node's, if an administrator has set it. Otherwise zero. */
	u32 speed;
	/* When more will be spare, and who holds and has used the node. */
	struct forecast forecast;
	struct share_report shares;
	struct gpu_holder gpu_holders[GPUS_MAX];
};

static inline bool profile_takes_jobs(const struct node_profile *profile)
{
	return profile->role != ROLE_CLIENT && !profile->draining;
}

int check_node_name(const char *name, struct error *why);

/* What a Status message points to. */
struct status_parts {
	Wire__Resources spare, spares[FORECAST_STEPS];
	Wire__ForecastStep steps[FORECAST_STEPS], *step_pointers[FORECAST_STEPS];
	Wire__ReportedUse uses[SHARE_REPORT_USERS], *use_pointers[SHARE_REPORT_USERS];
	Wire__GpuHolder holders[GPUS_MAX], *holder_pointers[GPUS_MAX];
};

/* The messages point into their source, and to the last argument. */
Wire__Status status_to_wire(struct node_status *status, struct status_parts *parts);
Wire__Profile profile_to_wire(struct node_profile *profile, Wire__Resources *resources);

void status_from_wire(struct node_status *status, const Wire__Status *message);
void profile_from_wire(struct node_profile *profile, const Wire__Profile *message);

#endif
