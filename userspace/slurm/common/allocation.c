// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/common/allocation.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"

/* An abstract name. Its random end keeps other users from taking it first. */
#define NAME_FORMAT "loadshare/slurm/%u/%llu/"
#define PAUSE_FIRST_MS 2
#define PAUSE_LAST_MS 500
/* From when a job is listed as running until its leader listens. */
#define START_NS (15 * NSEC_PER_SEC)

volatile sig_atomic_t allocation_is_interrupted;

static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s", name);
	return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1);
}

/* Returns @fd if its peer is this user. Otherwise it closes it. */
static int keep_if_own(int fd)
{
	struct ucred peer;

	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	    peer.uid == getuid())
		return fd;
	close(fd);
	return -1;
}

int allocation_listen(u64 job)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;
	socklen_t size = make_address(&address,
				      brief_text(NAME_FORMAT "%llx", getuid(), job, random_u64()));

	if (bind(fd, (struct sockaddr *)&address, size) || listen(fd, SOMAXCONN))
		die("cannot listen for the job's steps: %m");
	return fd;
}

int allocation_accept(int listener)
{
	return keep_if_own(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
}

/* Another user's socket, whose queue may be full, must not hold us up. */
static int connect_to(const char *name)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	struct sockaddr_un address;

	if (!connect(fd, (struct sockaddr *)&address, make_address(&address, name)) &&
	    !fcntl(fd, F_SETFL, 0))
		return keep_if_own(fd);
	close(fd);
	return -1;
}

static int connect_here(u64 job)
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	char line[256], start[64], *name;
	int fd = -1;

	format_into(start, " @" NAME_FORMAT, getuid(), job);
	while (sockets && fd < 0 && fgets(line, sizeof(line), sockets)) {
		line[strcspn(line, "\n")] = '\0';
		name = strstr(line, start);
		if (name)
			fd = connect_to(name + strlen(" @"));
	}
	if (sockets)
		fclose(sockets);
	return fd;
}

static bool copy_some(int from, int to)
{
	char block[BUFSIZ];
	ssize_t size = read(from, block, sizeof(block));

	return size > 0 && write(to, block, size) == size;
}

int allocation_bridge(char **arguments)
{
	struct pollfd fds[] = { { STDIN_FILENO, POLLIN },
				{ connect_here(job_number(arguments[0] ?: "")), POLLIN } };

	while (fds[1].fd >= 0 && poll(fds, ARRAY_SIZE(fds), -1) > 0)
		if (fds[0].revents ? !copy_some(STDIN_FILENO, fds[1].fd) :
				     !copy_some(fds[1].fd, STDOUT_FILENO))
			return EXIT_SUCCESS;
	return EXIT_FAILURE;
}

struct loadshare_job *inner_job_new(const char *option, const char *parent)
{
	struct loadshare_job *job = must(loadshare_job_new(cluster()));

	check(loadshare_job_set(job, option, parent));
	check(loadshare_job_set(job, "comment", INNER_JOB_COMMENT));
	unsetenv("LOADSHARE_JOB");
	return job;
}

/* The child outlives this process, to deliver its last message. Its failure goes as a message too.
 */
static _Noreturn void run_bridge(u64 number, int fd)
{
	char **argv = own_command("--bridge", (char *[]){ format_text("%llu", number), NULL });
	struct loadshare_job *job = inner_job_new("inside", library_id(number));
	int status;

	prctl(PR_SET_PDEATHSIG, 0);
	setsid();
	dup2(fd, STDIN_FILENO);
	dup2(fd, STDOUT_FILENO);
	dup2(fd, STDERR_FILENO);
	closefrom(STDERR_FILENO + 1);
	if (loadshare_job_start(job, argv, (int[]){ STDIN_FILENO, STDOUT_FILENO, LOADSHARE_NULL }))
		message_send(STDOUT_FILENO,
			     json_pack("{so}", "error", json_text(loadshare_error(cluster()))));
	else
		loadshare_job_wait(job, NULL, &status);
	_exit(EXIT_SUCCESS);
}

static int connect_through_bridge(u64 job)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		die("cannot make a socket: %m");
	if (!start_child())
		run_bridge(job, pair[1]);
	close(pair[1]);
	return pair[0];
}

/* Returns @fd if a leader is at its other end. Otherwise it closes it. */
static int take_greeting(int fd, struct error *why)
{
	json_t *greeting = fd < 0 ? NULL : message_receive(fd), *value;
	json_t *variables = json_object_get(greeting, "variables");
	const char *name;

	json_object_foreach(variables, name, value)
		setenv(name, json_string_value(value) ?: "", false);
	if (variables)
		return fd;
	close(fd);
	return error_set(why, ECONNREFUSED, "%s",
			 greeting ? text_at(greeting, "error") :
				    "sbatch, salloc or srun did not start it, or it is ending");
}

int allocation_connect(u64 job, int patience_s, struct error *why)
{
	u64 began_ns = clock_ns(), running_ns = 0;
	int pause_ms = PAUSE_FIRST_MS, fd;
	const char *state, *note;
	json_t *list;
	char *json;

	while ((fd = take_greeting(connect_here(job), why)) < 0) {
		if (loadshare_jobs(cluster(), library_id(job), NULL, true, &json))
			return error_set(why, ENOENT, "%s", loadshare_error(cluster()));
		list = check_json(0, &json);
		state = text_at(json_array_get(list, 0), "state");
		note = text_at(json_array_get(list, 0), "note");
		if (!strcmp(state, "running")) {
			running_ns = running_ns ?: clock_ns();
			fd = take_greeting(connect_through_bridge(job), why);
			if (fd >= 0 || clock_ns() - running_ns > START_NS)
				return fd;
		} else if (strcmp(state, "queued") != 0) {
			return error_set(why, ESRCH, "it has ended%s%s", *note ? ": " : "", note);
		} else if (patience_s >= 0 && clock_ns() - began_ns >= patience_s * NSEC_PER_SEC) {
			return error_set(why, ETIMEDOUT, "it has not started");
		}
		json_decref(list);
		poll(NULL, 0, pause_ms);
		if (allocation_is_interrupted)
			return error_set(why, EINTR, "the wait for it was interrupted");
		pause_ms = min(pause_ms + pause_ms / 2, PAUSE_LAST_MS);
	}
	return fd;
}

void message_send(int fd, json_t *message)
{
	char *text = must(json_dumps(message, JSON_COMPACT));

	send(fd, text, strlen(text), MSG_NOSIGNAL);
	free(text);
	json_decref(message);
}

json_t *message_receive(int fd)
{
	return json_loadfd(fd, JSON_DISABLE_EOF_CHECK, NULL);
}
