// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading a detached job's logs, from any node. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "job/id.h"
#include "lib/client/follow.h"

struct log_copy {
	struct follower *follower;
	int fds[2];
	/* How far each stream has been copied, and then the node's place in their order. */
	uint64_t position[3];
	/* Where the streams ended at the first page. A job may write faster than we can read. */
	uint64_t end[2];
	bool has_end, is_behind;
	/* The node is of release 0.1.0, and gives one stream at a time: this one. */
	bool lacks_pages;
	int stream;
};

static int write_all(const struct log_copy *copy, bool is_stderr, ProtobufCBinaryData bytes)
{
	int fd = copy->fds[is_stderr];

	for (size_t done = 0; done < bytes.len;) {
		ssize_t size = write(fd, bytes.data + done, bytes.len - done);

		if (size < 0 && errno == EAGAIN) {
			poll(&(struct pollfd){ fd, POLLOUT }, 1, -1);
		} else if (size < 0 && errno != EINTR) {
			error_set(&copy->follower->handle->error, errno,
				  "cannot write the job's output: %m");
			return -EPIPE;
		}
		done += max(size, 0);
	}
	if (bytes.len)
		copy->follower->pause_ms = 0;
	return 0;
}

static int write_page(void *context, const Wire__Answer *answer)
{
	struct log_copy *copy = context;
	const Wire__LogPage *page = answer->log;
	int err = answer_error(copy->follower->handle, answer);

	if (err)
		return err;
	copy->lacks_pages = !page || page->n_next != ARRAY_SIZE(copy->position) ||
			    page->n_end != page->n_next;
	if (copy->lacks_pages)
		return 0;
	for (size_t i = 0; !err && i < page->n_chunks; i++)
		err = write_all(copy, page->chunks[i]->is_stderr, page->chunks[i]->data);
	if (!copy->has_end)
		memcpy(copy->end, page->end, sizeof(copy->end));
	copy->has_end = true;
	copy->is_behind = (page->next[0] < copy->end[0] || page->next[1] < copy->end[1]) &&
			  memcmp(copy->position, page->next, sizeof(copy->position)) != 0;
	memcpy(copy->position, page->next, sizeof(copy->position));
	return err;
}

static int write_stream(void *context, const Wire__Answer *answer)
{
	struct log_copy *copy = context;

	copy->position[copy->stream] += answer->data.len;
	copy->is_behind = answer->data.len;
	return answer_error(copy->follower->handle, answer) ?:
		       write_all(copy, copy->stream, answer->data);
}

static int copy_logs(struct log_copy *copy)
{
	const Wire__Record *record = copy->follower->record;
	struct loadshare *handle = copy->follower->handle;
	Wire__Query query = WIRE(query, .topic = WIRE__QUERY__TOPIC__LOGS, .node = record->node);
	Wire__LogsArgs args = WIRE(logs_args, .job = record->job, .attempt = record->attempt,
				   .position = copy->position,
				   .n_position = ARRAY_SIZE(copy->position));
	int err = 0;

	copy->has_end = false;
	for (copy->is_behind = true; !err && copy->is_behind && !copy->lacks_pages;)
		err = session_ask(handle, &query, &args, write_page, copy);
	args.n_position = 0;
	for (copy->stream = 0; copy->lacks_pages && copy->stream < 2; copy->stream++) {
		args.stream = STDOUT_FILENO + copy->stream;
		for (copy->is_behind = true; !err && copy->is_behind;) {
			query.cursor = copy->position[copy->stream];
			err = session_ask(handle, &query, &args, write_stream, copy);
		}
	}
	return err;
}

int loadshare_logs(struct loadshare *handle, const char *id, int follow, int output, int errors)
{
	struct follower follower;
	const struct log_copy fresh = { .follower = &follower, .fds = { output, errors } };
	int err = follower_init(&follower, handle, id);
	struct log_copy copy = fresh;
	u32 attempt = 0;

	if (!err && spec_is_array(follower.record->spec))
		err = error_set(&handle->error, EINVAL,
				"%s is an array; name one of its tasks, as in %s_0", id, id);
	follower.log_position = copy.position;
	follower.log_position_count = ARRAY_SIZE(copy.position);
	while (!err) {
		bool has_ended = job_is_terminal(follower.record->state);

		if (attempt != follower.record->attempt)
			copy = fresh;
		attempt = follower.record->attempt;
		err = *follower.record->node ? copy_logs(&copy) : 0;
		/* The execution node may not have the job yet, or may be restarting. */
		if (!has_ended && (err == -ENOENT || (follow && err != -EPIPE)))
			err = 0;
		if (err || has_ended || !follow)
			break;
		err = follower_next(&follower);
	}
	follower_exit(&follower);
	return err;
}
