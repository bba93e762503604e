/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The heir's side of handover.h: it says whether it would take a job, and takes it at most once. */
#ifndef LOADSHARE_AGENT_WORKFLOW_TAKEOVER_H
#define LOADSHARE_AGENT_WORKFLOW_TAKEOVER_H

#include "agent/origin/origin.h"

struct takeovers {
	struct origin *origin;
	/* The TAKENs that wait for the journal's flush. */
	struct confirmation *confirmations;
};

void takeovers_answer_ask(struct takeovers *takeovers, struct member *from,
			  const Wire__Handover *ask);
void takeovers_take(struct takeovers *takeovers, struct member *from, const Wire__Handover *give);
void takeovers_exit(struct takeovers *takeovers);

#endif
