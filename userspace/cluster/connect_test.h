/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A test connection, to learn why an address does not answer. It carries no message. */
#ifndef LOADSHARE_CLUSTER_CONNECT_TEST_H
#define LOADSHARE_CLUSTER_CONNECT_TEST_H

#include "cluster/transport.h"

/* Enough for a handshake on any network that a cluster could use. */
#define CONNECT_TEST_NS (1500 * NSEC_PER_MSEC)

/* In order of how far the attempt got. */
enum reach {
	REACH_NO_SUCH_NAME,
	REACH_SILENT,
	REACH_REFUSED,
	REACH_CONNECTED,
	REACH_KEY_REFUSED,
	REACH_KEY_TAKEN,
};

struct connect_test {
	/* NULL unless the test is under way. */
	void *socket, *monitor;
};

/* It uses the keys of @dialer. */
void connect_test_start(struct connect_test *test, struct transport *transport,
			const struct dialer *dialer, const char *address);
/* Harmless on a test that is not under way. */
enum reach connect_test_finish(struct connect_test *test);

#endif
