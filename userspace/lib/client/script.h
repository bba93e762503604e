/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads a job's script at its submission, with the options that it holds. */
#ifndef LOADSHARE_LIB_CLIENT_SCRIPT_H
#define LOADSHARE_LIB_CLIENT_SCRIPT_H

#include "lib/client/job.h"

/* What the job's messages, its summary and the copy on its node call the script. */
const char *job_script_name(const struct loadshare_job *job);

/*
 * Puts the file's text in the job, and sets the options of its #LS lines that the caller has not
 * set. A script that was given as text is only checked.
 */
int job_load_script(struct loadshare_job *job);

/* Returns a warning if the job's script file has options that are not read, or else NULL. */
const char *job_script_warning(const struct loadshare_job *job);
/* The same for a file that is to be executed as the job's program. */
const char *program_script_warning(const char *path);

#endif
