// SPDX-License-Identifier: LGPL-2.1-or-later
#include "tunnel/session.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* AES-GCM, which nearly every CPU has instructions for. */
#define CIPHER "TLS_AES_128_GCM_SHA256"
#define IDENTITY "loadshare"
/* A record is at most 16 KiB. One write carries several. */
#define BUFFER_SIZE (256 << 10)
#define HANDSHAKE_NS (3 * NSEC_PER_SEC)
/* A stranger who connects first uses up one handshake's time, and not the port. */
#define LISTEN_NS (10 * NSEC_PER_SEC)

static unsigned int give_key(SSL *tls, const char *identity, u8 *key, unsigned int size)
{
	if (size < TUNNEL_KEY_SIZE)
		return 0;
	memcpy(key, SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls)), TUNNEL_KEY_SIZE);
	return TUNNEL_KEY_SIZE;
}

static unsigned int give_identity_and_key(SSL *tls, const char *hint, char *identity,
					  unsigned int identity_size, u8 *key, unsigned int size)
{
	snprintf(identity, identity_size, IDENTITY);
	return give_key(tls, identity, key, size);
}

static SSL_CTX *make_context(const u8 *key, bool listens)
{
	SSL_CTX *context = OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, NULL) ?
				   SSL_CTX_new(TLS_method()) :
				   NULL;

	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
	    !SSL_CTX_set_ciphersuites(context, CIPHER) || !SSL_CTX_set_num_tickets(context, 0) ||
	    !SSL_CTX_set_app_data(context, (void *)key))
		return NULL;
	/* The listener has no certificate and the dialer trusts none, so only the key will do. */
	SSL_CTX_set_verify(context, listens ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, NULL);
	/* With the default buffer. OpenSSL moves all the rest of a larger one for each record. */
	SSL_CTX_set_read_ahead(context, 1);
	if (listens)
		SSL_CTX_set_psk_server_callback(context, give_key);
	else
		SSL_CTX_set_psk_client_callback(context, give_identity_and_key);
	return context;
}

/* False at the deadline, or once the owner has gone. */
static bool await(int fd, short events, u64 deadline_ns)
{
	struct pollfd fds[] = { { fd, events }, { TUNNEL_OWNER_FD } };
	u64 now_ns = clock_ns();

	return now_ns < deadline_ns &&
	       poll(fds, ARRAY_SIZE(fds), (int)((deadline_ns - now_ns) / NSEC_PER_MSEC)) > 0 &&
	       !fds[1].revents;
}

/* Takes over @fd. */
static SSL *shake_hands(SSL_CTX *context, int fd, int (*step)(SSL *tls))
{
	BIO *socket = BIO_new_socket(fd, BIO_CLOSE), *buffer = BIO_new(BIO_f_buffer());
	u64 deadline_ns = clock_ns() + HANDSHAKE_NS;
	SSL *tls = SSL_new(context);
	int result;

	if (!socket || !buffer || !tls || !BIO_set_write_buffer_size(buffer, BUFFER_SIZE))
		exit(EXIT_FAILURE);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	BIO_up_ref(socket);
	SSL_set_bio(tls, socket, BIO_push(buffer, socket));
	do {
		ERR_clear_error();
		result = SSL_get_error(tls, step(tls));
	} while ((result == SSL_ERROR_WANT_READ || result == SSL_ERROR_WANT_WRITE) &&
		 await(fd, result == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline_ns));
	if (result == SSL_ERROR_NONE && SSL_session_reused(tls))
		return tls;
	SSL_free(tls);
	return NULL;
}

SSL *tls_establish(int fd, const u8 key[TUNNEL_KEY_SIZE])
{
	u64 deadline_ns = clock_ns() + LISTEN_NS;
	int listens = 0, accepted;
	SSL_CTX *context;
	SSL *tls = NULL;

	getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(listens) });
	context = make_context(key, listens);
	if (!context)
		return NULL;
	/* OpenSSL fails a handshake whose write through our buffer would block. */
	if (!listens && !await(fd, POLLOUT, clock_ns() + HANDSHAKE_NS))
		return NULL;
	if (!listens)
		return shake_hands(context, fd, SSL_connect);
	while (!tls && await(fd, POLLIN, deadline_ns)) {
		accepted = accept4(fd, NULL, NULL, SOCK_NONBLOCK);
		tls = accepted < 0 ? NULL : shake_hands(context, accepted, SSL_accept);
	}
	close(fd);
	return tls;
}
