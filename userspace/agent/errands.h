/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Carries a user's query to one node or to all, and their answers back. It is repeated until it is
 * answered, so doing one twice must be harmless. The user's right to it is checked where it lands.
 */
#ifndef LOADSHARE_AGENT_ERRANDS_H
#define LOADSHARE_AGENT_ERRANDS_H

#include "agent/orders.h"

struct errands {
	struct orders *orders;
	struct errand *pending;
};

typedef void errand_done_fn(void *context, struct client *client, Wire__Local *request);

void errands_request(struct errands *errands, struct client *client, const Wire__Query *query);
void errands_receive(struct errands *errands, struct member *from, const Wire__Errand *message);

/* Gives @done a copy of @request once every member that is up is heard from, or has had its time.
 */
void errands_survey(struct errands *errands, struct client *client, const Wire__Local *request,
		    errand_done_fn *done, void *context);

#endif
