// SPDX-License-Identifier: GPL-2.0-or-later
#include "files/client.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/program.h"
#include "files/keeper.h"
#include "files/protocol.h"

#define CLIENT_PATH "/usr/local/bin:/usr/bin:/bin"
#define DEVICE_FD 3
/*
 * A write waits for the server. Otherwise a full disk could go unnoticed, and sftp-server would
 * read small writes faster than it handles them, into a buffer that grows without limit. Only the
 * kernel caches, since the keeper can empty that cache. Every file shows as the job's user's, since
 * no other has an id in its namespace. A link's target is looked up on the job's node.
 */
#define OPTIONS                                                                                       \
	"passive,sshfs_sync,no_check_root,dir_cache=no,auto_cache,no_rofd_flush,no_contain_symlinks," \
	"entry_timeout=5,negative_timeout=5,attr_timeout=5,idmap=user,uid=%u,gid=%u"

struct file_client {
	struct relay *relay;
	/* sshfs's stderr, which ends when it does, and the start of what it has said. */
	int errors;
	char complaint[256];
	struct watch sshfs, keeper;
};

static _Noreturn void execute_sshfs(int socket, int errors, int device, pid_t parent)
{
	char options[sizeof(OPTIONS) + 32], path[16];

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_FAILURE);
	dup2(socket, STDIN_FILENO);
	dup2(socket, STDOUT_FILENO);
	dup2(errors, STDERR_FILENO);
	dup2(device, DEVICE_FD);
	fcntl(DEVICE_FD, F_SETFD, 0);
	closefrom(DEVICE_FD + 1);
	format_into(options, OPTIONS, getuid(), getgid());
	format_into(path, "/dev/fd/%d", DEVICE_FD);
	setenv("PATH", CLIENT_PATH, true);
	execlp("sshfs", "sshfs", "-f", "-o", options, "origin:/", path, NULL);
	dprintf(STDERR_FILENO, "%m; install it");
	_exit(EXIT_FAILURE);
}

static void sshfs_spoke(void *context)
{
	struct file_client *client = context;
	char text[TEXT_SIZE];
	ssize_t size = read(client->errors, text, sizeof(text));

	if (size > 0) {
		append_into(client->complaint, "%.*s", (int)size, text);
		return;
	}
	format_into(text, "sshfs has exited%s%.*s", *client->complaint ? ": " : "",
		    (int)strcspn(client->complaint, "\n"), client->complaint);
	relay_close(client->relay, text);
}

static void keeper_spoke(void *context)
{
	struct file_client *client = context;
	char job[TEXT_SIZE];
	u64 id;

	packet_receive(client->relay->keeper, job, NULL);
	id = strtoull(job, NULL, 10);
	if (!id)
		relay_close(client->relay, "the mount is no longer needed");
	relay_set_job(client->relay, id);
}

static void start_sshfs(struct file_client *client, int device)
{
	struct relay *relay = client->relay;
	pid_t parent = getpid(), pid;
	int pair[2], errors[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) || pipe2(errors, O_CLOEXEC) ||
	    (pid = fork()) < 0)
		relay_close(relay, format_text("cannot start sshfs: %m"));
	if (!pid)
		execute_sshfs(pair[1], errors[1], device, parent);
	close(pair[1]);
	close(errors[1]);
	close(device);
	client->errors = errors[0];
	watch_fd(&client->sshfs, relay->loop, client->errors, EV_READ, sshfs_spoke, client);
	watch_start(&client->sshfs);
	relay_carry(relay, pair[0]);
}

void file_client_start(struct relay *relay, int supervisor)
{
	struct file_client *client = allocate(struct file_client);
	int pair[2], fds[KEEPER_FDS_MAX];
	char text[TEXT_SIZE];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) || (pid = fork()) < 0) {
		packet_send(supervisor, format_text("cannot start a process: %m"), NULL, 0);
		_exit(EXIT_FAILURE);
	}
	if (!pid) {
		close(pair[0]);
		keeper_run(relay->setup, pair[1], supervisor);
	}
	close(pair[1]);
	close(supervisor);
	client->relay = relay;
	relay->keeper = pair[0];
	/* The origin starts its server meanwhile. */
	relay_init(relay, -1);
	if (!packet_receive(relay->keeper, text, fds))
		relay_close(relay, "nothing could be mounted");
	start_sshfs(client, fds[0]);
	watch_fd(&client->keeper, relay->loop, relay->keeper, EV_READ, keeper_spoke, client);
	watch_start(&client->keeper);
}
