/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an origin says about a job, to the job's node and to its client. None changes its state. */
#ifndef LOADSHARE_AGENT_ORIGIN_SEND_H
#define LOADSHARE_AGENT_ORIGIN_SEND_H

#include "agent/origin/job.h"

/* Sends a question instead, if that is what the job's policy has decided on. */
void send_offer(struct origin_job *job);
/* For a part that has been admitted. */
void send_renewal(struct origin_job *job);
void send_start(struct origin_job *job, ProtobufCBinaryData command);
/* Asks @node for the report on a detached job's last admitted attempt, and repeats any kill. */
void send_inquiry(struct origin_job *job, struct member *node);
/* Answers the client that submitted a detached job, if it still waits. @warning may be empty. */
void send_id(struct origin_job *job, const char *warning);
/* Tells an attached job's client where the job runs, and why there. */
void send_started(struct origin_job *job);
/* Both are for that client too. They send nothing to one that has stopped. */
void send_lease(struct origin_job *job);
void send_output(struct origin_job *job, Wire__Relay *relay);

#endif
