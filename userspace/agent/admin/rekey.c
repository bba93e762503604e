// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One node's steps in a change of key. lib/client/rekey.c takes every node through a step before
 * it begins the next step, so any two nodes always have a key in common. A move from a shared key
 * to the nodes' own has these steps:
 *
 *   check   The node could take the others.
 *   make    It makes a key and admits itself. The shared key vouches for that.
 *   ready   It has the admission of every node that is listed.
 *   switch  It listens with its own key.
 *   prune   One node revokes any that made a key and has been forgotten since.
 *   finish  It forgets the shared key.
 */
#include <sys/file.h>
#include <unistd.h>

#include "agent/admin/admin.h"
#include "base/words.h"
#include "cluster/trust.h"

/* How long the loop waits for the disk. A slower write is answered when the RPC is repeated. */
#define WRITE_WAIT_NS (20 * NSEC_PER_MSEC)

static void *write_keys(void *context)
{
	struct rekey *rekey = context;

	rekey->result = keys_write(rekey->fd, &rekey->written);
	return NULL;
}

/* Takes the new keys into use if they are on the disk, or else returns -EINPROGRESS. */
static int finish_write(struct rekey *rekey, struct error *error)
{
	u64 until_ns = clock_ns() + WRITE_WAIT_NS;
	struct timespec until = { (time_t)(until_ns / NSEC_PER_SEC),
				  (long)(until_ns % NSEC_PER_SEC) };

	if (!rekey->is_writing)
		return 0;
	if (pthread_clockjoin_np(rekey->writer, NULL, CLOCK_MONOTONIC, &until))
		return -EINPROGRESS;
	rekey->is_writing = false;
	if (rekey->result)
		return error_set(error, -rekey->result, "cannot write %s: %m", rekey->path);
	*rekey->keys = rekey->written;
	rekey->cluster->shared_key_id = rekey->keys->count ? key_id(rekey->keys->key[0]) : 0;
	trust_review(rekey->cluster);
	cluster_announce(rekey->cluster);
	return 0;
}

/* A node's own key and its invite never change. */
static bool are_same(const struct keys *a, const struct keys *b)
{
	return a->count == b->count && !memcmp(a->key, b->key, sizeof(a->key)) &&
	       a->has_node_key == b->has_node_key &&
	       a->listens_with_node_key == b->listens_with_node_key;
}

static int change_keys(struct rekey *rekey, const struct keys *keys, struct error *error)
{
	int code;

	if (are_same(keys, rekey->keys))
		return 0;
	rekey->written = *keys;
	code = pthread_create(&rekey->writer, NULL, write_keys, rekey);
	if (code)
		return error_set(error, code, "cannot start a thread: %m");
	rekey->is_writing = true;
	return finish_write(rekey, error);
}

void rekey_exit(struct rekey *rekey)
{
	if (rekey->is_writing)
		pthread_join(rekey->writer, NULL);
}

static int take_step(const Wire__KeyValue *step, struct keys *keys, struct error *why)
{
	const struct keys old = *keys;
	u64 id = strtoull(step->value, NULL, 16);

	if (!strcmp(step->key, "add")) {
		int err = key_parse(step->value, keys->key[1], why);

		keys->count = 2;
		return err;
	}
	if (!strcmp(step->key, "drop")) {
		keys->count = 1;
	} else if (strcmp(step->key, "use") != 0) {
		return strcmp(step->key, "list") ?
			       error_set(why, EOPNOTSUPP, "it has no such step; upgrade it") :
			       0;
	} else if (old.count == 2 && key_id(old.key[1]) == id) {
		memcpy(keys->key[0], old.key[1], KEY_SIZE);
		memcpy(keys->key[1], old.key[0], KEY_SIZE);
	}
	return key_id(keys->key[0]) == id ?
		       0 :
		       error_set(why, EINVAL,
				 "it has other keys than expected; is another rekey under way?");
}

static int check_move(const struct rekey *rekey, struct error *error)
{
	int fd = rekey->cluster->roster->fd;

	if (rekey->keys->count > 1)
		return error_set(
			error, EBUSY,
			"a change of the shared key is unfinished; run 'lsctl rekey' first");
	if (fd < 0)
		return error_set(error, -fd, "cannot write %s" ROSTER_SUFFIX ": %m", rekey->path);
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_set(error, EBUSY, "another agent uses %s; give each node a copy",
				 rekey->path);
	return 0;
}

static int check_ready(const struct cluster *cluster, struct error *error)
{
	for (unsigned int i = 0; i < cluster->member_count; i++)
		if (cluster->members[i]->up && !cluster->members[i]->admitted)
			return error_set(error, EAGAIN, "it has no key of %s, or has two",
					 cluster->members[i]->name);
	return roster_save(cluster->roster, cluster->own.curve_public) ?
		       error_set(error, EIO, "it cannot save its roster") :
		       0;
}

/* A roster that is there already is left from another key, which the shared one replaced. */
static int make_node_key(struct rekey *rekey, struct error *error)
{
	struct keys keys = *rekey->keys;

	if (keys.has_node_key)
		return 0;
	if (ftruncate(rekey->cluster->roster->fd, 0))
		return error_set(error, errno, "cannot empty %s" ROSTER_SUFFIX ": %m", rekey->path);
	arc4random_buf(keys.node_key, KEY_SIZE);
	keys.has_node_key = true;
	return change_keys(rekey, &keys, error);
}

static int take_move_step(struct rekey *rekey, const char *step, struct error *error)
{
	struct keys keys = *rekey->keys;

	if (keys_are_node_keys(&keys))
		return 0;
	if (!strcmp(step, "check"))
		return check_move(rekey, error);
	if (!strcmp(step, "make"))
		return check_move(rekey, error)		   ?:
			       make_node_key(rekey, error) ?:
							     trust_admit_self(rekey->cluster, error);
	if (!keys.has_node_key)
		return error_set(error, EINVAL,
				 "it has no key of its own yet; run the command again");
	if (!strcmp(step, "ready"))
		return check_ready(rekey->cluster, error);
	if (!strcmp(step, "prune"))
		return revoke_unlisted(rekey->cluster, error);
	keys.listens_with_node_key = true;
	if (!strcmp(step, "finish")) {
		memset(keys.key, 0, sizeof(keys.key));
		keys.count = 0;
	}
	return change_keys(rekey, &keys, error);
}

int handle_rekey(void *part, struct request *request)
{
	const char *step = ((const Wire__KeyValue *)request->args)->key;
	struct rekey *rekey = part;
	int err = finish_write(rekey, &request->error);
	struct keys keys = *rekey->keys;

	if (err)
		return err;
	if (!strcmp(step, "renew"))
		return keys_are_node_keys(&keys) ?
			       revoke_forgotten(rekey->cluster, &request->error) :
			       error_set(&request->error, EOPNOTSUPP, "it has a shared key");
	if (!keys.count && !keys.has_node_key)
		return error_set(&request->error, EINVAL, "it is in no cluster and has no key");
	if (rekey->fd < 0)
		return error_set(&request->error, -rekey->fd, "cannot write %s: %m", rekey->path);
	if (has_word("check make ready switch prune finish", step))
		return take_move_step(rekey, step, &request->error);
	if (keys.has_node_key)
		return error_set(
			&request->error, EBUSY,
			"it is moving to a key of its own; run 'lsctl rekey --node-keys' again");
	err = take_step(request->args, &keys, &request->error);
	err = err ?: change_keys(rekey, &keys, &request->error);
	if (err)
		return err;
	/* The ids of the key in use and of the other, which is the same if there is none. */
	request->answer->text = format_text("%llx %llx", key_id(keys.key[0]),
					    key_id(keys.key[keys.count - 1]));
	return 0;
}
