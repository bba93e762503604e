// SPDX-License-Identifier: GPL-2.0-or-later
/* A change of key does not hold up the agent while the disk is busy, and waits for the disk. */
#include <kselftest_harness.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "agent/admin/admin.h"

static sem_t sync_may_end;

int fsync(int fd)
{
	return sem_wait(&sync_may_end);
}

static void member_changed(void *context, struct member *member)
{
}

TEST(a_key_is_used_only_once_it_is_on_the_disk)
{
	static const struct cluster_ops ops = { .member_changed = member_changed };
	struct event_base *loop = loop_new(LOOP_MANY_SOCKETS);
	struct keys keys = { .count = 1 };
	char text[KEY_TEXT_SIZE];
	struct cluster cluster;
	struct rekey rekey = { .cluster = &cluster, .keys = &keys, .fd = memfd_create("key", 0) };
	Wire__KeyValue step = WIRE(key_value, .key = "add", .value = text);
	Wire__Answer answer = WIRE(answer);
	struct request request = { .args = &step, .answer = &answer };
	int err;

	sem_init(&sync_may_end, 0, 0);
	cluster_init(&cluster, loop, "n1", &ops, NULL);
	cluster.roster = &(struct roster){};
	cluster.keys = &keys;
	key_format((u8[KEY_SIZE]){ 7 }, text);
	for (int repeat = 0; repeat < 2; repeat++)
		ASSERT_EQ(-EINPROGRESS, handle_rekey(&rekey, &request));
	EXPECT_EQ(1, keys.count);

	sem_post(&sync_may_end);
	while ((err = handle_rekey(&rekey, &request)) == -EINPROGRESS)
		;
	ASSERT_EQ(0, err);
	EXPECT_EQ(2, keys.count);
	EXPECT_EQ(7, keys.key[1][0]);

	free(answer.text);
	rekey_exit(&rekey);
	cluster_exit(&cluster);
	event_base_free(loop);
}

TEST_HARNESS_MAIN
