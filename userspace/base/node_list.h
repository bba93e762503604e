/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads an element of the JSON array that loadshare_nodes() gives. */
#ifndef LOADSHARE_BASE_NODE_LIST_H
#define LOADSHARE_BASE_NODE_LIST_H

#include "base/json.h"

/* Whatever its health. An agent of 0.1.0 gives no "serves_caller": its nodes serve everyone. */
static inline bool node_takes_callers_jobs(const json_t *node)
{
	return strcmp(text_at(node, "role"), "client") != 0 &&
	       !json_is_false(json_object_get(node, "serves_caller"));
}

#endif
