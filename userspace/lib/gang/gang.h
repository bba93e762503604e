/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the rest of the library needs of gangs. */
#ifndef LOADSHARE_LIB_GANG_GANG_H
#define LOADSHARE_LIB_GANG_GANG_H

#include "lib/loadshare.h"

/* Refuses a job with --ranks that the nodes would refuse however long it waited. */
int gang_check_job(struct loadshare_job *job);

#endif
