// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/parent.h"

#include <stdlib.h>

#include "job/id.h"

bool parent_from_environment(Wire__Parent *parent)
{
	wire__parent__init(parent);
	parent->job = job_id_parse(secure_getenv("LOADSHARE_JOB") ?: "");
	parent->node = secure_getenv("LOADSHARE_NODE");
	parent->depth = strtoul(secure_getenv(DEPTH_VARIABLE) ?: "", NULL, 10);
	return parent->job && parent->node && strlen(parent->node) < NODE_NAME_SIZE;
}
