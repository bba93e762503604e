/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A caller's struct loadshare_selection, parsed. */
#ifndef LOADSHARE_LIB_CONTROL_SELECTION_H
#define LOADSHARE_LIB_CONTROL_SELECTION_H

#include "lib/client/records.h"

struct selection {
	uint64_t *ids;
	size_t count;
	/* Empty or zero for any. The states have a bit for each Record.State. */
	char *user, *name;
	u32 states;
};

/* Call selection_exit() whatever this returns. */
int selection_init(struct selection *selection, struct loadshare *handle,
		   const struct loadshare_selection *given);
void selection_exit(struct selection *selection);

/* By its name and state. The nodes have selected by the rest. */
bool selection_matches(const struct selection *selection, const Wire__Record *record);
/* Whether one of the ids is the job's own, or its array's. */
bool selection_names(const struct selection *selection, const Wire__Record *record);

#endif
