// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * ls-tunnel carries packets between its owner's socket and a TLS connection, each after its length.
 * It exits when the connection ends, and ends it once the owner has gone and its last packets are
 * sent. wire/direct.h says what it is for.
 *
 * It is a program of its own so that it is never root, and so that the owner need not load OpenSSL,
 * which takes as long as a short job.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tunnel/session.h"

#define NOBODY 65534
/* How long the tunnel may outlive its owner. */
#define LINGER_S 1
/* Well below the 360 GiB that RFC 8446 allows one key of AES-GCM. */
#define KEY_LIFE_BYTES (64ULL << 30)

#define HEADER_SIZE offsetof(struct tunnel_frame, packet)

struct reference {
	u8 tag;
	u64 value;
} __attribute__((packed));

/* The packet that is on its way in one direction. */
struct transit {
	struct tunnel_slots *slots;
	/* Negative if the packet is in .own. */
	int slot;
	/* The size is zero between packets. .done counts what has been read, with the header. */
	u32 size, done;
	struct tunnel_frame own;
};

struct tunnel {
	SSL *tls;
	u64 written;
	/* The owner has gone, and then all its packets have been taken. */
	bool is_orphaned, is_drained;
	/* What the two sockets are to be polled for. */
	short owner_events, network_events;
	struct transit out, in;
};

static struct tunnel_frame *frame_of(struct transit *transit)
{
	return transit->slot < 0 ? &transit->own : &transit->slots->frames[transit->slot];
}

static void wait_for_network(struct tunnel *tunnel, int result)
{
	int error = SSL_get_error(tunnel->tls, result);

	if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE)
		exit(EXIT_FAILURE);
	tunnel->network_events |= error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
}

static void linger(struct tunnel *tunnel)
{
	if (!tunnel->is_orphaned)
		alarm(LINGER_S);
	tunnel->is_orphaned = true;
}

static void flush(struct tunnel *tunnel)
{
	BIO *buffer = SSL_get_wbio(tunnel->tls);

	if (!BIO_wpending(buffer) || BIO_flush(buffer) > 0) {
		/* A close with input unread would reset the connection, and lose what is unsent. */
		if (tunnel->is_drained)
			shutdown(SSL_get_rfd(tunnel->tls), SHUT_WR);
		return;
	}
	if (!BIO_should_retry(buffer))
		exit(EXIT_FAILURE);
	tunnel->network_events |= POLLOUT;
}

static bool take_packet(struct tunnel *tunnel)
{
	struct transit *out = &tunnel->out;
	const struct reference *reference = (const struct reference *)out->own.packet;
	ssize_t size = recv(TUNNEL_OWNER_FD, out->own.packet, TUNNEL_PACKET_MAX, MSG_DONTWAIT);

	/* A reset is reported before the last packets are read. */
	if (size < 0 && errno == ECONNRESET)
		size = recv(TUNNEL_OWNER_FD, out->own.packet, TUNNEL_PACKET_MAX, MSG_DONTWAIT);
	if (size < 0 && errno == EAGAIN) {
		tunnel->owner_events |= POLLIN;
		return false;
	}
	if (size <= 0) {
		linger(tunnel);
		tunnel->is_drained = true;
		return false;
	}
	out->slot = -1;
	out->size = size;
	if (size == sizeof(*reference) && reference->tag == TUNNEL_REFERENCE_TAG &&
	    (out->slot = tunnel_dereference(le64toh(reference->value), &out->size)) < 0)
		exit(EXIT_FAILURE);
	frame_of(out)->length = htonl(out->size);
	if (tunnel->written >= KEY_LIFE_BYTES &&
	    SSL_key_update(tunnel->tls, SSL_KEY_UPDATE_NOT_REQUESTED))
		tunnel->written = 0;
	return true;
}

/* This and pass_inward() pass on one packet, or note what they wait for and return false. */
static bool pass_outward(struct tunnel *tunnel)
{
	struct transit *out = &tunnel->out;
	int result;

	if (!out->size && !take_packet(tunnel))
		return false;
	result = SSL_write(tunnel->tls, frame_of(out), (int)(HEADER_SIZE + out->size));
	if (result <= 0) {
		wait_for_network(tunnel, result);
		return false;
	}
	if (out->slot >= 0)
		out->slots->is_busy[out->slot] = false;
	tunnel->written += out->size;
	out->size = 0;
	return true;
}

static bool read_up_to(struct tunnel *tunnel, struct tunnel_frame *frame, size_t end)
{
	while (tunnel->in.done < end) {
		int result = SSL_read(tunnel->tls, (u8 *)frame + tunnel->in.done,
				      (int)(end - tunnel->in.done));

		if (result <= 0) {
			wait_for_network(tunnel, result);
			return false;
		}
		tunnel->in.done += result;
	}
	return true;
}

static bool pass_inward(struct tunnel *tunnel)
{
	struct transit *in = &tunnel->in;
	struct reference reference = { TUNNEL_REFERENCE_TAG };
	ssize_t sent;

	if (!in->size) {
		if (!read_up_to(tunnel, &in->own, HEADER_SIZE))
			return false;
		in->size = ntohl(in->own.length);
		if (!in->size || in->size > TUNNEL_PACKET_MAX)
			exit(EXIT_FAILURE);
		in->slot = tunnel_take_slot(in->slots, in->size);
	}
	if (!read_up_to(tunnel, frame_of(in), HEADER_SIZE + in->size))
		return false;
	reference.value = htole64(tunnel_reference(in->slot, in->size));
	sent = in->slot < 0 ? send(TUNNEL_OWNER_FD, in->own.packet, in->size, MSG_DONTWAIT) :
			      send(TUNNEL_OWNER_FD, &reference, sizeof(reference), MSG_DONTWAIT);
	if (sent < 0 && errno == EAGAIN) {
		tunnel->owner_events |= POLLOUT;
		return false;
	}
	in->size = in->done = 0;
	return true;
}

static _Noreturn void run(struct tunnel *tunnel)
{
	for (;;) {
		struct pollfd fds[] = { { tunnel->is_orphaned ? -1 : TUNNEL_OWNER_FD },
					{ SSL_get_rfd(tunnel->tls) } };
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
		if (fds[1].revents & (POLLHUP | POLLERR))
			exit(EXIT_SUCCESS);
		if (fds[0].revents & (POLLHUP | POLLERR))
			linger(tunnel);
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
	struct tunnel_memory *memory;
	sigset_t blocked;

	prctl(PR_SET_NAME, "ls-tunnel");
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGPIPE);
	signal(SIGALRM, SIG_DFL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (give_up_privileges() || recv(TUNNEL_OWNER_FD, key, sizeof(key), 0) != sizeof(key))
		return EXIT_FAILURE;
	memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE, MAP_SHARED, TUNNEL_MEMORY_FD,
		      0);
	if (memory == MAP_FAILED)
		return EXIT_FAILURE;
	tunnel.out.slots = &memory->outward;
	tunnel.in.slots = &memory->inward;
	tunnel.tls = tls_establish(TUNNEL_NETWORK_FD, key);
	if (!tunnel.tls)
		return EXIT_FAILURE;
	run(&tunnel);
}
