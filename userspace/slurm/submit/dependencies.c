// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/submit/dependencies.h"

#include "base/words.h"

static void wait_for_namesakes(struct loadshare_job *job, const char *name)
{
	char *json;
	json_t *others = check_json(
		loadshare_select_jobs(cluster(),
				      LOADSHARE_SELECTION(.user = own_user(), .name = name), &json),
		&json);
	json_t *covered = json_object(), *other, *dependency;
	size_t i, j;

	/* In a chain of such jobs only the last one is needed, since it waits for the rest. */
	json_array_foreach(others, i, other)
		json_array_foreach(json_object_get(other, "dependencies"), j, dependency)
			set_count(covered, text_at(dependency, "id"), 1);
	json_array_foreach(others, i, other)
		if (flag_at(other, "detached") &&
		    (!json_object_get(covered, text_at(other, "id")) ||
		     !strcmp(text_at(other, "state"), "running")))
			check(loadshare_job_set(job, "after-any", text_at(other, "id")));
}

void dependencies_set(struct loadshare_job *job, const char *list, const char *name)
{
	static const struct {
		const char *slurm, *ours;
	} kinds[] = { { "afterok", "after" },
		      { "afterany", "after-any" },
		      { "afternotok", "after-fail" } };
	char word[PATH_MAX];

	if (strchr(list, '?'))
		die("--dependency with '?' is not supported by loadshare");
	while (next_word(&list, word)) {
		char *ids = word;
		const char *kind = job_number(word) ? "afterany" : strsep(&ids, ":"), *ours = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			ours = strcmp(kind, kinds[i].slurm) ? ours : kinds[i].ours;
		if (!strcmp(kind, "singleton"))
			wait_for_namesakes(job, name);
		else if (!ours)
			die("--dependency=%s is not supported by loadshare; use afterok, afternotok, afterany or singleton",
			    kind);
		else if (!ids)
			die("--dependency=%s names no job", kind);
		while (ours && ids) {
			const char *id = strsep(&ids, ":");

			if (!job_number(id))
				die("--dependency: '%s' is not a job's id", id);
			check(loadshare_job_set(job, ours, library_id(job_number(id))));
		}
	}
}
