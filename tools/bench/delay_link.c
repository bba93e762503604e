// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * delay_link MICROSECONDS NAME NAME: makes two TUN devices, and passes each packet from one to the
 * other after that delay. It does what netem does, which not every kernel has.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/base.h"

#define QUEUE_SIZE 1024

static struct packet {
	u64 due_ns;
	int to;
	ssize_t size;
	u8 bytes[1 << 16];
} queue[QUEUE_SIZE];

static int open_device(const char *name)
{
	struct ifreq request = { .ifr_flags = IFF_TUN | IFF_NO_PI };
	int fd = open("/dev/net/tun", O_RDWR);

	copy_text(request.ifr_name, name);
	if (fd < 0 || ioctl(fd, TUNSETIFF, &request))
		err(1, "cannot make %s", name);
	return fd;
}

int main(int argc, char **argv)
{
	u64 delay_ns, head = 0, tail = 0;
	struct pollfd ends[2];

	if (argc != 4)
		errx(2, "usage: delay_link MICROSECONDS NAME NAME");
	delay_ns = strtoull(argv[1], NULL, 10) * NSEC_PER_USEC;
	for (int i = 0; i < 2; i++)
		ends[i] = (struct pollfd){ open_device(argv[2 + i]), POLLIN };
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;) {
		struct packet *next = &queue[head % QUEUE_SIZE];
		struct timespec wait = { .tv_nsec = (long)(next->due_ns -
							   min(next->due_ns, clock_ns())) };

		if (head < tail && !wait.tv_nsec) {
			if (write(next->to, next->bytes, next->size) < 0)
				warn("a packet was dropped");
			head++;
			continue;
		}
		ppoll(ends, 2, head < tail ? &wait : NULL, NULL);
		for (int i = 0; i < 2 && tail - head < QUEUE_SIZE; i++) {
			next = &queue[tail % QUEUE_SIZE];
			next->size = ends[i].revents ?
					     read(ends[i].fd, next->bytes, sizeof(next->bytes)) :
					     0;
			if (next->size <= 0)
				continue;
			next->due_ns = clock_ns() + delay_ns;
			next->to = ends[!i].fd;
			tail++;
		}
	}
}
