// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/control/selection.h"

#include <errno.h>
#include <stdlib.h>

#include "base/units.h"
#include "base/words.h"

static int parse_states(const char *list, u32 *states, struct error *error)
{
	static const char *const names[] = { JOB_STATE_NAMES, NULL };
	char word[PATH_MAX] = "";
	u32 state;

	next_word(&list, word);
	do {
		if (parse_choice(word, names, &state, error))
			return error_prefix(error, -EINVAL, "--state %.40s: ", word);
		*states |= BIT(state);
	} while (next_word(&list, word));
	return 0;
}

int selection_init(struct selection *selection, struct loadshare *handle,
		   const struct loadshare_selection *given)
{
	int err = 0;

	*selection = (struct selection){ .user = (char *)(given->user ?: ""),
					 .name = (char *)(given->name ?: "") };
	while (given->ids && given->ids[selection->count])
		selection->count++;
	selection->ids = calloc(selection->count + 1, sizeof(*selection->ids));
	if (!selection->ids)
		return out_of_memory(handle);
	for (size_t i = 0; !err && given->ids && given->ids[i]; i++)
		err = parse_job_id(handle, given->ids[i], &selection->ids[i]);
	/* An empty variable in a script must not select every job. */
	if (!err && given->name && (!*given->name || strlen(given->name) >= JOB_NAME_SIZE))
		err = error_set(&handle->error, EINVAL, "--name has from 1 to %d bytes",
				JOB_NAME_SIZE - 1);
	return err ?:
		       given->states ?
		       parse_states(given->states, &selection->states, &handle->error) :
		       0;
}

void selection_exit(struct selection *selection)
{
	free(selection->ids);
}

bool selection_matches(const struct selection *selection, const Wire__Record *record)
{
	char name[JOB_NAME_SIZE];

	return (!selection->states ||
		((u32)record->state <= JOB_LOST && selection->states & BIT(record->state))) &&
	       (!*selection->name || !strcmp(selection->name, record_name(record, name)));
}

bool selection_names(const struct selection *selection, const Wire__Record *record)
{
	u64 array = spec_is_task(record->spec) ? task_array(record->job) : 0;

	for (size_t i = 0; i < selection->count; i++)
		if (selection->ids[i] == record->job || selection->ids[i] == array)
			return true;
	return false;
}
