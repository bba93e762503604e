/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Passes a job's environment and directory from its supervisor to that of a step inside it. */
#ifndef LOADSHARE_SUPERVISOR_STEP_H
#define LOADSHARE_SUPERVISOR_STEP_H

#include "supervisor/command.h"

/* Returns Start.inherited for the steps of @command. The caller frees its data. */
ProtobufCBinaryData step_describe_parent(const struct command *command);

/* Enters the parent's directory, and gives @description its environment with the caller's TERM. */
int step_inherit(Wire__Command *description, ProtobufCBinaryData inherited, struct error *error);

#endif
