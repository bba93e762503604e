/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs the command of --notify, as a detached job of its own that sets nothing aside. The entry of
 * a job that has such a command is kept from pruning. Once the job has ended, one transaction adds
 * the new job and releases that entry, so the command runs once whenever the agent dies.
 */
#ifndef LOADSHARE_AGENT_WORKFLOW_NOTIFIER_H
#define LOADSHARE_AGENT_WORKFLOW_NOTIFIER_H

#include "agent/origin/origin.h"

struct notifier {
	struct origin *origin;
	struct watch scan;
};

void notifier_init(struct notifier *notifier, struct origin *origin);
void notifier_exit(struct notifier *notifier);

/* A job with a notification has ended. */
static inline void notifier_wake(struct notifier *notifier)
{
	watch_within(&notifier->scan, 0);
}

#endif
