/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts OpenSSH's sftp-server in a root directory that has nothing but the brought directories. */
#ifndef LOADSHARE_FILES_SERVER_H
#define LOADSHARE_FILES_SERVER_H

#include "files/relay.h"

/* Each directory is named by its index, as /0. */
void file_server_start(struct relay *relay);

#endif
