// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * ls-tunnel carries packets between its owner's socket and a TLS connection, each after its length.
 * It exits when either fails. wire/direct.h says what it is for.
 *
 * It is a program of its own so that it is never root, and so that the owner need not load OpenSSL,
 * which takes as long as a short job.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tunnel/session.h"

#define NOBODY 65534
/* Well below the 360 GiB that RFC 8446 allows one key of AES-GCM. */
#define KEY_LIFE_BYTES (64ULL << 30)

struct frame {
	u32 length;
	u8 packet[TUNNEL_PACKET_MAX];
};

struct tunnel {
	SSL *tls;
	/* The bytes of .out that are to be written, and those of .in that have been read. */
	size_t out_size, in_size;
	u64 written;
	/* What the two sockets are to be polled for. */
	short owner_events, network_events;
	struct frame out, in;
};

static void wait_for_network(struct tunnel *tunnel, int result)
{
	int error = SSL_get_error(tunnel->tls, result);

	if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
		exit(EXIT_FAILURE);
	tunnel->network_events |= error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
}

static void flush(struct tunnel *tunnel)
{
	BIO *buffer = SSL_get_wbio(tunnel->tls);

	if (!BIO_wpending(buffer) || BIO_flush(buffer) > 0)
		return;
	if (!BIO_should_retry(buffer))
		exit(EXIT_FAILURE);
	tunnel->network_events |= POLLOUT;
}

static bool take_packet(struct tunnel *tunnel)
{
	ssize_t size = recv(TUNNEL_OWNER_FD, tunnel->out.packet, sizeof(tunnel->out.packet),
			    MSG_DONTWAIT);

	if (size < 0 && errno == EAGAIN) {
		tunnel->owner_events |= POLLIN;
		return false;
	}
	if (size <= 0)
		exit(EXIT_SUCCESS);
	tunnel->out.length = htonl(size);
	tunnel->out_size = offsetof(struct frame, packet) + size;
	if (tunnel->written >= KEY_LIFE_BYTES &&
	    SSL_key_update(tunnel->tls, SSL_KEY_UPDATE_NOT_REQUESTED))
		tunnel->written = 0;
	return true;
}

/* Each of these two passes on one packet, or notes what it waits for and returns false. */
static bool pass_outward(struct tunnel *tunnel)
{
	int result;

	if (!tunnel->out_size && !take_packet(tunnel))
		return false;
	result = SSL_write(tunnel->tls, &tunnel->out, (int)tunnel->out_size);
	if (result <= 0) {
		wait_for_network(tunnel, result);
		return false;
	}
	tunnel->written += tunnel->out_size;
	tunnel->out_size = 0;
	return true;
}

static size_t bytes_missing(const struct tunnel *tunnel)
{
	size_t header = offsetof(struct frame, packet), length = ntohl(tunnel->in.length);

	if (tunnel->in_size < header)
		return header - tunnel->in_size;
	if (!length || length > sizeof(tunnel->in.packet))
		exit(EXIT_FAILURE);
	return header + length - tunnel->in_size;
}

static bool pass_inward(struct tunnel *tunnel)
{
	size_t missing;

	while ((missing = bytes_missing(tunnel))) {
		int result = SSL_read(tunnel->tls, (u8 *)&tunnel->in + tunnel->in_size,
				      (int)missing);

		if (result <= 0) {
			wait_for_network(tunnel, result);
			return false;
		}
		tunnel->in_size += result;
	}
	if (send(TUNNEL_OWNER_FD, tunnel->in.packet, ntohl(tunnel->in.length), MSG_DONTWAIT) < 0) {
		if (errno != EAGAIN)
			exit(EXIT_SUCCESS);
		tunnel->owner_events |= POLLOUT;
		return false;
	}
	tunnel->in_size = 0;
	return true;
}

static _Noreturn void run(struct tunnel *tunnel)
{
	for (;;) {
		struct pollfd fds[] = { { TUNNEL_OWNER_FD }, { SSL_get_rfd(tunnel->tls) } };
		bool has_sent, has_received;

		tunnel->owner_events = tunnel->network_events = 0;
		has_sent = pass_outward(tunnel);
		if (!has_sent)
			flush(tunnel);
		has_received = pass_inward(tunnel);
		if (has_sent || has_received)
			continue;
		fds[0].events = tunnel->owner_events;
		fds[1].events = tunnel->network_events;
		poll(fds, ARRAY_SIZE(fds), -1);
		if ((fds[0].revents | fds[1].revents) & (POLLHUP | POLLERR))
			exit(EXIT_SUCCESS);
	}
}

static int give_up_privileges(void)
{
	if ((!getuid() || !geteuid()) && (setgroups(0, NULL) || setresgid(NOBODY, NOBODY, NOBODY) ||
					  setresuid(NOBODY, NOBODY, NOBODY)))
		return -1;
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ?: prctl(PR_SET_DUMPABLE, 0);
}

int main(void)
{
	static struct tunnel tunnel;
	static u8 key[TUNNEL_KEY_SIZE];
	sigset_t blocked;

	prctl(PR_SET_NAME, "ls-tunnel");
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (give_up_privileges() || recv(TUNNEL_OWNER_FD, key, sizeof(key), 0) != sizeof(key))
		return EXIT_FAILURE;
	tunnel.tls = tls_establish(TUNNEL_NETWORK_FD, key);
	if (!tunnel.tls)
		return EXIT_FAILURE;
	run(&tunnel);
}
