// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/submit/dependencies.h"

#include "base/words.h"

/* Those before the newest so many are waited for by these. */
#define NAMESAKES_MAX 200

static void wait_for_namesakes(struct loadshare_job *job, const char *name)
{
	char *json;
	json_t *others = check_json(
		loadshare_select_jobs(cluster(),
				      LOADSHARE_SELECTION(.user = own_user(), .name = name), &json),
		&json);
	json_t *other;
	size_t i;

	json_array_foreach(others, i, other)
		if (flag_at(other, "detached") && i + NAMESAKES_MAX >= json_array_size(others))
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
