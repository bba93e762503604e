/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What may pass to and from a limited member: one that speaks for some users only. Nothing that it
 * says is believed of another user or node. The table of requests in agent/dispatch.c has the rules
 * for its queries, and for those that it is asked.
 */
#ifndef LOADSHARE_CLUSTER_LIMITED_H
#define LOADSHARE_CLUSTER_LIMITED_H

#include "cluster/cluster.h"

/* A kind of message that has no rule here passes neither way. */
bool limited_may_receive(const struct member *member, const Wire__Peer *message);
/* It also takes out of @message the claims that only a fully trusted node may make. */
bool limited_may_send(const struct member *member, Wire__Peer *message);

/* What is believed of its profile and its status. They point into the originals. */
Wire__Profile limited_profile(Wire__Profile profile);
Wire__Status limited_status(Wire__Status status);

#endif
