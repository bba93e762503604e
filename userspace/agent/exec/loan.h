/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job that waits for others lends its CPUs, and is no load. The ledger has the rules. */
#ifndef LOADSHARE_AGENT_EXEC_LOAN_H
#define LOADSHARE_AGENT_EXEC_LOAN_H

#include "agent/exec/job.h"

/* Takes the job's claim, which may use lent CPUs. Call local_node_publish() after it. */
void loan_take_claim(struct exec_job *job, const struct demand *demand, u64 gpu_mask);
/* The job waits. Its loan ends unless this is repeated. */
void loan_renew(struct exec_job *job);
/* Gives back the job's claim, with whatever it lends or borrows. Publish after this too. */
void loan_release_claim(struct exec_job *job);

#endif
