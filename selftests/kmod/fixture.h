/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The fixture "module" gives each test a freshly loaded $LOADSHARE_MODULE and a socket on which to
 * play the agent. Below it are the module's files and commands as functions.
 */
#ifndef SELFTESTS_KMOD_FIXTURE_H
#define SELFTESTS_KMOD_FIXTURE_H

#include "kselftest_harness.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>

#include "../lib/child.h"
#include "request.h"

#define SYSFS "/sys/kernel/loadshare/"
#define FOREVER_MS "600000"

/* Values are thousandths. A descriptor left at zero is not measured: say ZERO for a zero. */
struct sample {
	int cpus, jobs;
	long long span_ns;
	bool reclaiming;
	long long load[LOADSHARE_D_MAX + 1];
};

#define ZERO (-1)

static inline int load_module(void)
{
	const char *path = getenv("LOADSHARE_MODULE");
	int fd = path ? open(path, O_RDONLY) : -1, err;

	require(fd >= 0, "open $LOADSHARE_MODULE; run this test under tools/vm --bare");
	err = syscall(SYS_finit_module, fd, "", 0) ? -errno : 0;
	close(fd);
	return err;
}

static inline int unload_module(void)
{
	return syscall(SYS_delete_module, "loadshare", O_NONBLOCK) ? -errno : 0;
}

static inline int open_file(const char *name, int flags)
{
	char path[sizeof(SYSFS) + LOADSHARE_TEXT_SIZE];

	snprintf(path, sizeof(path), SYSFS "%s", name);
	return open(path, flags);
}

/* The file's one line, or the name of an errno. Valid until the next call. */
static inline const char *read_line(int fd)
{
	static char text[LOADSHARE_TEXT_SIZE + 1];
	ssize_t length = pread(fd, text, sizeof(text), 0);

	if (length < 0)
		return strerrorname_np(errno);
	require(length > 0 && text[length - 1] == '\n', "find the end of the line");
	text[length - 1] = '\0';
	return text;
}

static inline const char *show(const char *name)
{
	int fd = open_file(name, O_RDONLY);
	const char *text;

	if (fd < 0)
		return strerrorname_np(errno);
	text = read_line(fd);
	close(fd);
	return text;
}

static inline int store_bytes(const char *name, const char *bytes, size_t count)
{
	int fd = open_file(name, O_WRONLY), err;
	ssize_t written;

	if (fd < 0)
		return -errno;
	written = write(fd, bytes, count);
	err = written < 0 ? -errno : 0;
	require(err || (size_t)written == count, "write all at once");
	close(fd);
	return err;
}

static inline int store(const char *name, const char *text)
{
	return store_bytes(name, text, strlen(text));
}

/* An open state file that has been read, and so is ready to be polled. */
static inline int watch_state(void)
{
	int fd = open_file("state", O_RDONLY);

	require(fd >= 0, "open the state file");
	read_line(fd);
	return fd;
}

static inline bool is_notified(int fd, int timeout_ms)
{
	struct pollfd changed = { .fd = fd, .events = POLLPRI };

	return poll(&changed, 1, timeout_ms) == 1 && (changed.revents & POLLPRI);
}

static inline struct message get_state(struct nl_sock *sock)
{
	return transact(sock, new_request(LOADSHARE_CMD_GET_STATE));
}

static inline struct message get_settings(struct nl_sock *sock)
{
	return transact(sock, new_request(LOADSHARE_CMD_GET_SETTINGS));
}

static inline struct nl_msg *sample_request(struct sample sample)
{
	struct nl_msg *request = new_request(LOADSHARE_CMD_SAMPLE);
	struct nlattr *nest;

	nla_put_u32(request, LOADSHARE_A_CPUS, sample.cpus ?: 1);
	nla_put_u32(request, LOADSHARE_A_JOBS, sample.jobs);
	nla_put_u64(request, LOADSHARE_A_SPAN_NS, sample.span_ns);
	if (sample.reclaiming)
		nla_put_flag(request, LOADSHARE_A_RECLAIMING);
	nest = nla_nest_start(request, LOADSHARE_A_LOAD | NLA_F_NESTED);
	for (int d = 1; d <= LOADSHARE_D_MAX; d++)
		if (sample.load[d])
			nla_put_u64(request, d, sample.load[d] == ZERO ? 0 : sample.load[d]);
	/* nla_nest_end() would remove a nest that is empty. */
	nest->nla_len = (char *)nlmsg_tail(nlmsg_hdr(request)) - (char *)nest;
	return request;
}

static inline struct message send_sample(struct nl_sock *sock, struct sample sample)
{
	return transact(sock, sample_request(sample));
}

/* A sample of one descriptor. */
static inline struct message measure(struct nl_sock *sock, int cpus, int d, long long value)
{
	struct sample sample = { .cpus = cpus };

	sample.load[d] = value ?: ZERO;
	return send_sample(sock, sample);
}

static inline struct message runqueue(struct nl_sock *sock, int cpus, long long value)
{
	return measure(sock, cpus, LOADSHARE_D_RUNQUEUE, value);
}

static inline struct message admit(struct nl_sock *sock, int cpus, bool force)
{
	struct nl_msg *request = new_request(LOADSHARE_CMD_ADMIT);

	nla_put_u32(request, LOADSHARE_A_CPUS, cpus);
	if (force)
		nla_put_flag(request, LOADSHARE_A_FORCE);
	return transact(sock, request);
}

static inline struct message use_token(struct nl_sock *sock, int command, long long token)
{
	struct nl_msg *request = new_request(command);

	nla_put_u64(request, LOADSHARE_A_TOKEN, token);
	return transact(sock, request);
}

static inline struct message start(struct nl_sock *sock, long long token)
{
	return use_token(sock, LOADSHARE_CMD_START, token);
}

static inline struct message release(struct nl_sock *sock, long long token)
{
	return use_token(sock, LOADSHARE_CMD_RELEASE, token);
}

/* @authority may be ABSENT. */
static inline struct message set(struct nl_sock *sock, const char *name, const char *text,
				 int authority)
{
	struct nl_msg *request = new_request(LOADSHARE_CMD_SET);

	nla_put_string(request, LOADSHARE_A_NAME, name);
	nla_put_string(request, LOADSHARE_A_TEXT, text);
	if (authority != ABSENT)
		nla_put_u32(request, LOADSHARE_A_AUTHORITY, authority);
	return transact(sock, request);
}

/* Whether every setting still has the text and the authority that it has in @before. */
static inline bool settings_are(struct nl_sock *sock, const struct message *before)
{
	struct message now = get_settings(sock);

	return now.setting_count > 0 &&
	       !memcmp(now.settings, before->settings, sizeof(now.settings));
}

static inline bool has_succeeded(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && status == 0;
}

static inline bool is_polling(pid_t pid)
{
	char path[64], line[256] = "";
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/wchan", pid);
	file = fopen(path, "r");
	require(file && fgets(line, sizeof(line), file), "see where a child sleeps");
	fclose(file);
	return strstr(line, "poll");
}

/*
 * Returns a child that is asleep in poll() on the state file. It succeeds if it is woken and then
 * reads @expected. It has no time limit, at which poll() would notice a change by itself.
 */
static inline pid_t fork_poller(const char *expected)
{
	pid_t child = fork_child();

	require(child >= 0, "fork");
	if (!child) {
		int fd = watch_state();

		_exit(!is_notified(fd, -1) || strcmp(read_line(fd), expected) != 0);
	}
	while (!is_polling(child))
		sched_yield();
	return child;
}

FIXTURE(module)
{
	struct nl_sock *agent;
};

FIXTURE_SETUP(module)
{
	ASSERT_EQ(0, load_module());
	self->agent = connect_to_module();
	/* However slow the machine, time changes nothing unless a test asks it to. */
	require(!store("stale_ms", FOREVER_MS) && !store("reserve_ms", FOREVER_MS), "stop time");
}

/* In the parent, which still has its capabilities and survives a test that aborts. */
FIXTURE_TEARDOWN_PARENT(module)
{
	int err = unload_module();

	EXPECT_TRUE(!err || err == -ENOENT);
}

#endif
