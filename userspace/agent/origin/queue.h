/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What joins the origin's jobs and the cluster's members to the queue of policy/queue/. */
#ifndef LOADSHARE_AGENT_ORIGIN_QUEUE_H
#define LOADSHARE_AGENT_ORIGIN_QUEUE_H

#include "cluster/cluster.h"
#include "policy/queue/queue.h"

struct origin;
struct origin_job;

#define origin_job_of(job) container_of(job, struct origin_job, queued)

/* Refuses a user who has too much waiting. */
int origin_check_limits(const struct origin *origin, const char *user, const Wire__JobSpec *spec,
			struct error *error);
/* A blocked job is not in the queue, but counts for those limits. @change is 1 or -1. */
void origin_count_blocked(const struct origin_job *job, int change);
/* Sets the job's placement, and its part of the queue. */
void origin_job_describe(struct origin_job *job);
/* Queues @job by its age, so a job that comes back has its old place. */
void origin_queue_add(struct origin_job *job);

void origin_queue_member_changed(struct origin *origin, const struct member *member);
/* While jobs wait, starts watching a few more of the nodes that might take them. */
void origin_scan_peers(struct origin *origin);

/* The job's node has had to mount its directories, so it will for later jobs too. */
void origin_note_lack(const struct origin_job *job);

#endif
