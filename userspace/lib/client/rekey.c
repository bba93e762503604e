// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Changes the cluster's key while it runs: every node learns the new key, then every node listens
 * with it, then every node forgets the old one. If that is interrupted, some key is still common to
 * all nodes, and the next attempt begins by switching to that key.
 */
#include <argz.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "lib/client/session.h"

#define KEY_BYTES 32
#define ID_SIZE 24
/* Each step reconnects the nodes, so a node can seem to be down for a moment. */
#define STEP_TRIES 4
#define STEP_PAUSE_MS 2000

struct rekey {
	struct loadshare *handle;
	/* The nodes, as an argz vector. */
	char *names;
	size_t names_size;
	bool started;
	/* The ids of the keys that every node has reported so far. Either may be empty. */
	char common[2][ID_SIZE];
};

static int intersect_ids(void *context, const Wire__Answer *answer)
{
	struct rekey *rekey = context;
	int err = answer_error(rekey->handle, answer);
	char ids[2][ID_SIZE] = {};

	if (err)
		return err;
	sscanf(answer->text, "%23s %23s", ids[0], ids[1]);
	if (!rekey->started)
		memcpy(rekey->common, ids, sizeof(ids));
	rekey->started = true;
	for (int i = 0; i < 2; i++)
		if (strcmp(rekey->common[i], ids[0]) != 0 && strcmp(rekey->common[i], ids[1]) != 0)
			rekey->common[i][0] = '\0';
	return 0;
}

static int add_node(void *context, const Wire__Answer *answer)
{
	struct rekey *rekey = context;

	if (argz_add(&rekey->names, &rekey->names_size, answer->node))
		return out_of_memory(rekey->handle);
	return intersect_ids(rekey, answer);
}

/* On @node, or if that is NULL on all. */
static int step(struct rekey *rekey, char *node, char *name, char *value)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__REKEY, .node = node,
				 .everywhere = !node);
	Wire__KeyValue args = WIRE(key_value, .key = name, .value = value);
	int tries = STEP_TRIES, err;

	do {
		rekey->started = false;
		err = session_ask(rekey->handle, &query, &args, intersect_ids, rekey);
	} while ((err == -EHOSTDOWN || err == -EAGAIN) && --tries && !poll(NULL, 0, STEP_PAUSE_MS));
	return err;
}

/* One node at a time, since two that switched together could not tell each other of it. */
static int switch_to(struct rekey *rekey, const char *common)
{
	char id[ID_SIZE], *node = NULL;
	int err = 0;

	copy_text(id, common);
	while (!err && (node = argz_next(rekey->names, rekey->names_size, node)))
		err = step(rekey, node, "use", id);
	return err ?: step(rekey, NULL, "drop", id);
}

static int change_key(struct rekey *rekey)
{
	char key[2 * KEY_BYTES + 1];
	int err = switch_to(rekey, rekey->common[!*rekey->common[0]]);

	for (size_t i = 0; i < KEY_BYTES; i++)
		snprintf(key + 2 * i, 3, "%02x", arc4random_uniform(256));
	err = err ?: step(rekey, NULL, "add", key);
	err = err ?: switch_to(rekey, rekey->common[1]);
	if (err)
		append_into(rekey->handle->error.text,
			    ". The cluster still works, and rekey can be run again");
	return err;
}

/* agent/admin/rekey.c has the steps. */
static int move_to_node_keys(struct rekey *rekey)
{
	char *node = NULL;
	int err = step(rekey, NULL, "make", "") ?: step(rekey, NULL, "ready", "");

	while (!err && (node = argz_next(rekey->names, rekey->names_size, node)))
		err = step(rekey, node, "switch", "");
	err = err ?: step(rekey, "", "prune", "") ?: step(rekey, NULL, "finish", "");
	if (err)
		append_into(rekey->handle->error.text,
			    ". The cluster still works, and the command can be run again");
	return err;
}

/* @first is the step that lists the nodes. */
static int on_all_nodes(struct loadshare *handle, char *first, int (*change)(struct rekey *rekey))
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__REKEY, .everywhere = true);
	Wire__KeyValue args = WIRE(key_value, .key = first);
	struct rekey rekey = { .handle = handle };
	int err = session_ask(handle, &query, &args, add_node, &rekey);

	if (err == -EHOSTDOWN)
		append_into(handle->error.text,
			    ", or leave it without the new key with 'lsctl forget'");
	err = err ?: change(&rekey);
	free(rekey.names);
	return err;
}

int loadshare_rekey(struct loadshare *handle)
{
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__REKEY);
	int err = session_query(handle, &query, &(Wire__KeyValue)WIRE(key_value, .key = "renew"),
				NULL);

	return err == -EOPNOTSUPP ? on_all_nodes(handle, "list", change_key) : err;
}

int loadshare_use_node_keys(struct loadshare *handle)
{
	return on_all_nodes(handle, "check", move_to_node_keys);
}
