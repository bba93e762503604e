// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/node/children.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "slurm/common/allocation.h"

#define GRACE_S 5

struct labelled {
	/* .from is -1 after the end. */
	int from, to;
	char label[16];
	/* A longer line is written in parts. */
	char line[PIPE_BUF - 32];
	size_t length;
};

static void fill_signals(sigset_t *signals)
{
	sigfillset(signals);
	sigdelset(signals, SIGTSTP);
	sigdelset(signals, SIGTTIN);
	sigdelset(signals, SIGTTOU);
	sigdelset(signals, SIGPIPE);
}

void children_init(struct children *children, int leader)
{
	sigset_t signals;

	*children = (struct children){ .leader = leader };
	fill_signals(&signals);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &children->own_mask);
}

pid_t children_start(struct children *children)
{
	pid_t pid = start_child();

	/* Both do it, since either may run first. */
	if (children->have_groups)
		setpgid(pid, pid);
	if (!pid)
		sigprocmask(SIG_SETMASK, &children->own_mask, NULL);
	children->child = grow_array(children->child, children->count, sizeof(struct child));
	children->child[children->count++] = (struct child){ .pid = pid };
	return pid;
}

static void make_pipe(int ends[2])
{
	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe: %m");
}

int children_label(struct children *children, int fd, const char *label)
{
	struct labelled *labelled;
	int ends[2];

	make_pipe(ends);
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	children->labelled = grow_array(children->labelled, children->labelled_count,
					sizeof(*labelled));
	labelled = &children->labelled[children->labelled_count++];
	*labelled = (struct labelled){ .from = ends[0], .to = fd };
	copy_text(labelled->label, label);
	return ends[1];
}

/* One write, so that other processes' lines are not mixed in. */
static void write_line(struct labelled *labelled, size_t length)
{
	struct iovec parts[] = { { labelled->label, strlen(labelled->label) },
				 { labelled->line, length },
				 { "\n", *labelled->label && labelled->line[length - 1] != '\n' } };

	if (writev(labelled->to, parts, ARRAY_SIZE(parts)) < 0)
		die("cannot write a task's output: %m");
	labelled->length -= length;
	memmove(labelled->line, labelled->line + length, labelled->length);
}

/* Returns whether it read anything. With @is_last an unfinished line is not kept. */
static bool copy_lines(struct labelled *labelled, bool is_last)
{
	ssize_t got = read(labelled->from, labelled->line + labelled->length,
			   sizeof(labelled->line) - labelled->length);
	const char *end;

	labelled->length += max(got, 0L);
	while ((end = (*labelled->label ? memchr : memrchr)(labelled->line, '\n',
							    labelled->length)))
		write_line(labelled, end + 1 - labelled->line);
	if (labelled->length == sizeof(labelled->line) ||
	    (labelled->length && (!got || (got < 0 && is_last))))
		write_line(labelled, labelled->length);
	if (!got) {
		close(labelled->from);
		labelled->from = -1;
	}
	return got > 0;
}

static void signal_all(const struct children *children, int number)
{
	for (size_t i = 0; i < children->count; i++)
		if (children->child[i].pid)
			kill(children->have_groups ? -children->child[i].pid :
						     children->child[i].pid,
			     number);
}

/* Returns how many have ended. */
static size_t reap(struct children *children, bool *has_failure)
{
	size_t ended = 0;

	for (struct child *child = children->child; child < children->child + children->count;
	     child++)
		if (child->pid && waitpid(child->pid, &child->status, WNOHANG) > 0) {
			*has_failure |= child->status != 0;
			child->pid = 0;
			ended++;
		}
	return ended;
}

static void hear_leader(struct children *children)
{
	json_t *message = message_receive(children->leader);

	if (message)
		signal_all(children, (int)count_at(message, "signal"));
	else
		children->leader = -1;
	json_decref(message);
}

/* Returns the next signal, and serves the other descriptors meanwhile. */
static struct signalfd_siginfo await_signal(struct children *children, struct pollfd *fds)
{
	struct signalfd_siginfo info;

	do {
		fds[1] = (struct pollfd){ children->leader, POLLIN };
		for (size_t i = 0; i < children->labelled_count; i++)
			fds[2 + i] = (struct pollfd){ children->labelled[i].from, POLLIN };
		poll(fds, 2 + children->labelled_count, -1);
		if (fds[1].revents)
			hear_leader(children);
		for (size_t i = 0; i < children->labelled_count; i++)
			if (fds[2 + i].revents)
				copy_lines(&children->labelled[i], false);
	} while (!fds[0].revents || read(fds[0].fd, &info, sizeof(info)) != sizeof(info));
	return info;
}

int children_wait(struct children *children)
{
	struct pollfd *fds = allocate_array(struct pollfd, 2 + children->labelled_count);
	bool has_failure = false, is_ending = false;
	sigset_t signals;
	int code = 0;

	fill_signals(&signals);
	fds[0] = (struct pollfd){ signalfd(-1, &signals, SFD_CLOEXEC), POLLIN };
	if (fds[0].fd < 0)
		die("cannot wait for signals: %m");
	for (size_t running = children->count; running;) {
		struct signalfd_siginfo info = await_signal(children, fds);
		bool is_due = info.ssi_signo == SIGALRM;

		/* A terminal sends its signals to the children in our group too. */
		if (info.ssi_signo == SIGCHLD)
			running -= reap(children, &has_failure);
		else if (!is_due && (children->have_groups || info.ssi_code != SI_KERNEL))
			signal_all(children, (int)info.ssi_signo);
		if (is_due || (has_failure && children->end_together && !is_ending)) {
			signal_all(children, is_ending ? SIGKILL : SIGTERM);
			is_ending = true;
			alarm(GRACE_S);
		}
	}
	for (size_t i = 0; i < children->labelled_count; i++)
		while (copy_lines(&children->labelled[i], true))
			;
	for (size_t i = 0; i < children->count; i++)
		code = max(code, exit_code(children->child[i].status));
	free(fds);
	return code;
}

static _Noreturn void write_copies(const int *fds, size_t count)
{
	char block[BUFSIZ];
	size_t taken = 1;
	ssize_t size;

	signal(SIGPIPE, SIG_IGN);
	while (taken && (size = read(STDIN_FILENO, block, sizeof(block))) > 0) {
		taken = 0;
		for (size_t i = 0; i < count; i++)
			taken += write(fds[i], block, size) == size;
	}
	_exit(EXIT_SUCCESS);
}

/* Readers of a file need not wait for each other. */
static bool reopen_input(int *fds, size_t count)
{
	struct stat file;

	if (fstat(STDIN_FILENO, &file) || !S_ISREG(file.st_mode) || access("/proc/self/fd/0", R_OK))
		return false;
	for (size_t i = 0; i < count; i++) {
		fds[i] = open("/proc/self/fd/0", O_RDONLY | O_CLOEXEC);
		if (lseek(fds[i], lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET) < 0)
			die("cannot open stdin again: %m");
	}
	return true;
}

int *copy_input(size_t count)
{
	int *fds = allocate_array(int, 2 * count), *writers = fds + count, ends[2];
	bool is_writer;

	if (count == 1 || reopen_input(fds, count))
		return fds;
	for (size_t i = 0; i < count; i++) {
		make_pipe(ends);
		fds[i] = ends[0];
		writers[i] = ends[1];
	}
	is_writer = !start_child();
	for (size_t i = 0; i < count; i++)
		close(is_writer ? fds[i] : writers[i]);
	if (is_writer)
		write_copies(writers, count);
	return fds;
}
