/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The end of ls-files that is on the job's node: starts the keeper and sshfs, and watches both. */
#ifndef LOADSHARE_FILES_CLIENT_H
#define LOADSHARE_FILES_CLIENT_H

#include "files/relay.h"

/* Initializes @relay. @supervisor is the first job's socket, and is taken over. */
void file_client_start(struct relay *relay, int supervisor);

#endif
