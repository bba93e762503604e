// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sftp-server needs its libraries and the account database to start. So it starts with the usual
 * root, and that is taken away once it has answered a greeting, before any request can reach it.
 */
#include "files/server.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "files/namespace.h"
#include "files/protocol.h"

#define SERVER_PATH "/usr/lib/openssh:/usr/libexec/openssh:/usr/lib/ssh:/usr/libexec/ssh"
/* For a directory that is on a hung mount. */
#define START_TIMEOUT_S 10

static int open_directory(const Wire__BroughtDirectory *directory, struct error *error)
{
	int tree = open_tree(AT_FDCWD, directory->path,
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
	struct stat file;

	if (tree < 0 || fstat(tree, &file))
		return error_set(error, errno, "cannot serve %s: %m", directory->path);
	if (directory->inode != file.st_ino)
		return error_set(
			error, EXDEV,
			"%s is not the directory that lsctl saw: it was replaced, or lsctl ran in a container or in a job with --bring",
			directory->path);
	return tree;
}

/* Returns the new root. It covers the old one, but a process's root stays what it was. */
static int build_root(const Wire__Bring *bring, struct error *error)
{
	int trees[BRING_MAX], root;
	char name[16];

	for (size_t i = 0; i < bring->n_directories; i++) {
		trees[i] = bring->directories[i]->is_shared ?
				   0 :
				   open_directory(bring->directories[i], error);
		if (trees[i] < 0)
			return trees[i];
	}
	root = mount_empty("/");
	for (size_t i = 0; root >= 0 && i < bring->n_directories; i++) {
		format_into(name, "%zu", i);
		if (trees[i] && (mkdirat(root, name, 0) || mount_attach(trees[i], root, name)))
			root = -1;
	}
	return root < 0 ? error_set(error, errno, "cannot make a root for sftp-server: %m") : root;
}

static _Noreturn void execute_server(int socket)
{
	/* The job's kernel has applied the job's umask. */
	umask(0);
	dup2(socket, STDIN_FILENO);
	dup2(socket, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	setenv("PATH", SERVER_PATH, true);
	execlp("sftp-server", "sftp-server", "-l", "QUIET", NULL);
	_exit(EXIT_FAILURE);
}

/* Sends SSH_FXP_INIT for version 3, and discards the answer. The client may greet it again. */
static bool greet(int socket)
{
	static const u8 init[] = { 0, 0, 0, 5, 1, 0, 0, 0, 3 };
	u8 answer[4096];
	u32 size;

	return send(socket, init, sizeof(init), MSG_NOSIGNAL) > 0 &&
	       recv(socket, &size, sizeof(size), MSG_WAITALL) == sizeof(size) &&
	       ntohl(size) <= sizeof(answer) &&
	       recv(socket, answer, ntohl(size), MSG_WAITALL) == ntohl(size);
}

/* pivot_root(2) moves every process of the namespace. The old root ends up on top of the new. */
static int replace_root(int root)
{
	return fchdir(root) || syscall(SYS_pivot_root, ".", ".") || umount2(".", MNT_DETACH) ||
	       mount(NULL, "/", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NODEV,
		     NULL);
}

/* It leaves this process unfit for anything else. */
static int start_confined(const Wire__Bring *bring, struct error *error)
{
	int root = namespace_unshare(error) ?: build_root(bring, error), pair[2];
	pid_t pid;

	if (root < 0)
		return root;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || (pid = fork()) < 0)
		return error_set(error, errno, "cannot start sftp-server: %m");
	if (!pid)
		execute_server(pair[1]);
	close(pair[1]);
	if (!greet(pair[0]))
		return error_set(error, ENOENT,
				 "cannot run sftp-server; install openssh-sftp-server");
	if (replace_root(root))
		return error_set(error, errno, "cannot confine sftp-server: %m");
	return pair[0];
}

/* The socket leaves the child only if all went well. Otherwise it closes, and the server exits. */
int file_server_start(const Wire__Bring *bring, struct error *error)
{
	int pair[2], fds[KEEPER_FDS_MAX], server;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) || (pid = fork()) < 0)
		return error_set(error, errno, "cannot start sftp-server: %m");
	if (!pid) {
		alarm(START_TIMEOUT_S);
		server = start_confined(bring, error);
		packet_send(pair[1], server < 0 ? error->text : "", &server, server >= 0);
		_exit(EXIT_SUCCESS);
	}
	close(pair[1]);
	server = packet_receive(pair[0], error->text, fds) ? fds[0] : -EIO;
	close(pair[0]);
	return server;
}
