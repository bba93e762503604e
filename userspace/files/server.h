/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts OpenSSH's sftp-server in a root directory that has nothing but the brought directories. */
#ifndef LOADSHARE_FILES_SERVER_H
#define LOADSHARE_FILES_SERVER_H

#include "base/error.h"
#include "wire/wire.h"

/* Each directory is named by its index, as /0. Returns the server's socket, or -errno. */
int file_server_start(const Wire__Bring *bring, struct error *error);

#endif
