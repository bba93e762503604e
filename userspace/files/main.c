// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * ls-files, which relay.h describes. It is a program of its own because a process that maps its ids
 * in a user namespace has to be dumpable, and a supervisor's memory is a copy of the launcher's.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "base/program.h"
#include "files/client.h"
#include "files/protocol.h"
#include "files/server.h"

static const Wire__FilesSetup *receive_setup(void)
{
	static u8 packet[LINK_PACKET_MAX];
	ssize_t size = recv(FILES_FD, packet, sizeof(packet), 0);
	const Wire__Local *message = size > 0 ?
					     wire_unpack(&wire__local__descriptor, size, packet) :
					     NULL;
	const Wire__FilesSetup *setup = message ? message->files_setup : NULL;

	return setup && setup->header && setup->bring && bring_is_valid(setup->bring) ? setup :
											NULL;
}

static void start_server(struct relay *relay)
{
	struct error error;
	int fd = file_server_start(relay->setup->bring, &error);

	relay_init(relay, FILES_FD);
	if (fd < 0)
		relay_close(relay, error.text);
	relay_carry(relay, fd);
}

int main(void)
{
	struct relay relay = { .setup = receive_setup(), .keeper = -1 };
	sigset_t none;

	if (!relay.setup)
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, "ls-files");
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_IGN);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	keep_freed_memory();
	relay.loop = must(loop_new(LOOP_ANY_FILES));
	if (relay.setup->header->from_server)
		start_server(&relay);
	else
		file_client_start(&relay, FILES_FD);
	event_base_dispatch(relay.loop);
	relay_close(&relay, "its loop failed");
}
