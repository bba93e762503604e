// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/common/job_text.h"

#include "base/units.h"
#include "job/record.h"

bool has_own_name(const json_t *job)
{
	Wire__Record unnamed = WIRE(record, .summary = (char *)text_at(job, "command"));
	char name[JOB_NAME_SIZE];

	return strcmp(text_at(job, "name"), record_name(&unnamed, name)) != 0;
}

char *describe_resources(const json_t *job, char text[TEXT_SIZE])
{
	double cpus = number_at(job, "cpus"), gpus = number_at(job, "gpus");
	char list[TEXT_SIZE] = "", size[UNITS_TEXT_SIZE];

	if (cpus > 0)
		append_into(list, ", %.0f CPU%s", cpus, cpus > 1 ? "s" : "");
	if (gpus > 0)
		append_into(list, ", %.0f GPU%s", gpus, gpus > 1 ? "s" : "");
	if (number_at(job, "memory") > 0)
		append_into(list, ", %s", show_size((u64)number_at(job, "memory"), size));
	snprintf(text, TEXT_SIZE, "%s", *list ? list + 2 : "");
	return text;
}

char *describe_tasks(const json_t *job, char text[TEXT_SIZE])
{
	static const char *const states[] = { JOB_STATE_NAMES };
	const json_t *tasks = json_object_get(job, "tasks");
	char list[TEXT_SIZE] = "";

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		if (number_at(tasks, states[i]) > 0)
			append_into(list, "%s %.0f %s",
				    *list ? "," : "tasks:", number_at(tasks, states[i]), states[i]);
	snprintf(text, TEXT_SIZE, "%s", list);
	return text;
}
