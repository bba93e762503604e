// SPDX-License-Identifier: GPL-2.0-or-later
#include "supervisor/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/program.h"

/* A job that never pauses fills its pipe long before this. */
#define LOOKS_MAX 10000
/* For a writer that was interrupted between its write and the signal. */
#define STRAGGLER_US 100

/* What the pipes held at one time. A run's .size counts writes, until split() makes it bytes. */
struct snapshot {
	struct log_run *runs;
	size_t count, writes[2], sizes[2];
	u8 *data[2];
};

static void add_run(struct snapshot *snapshot, bool is_stderr, size_t size)
{
	if (!snapshot->count || snapshot->runs[snapshot->count - 1].is_stderr != is_stderr) {
		snapshot->runs = grow_array(snapshot->runs, snapshot->count,
					    sizeof(struct log_run));
		snapshot->runs[snapshot->count++] = (struct log_run){ .is_stderr = is_stderr };
	}
	snapshot->runs[snapshot->count - 1].size += size;
	snapshot->writes[is_stderr] += size;
}

/* Returns whether there were any. A plain SIGIO, which stands for signals that were lost, has no
 * fd. */
static bool take_signals(const struct logs *logs, struct snapshot *snapshot)
{
	struct signalfd_siginfo infos[128];
	ssize_t size = read(logs->signal_fd, infos, sizeof(infos));

	for (ssize_t i = 0; i < size / (ssize_t)sizeof(*infos); i++)
		if (infos[i].ssi_signo != SIGIO)
			add_run(snapshot, infos[i].ssi_fd == logs->pipes[1], 1);
	return size > 0;
}

static size_t unread(int pipe)
{
	int size = 0;

	ioctl(pipe, FIONREAD, &size);
	return size;
}

/* Measures the pipes while no signal comes, so that the bytes are those of the writes counted. */
static void take_snapshot(const struct logs *logs, struct snapshot *snapshot)
{
	size_t sizes[2];
	int looks = 0;

	do {
		sizes[0] = unread(logs->pipes[0]);
		sizes[1] = unread(logs->pipes[1]);
	} while (take_signals(logs, snapshot) && ++looks < LOOKS_MAX);
	for (int i = 0; i < 2; i++) {
		snapshot->data[i] =
			must(realloc(snapshot->data[i], snapshot->sizes[i] + sizes[i] + 1));
		snapshot->sizes[i] += max(
			read(logs->pipes[i], snapshot->data[i] + snapshot->sizes[i], sizes[i]), 0);
	}
}

/* A piece is a line, or a byte if the stream has no newline. */
static size_t piece_size(const u8 *data, size_t size, bool has_lines)
{
	const u8 *newline = has_lines ? memchr(data, '\n', size) : data;

	return newline ? (size_t)(newline + 1 - data) : size;
}

static size_t count_pieces(const u8 *data, size_t size)
{
	bool has_lines = memchr(data, '\n', size);
	size_t count = 0;

	for (size_t at = 0; at < size; at += piece_size(data + at, size - at, has_lines))
		count++;
	return count;
}

static void split(struct snapshot *snapshot, bool is_stderr)
{
	size_t size = snapshot->sizes[is_stderr], writes = snapshot->writes[is_stderr];
	const u8 *data = snapshot->data[is_stderr];
	size_t pieces = count_pieces(data, size), counted = 0, taken = 0, at = 0;
	bool has_lines = memchr(data, '\n', size);

	for (struct log_run *run = snapshot->runs; run < snapshot->runs + snapshot->count; run++) {
		size_t start = at, due;

		if (run->is_stderr != is_stderr)
			continue;
		counted += run->size;
		/* Rounded so that a spare line, or the signal of a write that waits, comes last. */
		due = (counted * pieces + (pieces < writes ? writes - 1 : 0)) / writes;
		for (; taken < due; taken++)
			at += piece_size(data + at, size - at, has_lines);
		run->size = at - start;
	}
}

static bool has_spare_piece(const struct snapshot *snapshot, int stream)
{
	return snapshot->sizes[!stream] &&
	       count_pieces(snapshot->data[stream], snapshot->sizes[stream]) ==
		       snapshot->writes[stream] + 1;
}

static void copy(void *context)
{
	struct snapshot snapshot = {};
	struct logs *logs = context;

	take_snapshot(logs, &snapshot);
	if (has_spare_piece(&snapshot, 0) || has_spare_piece(&snapshot, 1)) {
		usleep(STRAGGLER_US);
		take_snapshot(logs, &snapshot);
	}
	for (int i = 0; i < 2; i++)
		if (snapshot.sizes[i] && !snapshot.writes[i])
			add_run(&snapshot, i, 1);
	if (snapshot.count > 1) {
		split(&snapshot, false);
		split(&snapshot, true);
	} else if (snapshot.count) {
		snapshot.runs->size = snapshot.sizes[snapshot.runs->is_stderr];
	}
	job_log_append(&logs->log, snapshot.data, snapshot.runs, snapshot.count);
	free(snapshot.runs);
	free(snapshot.data[0]);
	free(snapshot.data[1]);
	/* Before Linux 5.14, only a write to an empty pipe sent a signal. */
	if (unread(logs->pipes[0]) || unread(logs->pipes[1]))
		watch_after(&logs->again, 0);
}

static int open_pipe(struct logs *logs, int stream)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	logs->pipes[stream] = ends[0];
	logs->mappings[1 + stream] = (struct fd_mapping){ .fd = ends[1], .number = 1 + stream };
	return fcntl(ends[0], F_SETOWN, getpid()) || fcntl(ends[0], F_SETSIG, SIGRTMIN) ||
	       fcntl(ends[0], F_SETFL, O_NONBLOCK | O_ASYNC);
}

int logs_open(struct logs *logs, struct event_base *loop, const struct spool_files *spool,
	      u64 limit, struct error *error)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGRTMIN);
	sigaddset(&signals, SIGIO);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	logs->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	logs->mappings[0] = (struct fd_mapping){ .fd = open("/dev/null", O_RDONLY | O_CLOEXEC) };
	if (logs->signal_fd < 0 || logs->mappings[0].fd < 0 || open_pipe(logs, 0) ||
	    open_pipe(logs, 1))
		return error_set(error, errno, "cannot make pipes: %m");
	job_log_init(&logs->log, spool, limit);
	watch_timer(&logs->again, loop, copy, logs);
	watch_fd(&logs->signalled, loop, logs->signal_fd, EV_READ, copy, logs);
	watch_start(&logs->signalled);
	return 0;
}

int logs_finish(struct logs *logs)
{
	copy(logs);
	return job_log_sync(&logs->log);
}
