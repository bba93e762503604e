// SPDX-License-Identifier: GPL-2.0-or-later
/* Shuts nodes out of a cluster whose nodes have their own keys. */
#include "agent/admin/admin.h"
#include "base/program.h"
#include "cluster/trust.h"

#define for_each_key(node, cluster) \
	for (const struct roster_node *node = (cluster)->roster->nodes; node; node = node->hh.next)

/* Whether @node is a member that @issuer admitted. */
static bool was_admitted_by(const struct roster *roster, const struct roster_node *node,
			    const char *issuer)
{
	return node->is_member && !strcmp(roster_name(roster_issuer(roster, node)), issuer);
}

/* A name can also have a key that lost it to an earlier one, and would get it now. */
int handle_revoke(void *part, struct request *request)
{
	const char *name = ((const Wire__KeyValue *)request->args)->key;
	struct error *error = &request->error;
	struct cluster *cluster = part;
	char admitted[TEXT_SIZE] = "";
	bool is_known = false;

	if (!cluster_has_node_keys(cluster))
		return error_set(
			error, EOPNOTSUPP,
			"the nodes have no keys of their own; run 'lsctl rekey --node-keys' first");
	if (!strcmp(name, cluster->self->name))
		return error_set(error, EINVAL, "that is this node; revoke it from another");
	for_each_key(node, cluster) {
		int err;

		if (strcmp(roster_name(node), name) != 0)
			continue;
		is_known = true;
		err = node->is_shut_out ? 0 : trust_revoke(cluster, node, error);
		if (err)
			return err;
	}
	if (!is_known)
		return error_set(error, ENOENT, "there is no such node; 'lsctl nodes' lists them");
	for_each_key(node, cluster)
		if (was_admitted_by(cluster->roster, node, name))
			append_into(admitted, "%s%s", *admitted ? ", " : "", roster_name(node));
	request->answer->text = must(strdup(admitted));
	return 0;
}

/* The invitations go first, so that whoever has one cannot keep them good by joining. */
int revoke_forgotten(struct cluster *cluster, struct error *error)
{
	int err = trust_cancel_invitations(cluster, error);

	/* A node that has been forgotten cannot be told from one that has not been heard of yet. */
	for_each_key(node, cluster)
		if (!err && node->is_member &&
		    !cluster_find_or_add(cluster, roster_name(node))->version)
			err = error_set(error, EHOSTDOWN,
					"%s has not been heard of; start it, or use 'lsctl revoke'",
					roster_name(node));
	for_each_key(node, cluster)
		if (!err && node->is_member && !cluster_find(cluster, roster_name(node)))
			err = trust_revoke(cluster, node, error);
	return err;
}

int revoke_unlisted(struct cluster *cluster, struct error *error)
{
	int err = 0;

	for_each_key(node, cluster)
		if (!err && node->is_member && roster_issuer(cluster->roster, node) == node &&
		    !cluster_find(cluster, roster_name(node)))
			err = trust_revoke(cluster, node, error);
	return err;
}
