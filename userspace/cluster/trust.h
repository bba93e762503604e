/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Connects the roster to the cluster's members.
 *
 * A node that joins greets its inviter with an Invite. Any fully trusted member can check that, and
 * then signs an admission and answers with the whole roster. Until then the new node believes only
 * its inviter. Afterwards each of its greetings has its admission and its issuers', so a member
 * that has not heard of it can believe it too.
 */
#ifndef LOADSHARE_CLUSTER_TRUST_H
#define LOADSHARE_CLUSTER_TRUST_H

#include "cluster/cluster.h"

/* Call it when this node has been given a key of its own beside the shared one. */
int trust_admit_self(struct cluster *cluster, struct error *error);
/* Call it when the shared key has been dropped. */
void trust_review(struct cluster *cluster);

/* Each signs a statement, saves it and tells every member. */
int trust_revoke(struct cluster *cluster, const struct roster_node *node, struct error *error);
int trust_cancel_invitations(struct cluster *cluster, struct error *error);

#endif
