/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Records what a child of the calling process would inherit, for a job on another machine. */
#ifndef LOADSHARE_LIB_CLIENT_CALLER_H
#define LOADSHARE_LIB_CLIENT_CALLER_H

#include "lib/client/directory.h"

/*
 * @command has its arguments, descriptors and own variables, and has options only if the job is
 * detached. The caller frees the result.
 */
ProtobufCBinaryData caller_pack_command(Wire__Command command, struct caller_directory *directory);

#endif
