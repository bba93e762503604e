// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A process's lock and waits, and who runs its event loop. The I/O thread does, so that messages
 * move while the program is busy. But a caller that would only wait for that thread polls the
 * links itself, which saves a sixth of a round trip.
 */
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/messaging/process.h"

/* The thread runs the timers this soon after any work, and otherwise at each tick. */
#define BUSY_MS 10

static struct timespec timespec_of(u64 ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NSEC_PER_SEC),
				  .tv_nsec = (long)(ns % NSEC_PER_SEC) };
}

void io_thread_add_link(struct loadshare_process *process, struct link *link)
{
	process->io.links[process->io.link_count++] = (struct polled_link){ .link = link };
}

void io_thread_remove_link(struct loadshare_process *process, const struct link *link)
{
	struct io_thread *io = &process->io;

	for (size_t i = 0; i < io->link_count; i++) {
		if (io->links[i].link != link)
			continue;
		epoll_ctl(io->links_fd, EPOLL_CTL_DEL, link_pollfd(link).fd, NULL);
		io->links[i] = io->links[--io->link_count];
	}
}

static int set_interest(int epoll_fd, int operation, int fd, u32 events)
{
	return epoll_ctl(epoll_fd, operation, fd, &(struct epoll_event){ .events = events });
}

static void watch_link(struct io_thread *io, struct polled_link *polled)
{
	struct pollfd wanted = link_pollfd(polled->link);

	if (wanted.events != polled->events &&
	    !set_interest(io->links_fd, polled->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, wanted.fd,
			  wanted.events))
		polled->events = wanted.events;
}

void process_lock(struct loadshare_process *process)
{
	pthread_mutex_lock(&process->lock);
}

/*
 * Runs before the lock is dropped. Updates the epoll set of the links, and interrupts a
 * caller that is polling if it has to look again. Returns whether to wake the other callers.
 */
static bool prepare_unlock(struct loadshare_process *process)
{
	struct io_thread *io = &process->io;
	bool needs_wakeup = process->needs_wakeup;

	if (io->has_reader && needs_wakeup)
		eventfd_write(io->reader_fd, 1);
	for (size_t i = 0; i < io->link_count; i++)
		watch_link(io, &io->links[i]);
	process->needs_wakeup = false;
	return needs_wakeup;
}

/* The broadcast follows the unlock, or the woken threads would only block on the lock. */
int process_unlock(struct loadshare_process *process, int err)
{
	bool needs_wakeup = prepare_unlock(process);

	pthread_mutex_unlock(&process->lock);
	if (needs_wakeup)
		pthread_cond_broadcast(&process->changed);
	return err;
}

static void set_reader(struct io_thread *io, bool has_reader)
{
	io->has_reader = has_reader;
	set_interest(io->epoll_fd, EPOLL_CTL_MOD, io->links_fd, has_reader ? 0 : EPOLLIN);
}

/* Polls the links in place of the thread. False if another caller polls them. */
static bool poll_links(struct loadshare_process *process, u64 deadline_ns)
{
	struct io_thread *io = &process->io;
	struct pollfd fds[] = { { io->links_fd, POLLIN }, { io->reader_fd, POLLIN } };
	struct timespec left = timespec_of(deadline_ns - min(deadline_ns, clock_ns()));
	eventfd_t count;

	if (io->has_reader)
		return false;
	set_reader(io, true);
	process_unlock(process, 0);
	ppoll(fds, ARRAY_SIZE(fds), deadline_ns == NO_DEADLINE ? NULL : &left, NULL);
	process_lock(process);
	if (fds[1].revents)
		eventfd_read(io->reader_fd, &count);
	if (fds[0].revents)
		event_base_loop(process->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
	set_reader(io, false);
	if (!fds[0].revents)
		return true;
	if (io->is_idle)
		eventfd_write(io->wake_fd, 1);
	io->is_idle = false;
	io->has_worked = true;
	return true;
}

int process_sleep(struct loadshare_process *process, struct deadline deadline, const char *what)
{
	struct timespec until = timespec_of(deadline.ns);

	if (clock_ns() >= deadline.ns)
		return deadline.is_now ? fail(EAGAIN, "it would have to wait for %s", what) :
					 fail(ETIMEDOUT, "timed out waiting for %s", what);
	if (process->needs_wakeup && prepare_unlock(process))
		pthread_cond_broadcast(&process->changed);
	if (poll_links(process, deadline.ns))
		return 0;
	prepare_unlock(process);
	if (deadline.ns == NO_DEADLINE)
		pthread_cond_wait(&process->changed, &process->lock);
	else
		pthread_cond_clockwait(&process->changed, &process->lock, CLOCK_MONOTONIC, &until);
	return 0;
}

int process_wait(struct loadshare_process *process, struct deadline deadline, const char *what)
{
	if (process->failure)
		return fail(-process->failure, "%s", process->why.text);
	return process_sleep(process, deadline, what);
}

int process_pause(struct loadshare_process *process, u64 pause_ns, struct deadline deadline,
		  const char *what)
{
	struct deadline pause = { .ns = min(clock_ns() + pause_ns, deadline.ns),
				  .is_now = deadline.is_now };
	int err;

	while (!(err = process_wait(process, pause, what)))
		;
	return err == -ETIMEDOUT && pause.ns < deadline.ns ? 0 : err;
}

static void *io_thread_run(void *context)
{
	struct loadshare_process *process = context;
	struct io_thread *io = &process->io;

	process_lock(process);
	while (!io->is_stopping) {
		int timeout_ms = io->has_worked ? BUSY_MS : TICK_MS, ready;
		struct epoll_event event;
		eventfd_t count;

		io->is_idle = !io->has_worked;
		io->has_worked = false;
		process_unlock(process, 0);
		ready = epoll_wait(io->epoll_fd, &event, 1, timeout_ms);
		if (ready > 0 && event.data.fd)
			eventfd_read(io->wake_fd, &count);
		process_lock(process);
		io->has_worked |= ready > 0;
		event_base_loop(process->loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
	}
	process_unlock(process, 0);
	return NULL;
}

int io_thread_start(struct loadshare_process *process)
{
	struct io_thread *io = &process->io;
	int err;

	io->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	io->links_fd = epoll_create1(EPOLL_CLOEXEC);
	io->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	io->reader_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (io->epoll_fd < 0 || io->links_fd < 0 || io->wake_fd < 0 || io->reader_fd < 0 ||
	    set_interest(io->epoll_fd, EPOLL_CTL_ADD, io->links_fd, EPOLLIN) ||
	    epoll_ctl(io->epoll_fd, EPOLL_CTL_ADD, io->wake_fd,
		      &(struct epoll_event){ .events = EPOLLIN, .data.fd = true }))
		return fail(errno, "cannot make a descriptor: %m");
	err = thread_start(&io->thread, io_thread_run, process);
	io->has_thread = !err;
	return err;
}

void io_thread_stop(struct loadshare_process *process)
{
	struct io_thread *io = &process->io;
	int fds[] = { io->epoll_fd, io->links_fd, io->wake_fd, io->reader_fd };

	if (io->has_thread) {
		process_lock(process);
		io->is_stopping = true;
		eventfd_write(io->wake_fd, 1);
		process_unlock(process, 0);
		pthread_join(io->thread, NULL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		if (fds[i] >= 0)
			close(fds[i]);
	io->link_count = 0;
}
