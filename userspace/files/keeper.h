/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The keeper holds a FUSE mount in namespaces of its own, and gives each job's supervisor copies of
 * it. A mount serves one job at a time, and then waits a few seconds for another with the same
 * directories. It forgets all that it has cached before each, so each sees the files as they are.
 */
#ifndef LOADSHARE_FILES_KEEPER_H
#define LOADSHARE_FILES_KEEPER_H

#include "wire/wire.h"

/*
 * @relay is first sent the FUSE device, and then each job's id as text. It sends only why the mount
 * is over. @supervisor is the first job's.
 */
_Noreturn void keeper_run(const Wire__FilesSetup *setup, int relay, int supervisor);

#endif
