// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The library's calls block, for seconds if a node is silent, so each is made by a thread of its
 * own. Listing jobs or gangs costs a message to every node, so it is done only while they show.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "top/top.h"

/* A feed waits this many times its last CPU time, so that a huge answer is asked for less often. */
#define IDLE_FACTOR 20

static json_t *fetch(struct loadshare *handle, int (*call)(struct loadshare *handle, char **json))
{
	char *json;

	return call(handle, &json) ? NULL : parse_answer(json);
}

static void *ask(void *context)
{
	struct feed *feed = context;
	u8 index = feed - feed->top->feeds;

	feed->status = fetch(feed->handle, loadshare_status);
	feed->answer = feed->status ? fetch(feed->handle, views[index].ask) : NULL;
	feed->cpu_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (write(feed->top->answered[1], &index, 1) != 1)
		abort();
	return NULL;
}

static void start_request(struct feed *feed)
{
	sigset_t all, before;
	int err;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	err = pthread_create(&feed->thread, NULL, ask, feed);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (err)
		error_set(&feed->error, err, "cannot start a thread: %m");
	else
		feed->asked_ns = clock_ns();
}

static void tick(void *context)
{
	struct feed *feed = context;
	struct top *top = feed->top;

	/* The summary needs the nodes in every view. */
	if (feed->table != top->table && feed != &top->feeds[VIEW_NODES])
		return;
	/* The screen counts the seconds of a long wait. */
	if (!feed->asked_ns)
		start_request(feed);
	else
		watch_soon(&top->redraw);
	watch_after(&feed->poll_timer, NSEC_PER_SEC);
}

static void answer_receive(void *context)
{
	struct top *top = context;
	struct feed *feed;
	u8 index;

	if (read(top->answered[0], &index, 1) != 1)
		return;
	feed = &top->feeds[index];
	pthread_join(feed->thread, NULL);
	feed->asked_ns = 0;
	if (feed->status) {
		json_decref(top->status);
		top->status = feed->status;
	}
	copy_text(feed->error.text, feed->answer ? "" : loadshare_error(feed->handle));
	if (feed->answer && index == VIEW_JOBS)
		copy_text(feed->caveat, loadshare_error(feed->handle));
	if (feed->answer)
		table_fill(feed->table, top, feed->answer);
	watch_after(&feed->poll_timer, feed->answer ?
					       max(top->interval_ns, IDLE_FACTOR * feed->cpu_ns) :
					       min(top->interval_ns, NSEC_PER_SEC));
	watch_soon(&top->redraw);
}

void feeds_wake(struct top *top)
{
	struct feed *feed = &top->feeds[top->table - top->tables];

	if (!watch_is_due(&feed->poll_timer))
		tick(feed);
}

int feeds_init(struct top *top, const char *socket)
{
	if (pipe2(top->answered, O_CLOEXEC))
		return -errno;
	watch_fd(&top->answers, top->loop, top->answered[0], EV_READ, answer_receive, top);
	watch_start(&top->answers);
	for (unsigned int i = 0; i < VIEW_COUNT; i++) {
		top->feeds[i] = (struct feed){ .top = top, .table = &top->tables[i] };
		top->feeds[i].handle = must(loadshare_new(socket));
		watch_timer(&top->feeds[i].poll_timer, top->loop, tick, &top->feeds[i]);
	}
	return 0;
}

void feeds_exit(struct top *top)
{
	for (struct feed *feed = top->feeds; feed < top->feeds + VIEW_COUNT; feed++) {
		watch_stop(&feed->poll_timer);
		if (!feed->asked_ns)
			loadshare_free(feed->handle);
	}
	watch_stop(&top->answers);
}
