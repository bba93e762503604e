// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/embedded.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_PASSED 3
#define STACK_SIZE (32 << 10)

int embedded_open(const char *name, const char *image, const char *image_end)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	ssize_t size = image_end - image;

	if (fd < 0)
		return -1;
	errno = ENOSPC;
	if (write(fd, image, size) == size &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW))
		return fd;
	close(fd);
	return -1;
}

/* Runs in the caller's memory while the caller waits. Its own child is an orphan once it returns.
 */
static __attribute__((no_sanitize_address)) int spawn_orphan(void *context)
{
	const struct embedded *program = context;
	char *arguments[] = { (char *)program->name, NULL };
	int end = FIRST_PASSED + program->fd_count, moved[EMBEDDED_FDS_MAX], null, image;

	for (int i = 0; i < program->fd_count; i++)
		moved[i] = fcntl(program->fds[i], F_DUPFD, end);
	for (int i = 0; i < program->fd_count; i++)
		if (dup2(moved[i], FIRST_PASSED + i) < 0)
			return EXIT_FAILURE;
	closefrom(end);
	null = open("/dev/null", O_RDWR);
	for (int fd = 0; fd < FIRST_PASSED; fd++)
		dup2(null, fd);
	closefrom(end);
	image = embedded_open(program->name, program->image, program->image_end);
	if (image < 0 || setsid() < 0 || chdir("/"))
		return EXIT_FAILURE;
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		fexecve(image, arguments, program->environment); /* NOLINT(*.Vfork) */
		/* The library calls no function that could end its program. */
		syscall(SYS_exit, EXIT_FAILURE); /* NOLINT(*.Vfork) */
	}
	return EXIT_SUCCESS;
}

void embedded_spawn(const struct embedded *program)
{
	int flags = CLONE_VM | CLONE_VFORK | (program->passes_subreaper ? CLONE_PARENT : 0);
	_Alignas(16) char stack[STACK_SIZE];
	sigset_t all, mask;
	pid_t pid;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &mask);
	pid = clone(spawn_orphan, stack + sizeof(stack), flags, (void *)program);
	if (pid > 0)
		waitpid(pid, NULL, __WALL);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
}
