// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/changes.h"

#include <utlist.h>

#include "base/program.h"

#define PATIENCE_NS (5 * NSEC_PER_SEC)
#define TEXT_MAX 4096

struct pending_change {
	u64 id;
	struct changes *changes;
	struct client *client;
	struct member *node;
	struct watch timeout;
	struct pending_change *prev, *next;
};

static bool may_administer(const struct changes *changes, const char *name)
{
	struct passwd user, *found = NULL;
	char strings[16384];

	getpwnam_r(name, &user, strings, sizeof(strings), &found);
	return found && (user.pw_uid == 0 || user.pw_uid == changes->owner ||
			 account_in_groups(&user, changes->config->admin_group));
}

static int apply(struct changes *changes, const Wire__Change *change, struct error *why)
{
	int setting = config_load_setting(change->key);

	if (!may_administer(changes, change->user))
		return error_set(why, EPERM, "only root and node.admin_group may; try sudo");
	if (setting >= 0)
		return load_set(changes->load, setting, change->value, why);
	return config_change(changes->config, change->key, change->value, why);
}

static void take_change(struct changes *changes, struct member *from, const Wire__Change *change)
{
	Wire__Answer answer = WIRE(answer);
	Wire__Change reply = WIRE(change, .id = change->id, .answer = &answer);
	struct error error;
	int err = apply(changes, change, &error);

	if (err) {
		answer.error = -error_set(&error, -err, "cannot set %s on %s: %s", change->key,
					  changes->cluster->self->name, error.text);
		answer.text = error.text;
	} else {
		say("%s on %s set %s to %s", change->user, from->name, change->key, change->value);
	}
	cluster_tell(from, .change = &reply);
}

static void pending_free(void *context)
{
	struct pending_change *pending = context;

	DL_DELETE(pending->changes->pending, pending);
	watch_stop(&pending->timeout);
	free(pending);
}

void changes_receive(struct changes *changes, struct member *from, const Wire__Change *change)
{
	struct pending_change *pending;

	if (!change->answer) {
		take_change(changes, from, change);
		return;
	}
	DL_SEARCH_SCALAR(changes->pending, pending, id, change->id);
	if (pending) {
		client_answer(pending->client, -(int)change->answer->error, change->answer->text);
		pending_free(pending);
	}
}

static void timed_out(void *context)
{
	struct pending_change *pending = context;
	struct error error;

	client_answer(pending->client,
		      error_set(&error, ETIMEDOUT, "%s did not answer; set it again when it does",
				pending->node->name),
		      error.text);
	pending_free(pending);
}

static int check_request(const struct member *node, const Wire__Query *query, struct error *error)
{
	if (!node)
		return error_set(error, ENOENT, "there is no node '%s'; 'lsctl nodes' lists them",
				 query->node);
	if (!node->up)
		return error_set(error, EHOSTDOWN, "%s is down; set it again when it is back",
				 node->name);
	if (strlen(query->key) + strlen(query->value) > TEXT_MAX)
		return error_set(error, E2BIG, "a key and its value have at most %d bytes",
				 TEXT_MAX);
	return 0;
}

void changes_request(struct changes *changes, struct client *client, const Wire__Query *query)
{
	static const struct link_ops client_ops = { .closed = pending_free };
	struct cluster *cluster = changes->cluster;
	struct member *node = *query->node ? cluster_find(cluster, query->node) : cluster->self;
	Wire__Change change = WIRE(change, .id = random_u64(), .user = client->user,
				   .key = query->key, .value = query->value);
	struct pending_change *pending;
	struct error error;
	int err = check_request(node, query, &error);

	if (err) {
		client_answer(client, err, error.text);
		return;
	}
	pending = allocate(struct pending_change);
	*pending = (struct pending_change){ change.id, changes, client, node };
	DL_APPEND(changes->pending, pending);
	watch_timer(&pending->timeout, cluster->loop, timed_out, pending);
	watch_after(&pending->timeout, PATIENCE_NS);
	client->ops = &client_ops;
	client->context = pending;
	cluster_tell(node, .change = &change);
}
