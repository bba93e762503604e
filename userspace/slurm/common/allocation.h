/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Talks to a job's leader, the process of node/leader.h. A message is one JSON object.
 *
 * The leader begins with {"variables": {...}}, the job's SLURM_ variables. It then takes:
 *
 *   {"step": REQUEST}            It answers as node/steps.h says, once there is room. It may
 *                                then send {"signal": N}. The step ends with the connection.
 *   {"signal": N, "to": WHOM}    WHOM is "steps", "script" or "all". It answers with {}.
 *   {"owns": true}               The job ends with this connection.
 *   {"exit": N}                  The job is then to exit with N.
 */
#ifndef LOADSHARE_SLURM_COMMON_ALLOCATION_H
#define LOADSHARE_SLURM_COMMON_ALLOCATION_H

#include <signal.h>

#include "slurm/common/common.h"

/* The comment of the jobs that this program starts inside an allocation. Listings omit them. */
#define INNER_JOB_COMMENT "part of a Slurm job"

int allocation_listen(u64 job);
/* -1 for another user's connection. */
int allocation_accept(int listener);

/*
 * Connects from any node, and sets those of the job's variables that are not set. A job that waits
 * is waited for, for @patience_s or with LOADSHARE_FOREVER. Returns a socket, or -errno.
 */
int allocation_connect(u64 job, int patience_s, struct error *why);
/* A signal handler may set it, to end that wait. */
extern volatile sig_atomic_t allocation_is_interrupted;
/* "loadshare-slurm --bridge JOB": joins stdin and stdout to a leader on this machine. */
int allocation_bridge(char **arguments);

/* Takes over @message. */
void message_send(int fd, json_t *message);
/* NULL once the other end has closed. */
json_t *message_receive(int fd);

/* A job for this program to start, with @option set to the job @parent. It lends no CPUs. */
struct loadshare_job *inner_job_new(const char *option, const char *parent);

#endif
