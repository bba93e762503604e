/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says what a job that has not started is waiting for. */
#ifndef LOADSHARE_AGENT_ORIGIN_DELAY_H
#define LOADSHARE_AGENT_ORIGIN_DELAY_H

#include "agent/origin/job.h"

/* @text completes "waiting for". */
void delay_explain(const struct origin_job *job, char text[TEXT_SIZE]);

/* Why @node has not taken a job that is queued. @text follows the node's name. */
void delay_explain_node(const struct origin_job *job, const struct member *node,
			char text[TEXT_SIZE]);

/*
 * Fills in the reason and the expected start of a job that has not been admitted. The reason is one
 * of "unreachable", "requirement", "limit", "turn" and "resources".
 */
void delay_describe(const struct origin_job *job, Wire__Record *record);

#endif
