// SPDX-License-Identifier: GPL-2.0-or-later
/* Remembers which nodes wait for which of this node's jobs, and tells them of the next change. */
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/admin/wait.h"
#include "agent/common/job_msg.h"
#include "job/id.h"
#include "store/job_log.h"

#define SUBSCRIPTION_LIFE_NS (3 * SUBSCRIPTION_REPEAT_NS)

struct subscription {
	u64 job;
	/* Whose job it is. A limited node gets and sends notices only of its own users' jobs. */
	char user[USER_NAME_SIZE];
	struct subscriptions *subscriptions;
	/* Indices of members. */
	unsigned int *nodes, node_count;
	/* The inotify watch of each file of the job's log, or zero. */
	int log_files[LOG_STREAMS];
	struct watch expiry;
	UT_hash_handle hh;
};

static void forget_log(struct subscription *subscription)
{
	for (int i = 0; i < LOG_STREAMS; i++) {
		if (subscription->log_files[i])
			inotify_rm_watch(subscription->subscriptions->inotify,
					 subscription->log_files[i]);
		subscription->log_files[i] = 0;
	}
}

static void subscription_free(void *context)
{
	struct subscription *subscription = context;

	forget_log(subscription);
	watch_stop(&subscription->expiry);
	HASH_DEL(subscription->subscriptions->by_job, subscription);
	free(subscription->nodes);
	free(subscription);
}

static struct subscription *find(const struct subscriptions *subscriptions, u64 job)
{
	struct subscription *subscription;

	HASH_FIND(hh, subscriptions->by_job, &job, sizeof(job), subscription);
	return subscription;
}

static void notify(struct subscription *subscription, Wire__Notice *notice)
{
	struct member **members = subscription->subscriptions->cluster->members;

	for (unsigned int i = 0; i < subscription->node_count; i++)
		job_msg_send(members[subscription->nodes[i]], subscription->job, subscription->user,
			     0, .notice = notice);
}

static void entry_changed(void *context, u64 job)
{
	struct subscriptions *subscriptions = context;
	struct subscription *subscription = job ? find(subscriptions, job) : subscriptions->by_job,
			    *next;

	for (; subscription; subscription = next) {
		next = job ? NULL : subscription->hh.next;
		notify(subscription, NOTICE(CHANGED));
		subscription_free(subscription);
	}
}

static bool has_log_file(const struct subscription *subscription, int inotify_watch)
{
	for (int i = 0; i < LOG_STREAMS; i++)
		if (subscription->log_files[i] == inotify_watch)
			return true;
	return false;
}

static void log_written(void *context)
{
	struct subscriptions *subscriptions = context;
	struct inotify_event event;

	/* An event of a file has no name, and so has this size. */
	if (read(subscriptions->inotify, &event, sizeof(event)) != sizeof(event) ||
	    !(event.mask & IN_MODIFY))
		return;
	for (struct subscription *each = subscriptions->by_job; each; each = each->hh.next) {
		if (!has_log_file(each, event.wd))
			continue;
		notify(each, NOTICE(LOGGED));
		forget_log(each);
	}
}

static bool open_inotify(struct subscriptions *subscriptions)
{
	if (subscriptions->inotify >= 0)
		return true;
	subscriptions->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (subscriptions->inotify < 0)
		return false;
	watch_fd(&subscriptions->log_written, subscriptions->cluster->loop, subscriptions->inotify,
		 EV_READ, log_written, subscriptions);
	watch_start(&subscriptions->log_written);
	return true;
}

static bool watch_log_file(struct subscription *subscription, u64 serial, enum log_stream stream)
{
	const struct subscriptions *subscriptions = subscription->subscriptions;
	int fd = spool_open(subscriptions->journal->spool, serial, SPOOL_STDOUT + stream), added;
	char path[32];

	/* A job that release 0.1.0 started has no index. */
	if (fd < 0)
		return fd == -ENOENT && stream == LOG_MARKS;
	/* The agent's user may have no access to the directories above the spool. */
	format_into(path, "/proc/self/fd/%d", fd);
	added = inotify_add_watch(subscriptions->inotify, path, IN_MODIFY);
	close(fd);
	subscription->log_files[stream] = max(added, 0);
	return added > 0;
}

/* The log is checked once it is watched, so that no write is missed. */
static int follow_log(struct subscription *subscription, u64 serial, struct request *request)
{
	struct subscriptions *subscriptions = subscription->subscriptions;
	const Wire__WaitArgs *args = request->args;
	bool is_watched = open_inotify(subscriptions), has_grown;
	u64 position[LOG_STREAMS];
	Wire__LogPage *page;

	for (int i = 0; is_watched && i < LOG_STREAMS; i++)
		is_watched = watch_log_file(subscription, serial, i);
	if (!is_watched)
		return error_set(&request->error, EAGAIN, "the job's log cannot be watched");
	memcpy(position, args->position, sizeof(position));
	has_grown = job_log_read_page(subscriptions->journal->spool, serial, position, &page) ||
		    page->n_chunks;
	wire__log_page__free_unpacked(page, NULL);
	return has_grown ? error_set(&request->error, ESTALE, "the job's log has grown") : 0;
}

static struct subscription *add(struct subscriptions *subscriptions, u64 job,
				const struct member *node)
{
	struct subscription *subscription = find(subscriptions, job);

	if (!subscription) {
		subscription = allocate(struct subscription);
		*subscription = (struct subscription){ .job = job, .subscriptions = subscriptions };
		watch_timer(&subscription->expiry, subscriptions->cluster->loop, subscription_free,
			    subscription);
		HASH_ADD(hh, subscriptions->by_job, job, sizeof(job), subscription);
	}
	watch_after(&subscription->expiry, SUBSCRIPTION_LIFE_NS);
	for (unsigned int i = 0; i < subscription->node_count; i++)
		if (subscription->nodes[i] == node->index)
			return subscription;
	subscription->nodes = grow_array(subscription->nodes, subscription->node_count,
					 sizeof(*subscription->nodes));
	subscription->nodes[subscription->node_count++] = node->index;
	return subscription;
}

struct entry_search {
	const Wire__WaitArgs *seen;
	u64 serial;
	char user[USER_NAME_SIZE];
};

/* The origin is in charge of a queued job, and the execution node of a running one. */
static bool find_entry_as_seen(void *context, const struct journal_entry *entry)
{
	const Wire__Record *record = &entry->record;
	struct entry_search *search = context;

	/* An array's entry says that it is queued until it ends. */
	if (spec_is_array(record->spec) ||
	    (record->state == search->seen->state && record->attempt == search->seen->attempt &&
	     record->from_origin == (record->state == JOB_QUEUED)))
		search->serial = entry->serial;
	copy_text(search->user, record->user);
	return !search->serial;
}

int handle_subscribe(void *part, struct request *request)
{
	const Wire__WaitArgs *args = request->args;
	struct journal_filter filter = { .job = args->job ?: 1,
					 .user = request->is_admin ? NULL : request->user };
	struct entry_search search = { .seen = args };
	struct subscriptions *subscriptions = part;
	struct subscription *subscription;
	int err = journal_each(subscriptions->journal, &filter, find_entry_as_seen, &search,
			       &request->error);

	if (err || !search.serial || !member_serves(request->from, search.user))
		return err ?: error_set(&request->error, ESTALE, "the job has changed");
	subscription = add(subscriptions, args->job, request->from);
	copy_text(subscription->user, search.user);
	if (args->state == JOB_RUNNING && args->n_position == LOG_STREAMS)
		return follow_log(subscription, search.serial, request);
	return 0;
}

void subscriptions_init(struct subscriptions *subscriptions, struct cluster *cluster,
			struct journal *journal)
{
	*subscriptions =
		(struct subscriptions){ .cluster = cluster, .journal = journal, .inotify = -1 };
	journal->changed = entry_changed;
	journal->changed_context = subscriptions;
}

void subscriptions_exit(struct subscriptions *subscriptions)
{
	struct subscription *subscription, *next;

	subscriptions->journal->changed = NULL;
	HASH_ITER(hh, subscriptions->by_job, subscription, next)
		subscription_free(subscription);
	watch_stop(&subscriptions->log_written);
	if (subscriptions->inotify >= 0)
		close(subscriptions->inotify);
}
