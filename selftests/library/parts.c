// SPDX-License-Identifier: GPL-2.0-or-later
/* The job options "nodes" and "part-of". */
#include "fixture.h"

static char *const sleeper[] = { "sleep", "600", NULL };
static const int no_streams[] = { LOADSHARE_NULL, LOADSHARE_NULL, LOADSHARE_NULL };

static struct loadshare_job *job_with(struct loadshare *handle, const char *option,
				      const char *value, const char *nodes)
{
	struct loadshare_job *job = loadshare_job_new(handle);

	if (loadshare_job_set(job, option, value) || loadshare_job_set(job, "on", nodes))
		abort();
	return job;
}

static bool has_started(struct loadshare *handle, const char *id)
{
	char *json = NULL;
	bool has = !loadshare_jobs(handle, id, NULL, true, &json) && strstr(json, "\"n1:1,n2:1\"");

	free(json);
	return has;
}

TEST(a_part_is_taken_once_and_ends_with_its_job)
{
	struct loadshare *handle = handle_at(1);
	struct loadshare_job *whole = job_with(handle, "nodes", "2", "n1,n2"), *first, *second;
	const char *id;
	int status;

	loadshare_set_timeout(handle, TIMEOUT_MS);
	ASSERT_EQ(0, loadshare_job_submit(whole, sleeper));
	id = loadshare_job_fact(whole, LOADSHARE_FACT_ID);
	while (!has_started(handle, id))
		poll(NULL, 0, 10);
	first = job_with(handle, "part-of", id, "n2");
	second = job_with(handle, "part-of", id, "n2");
	ASSERT_EQ(0, loadshare_job_start(first, sleeper, no_streams));
	EXPECT_NE(0, loadshare_job_start(second, sleeper, no_streams));
	EXPECT_NE(NULL, strstr(loadshare_error(handle), "nothing is set aside there"));

	ASSERT_EQ(0, loadshare_kill(handle, id, NULL, NULL));
	loadshare_job_wait(first, NULL, &status);
	EXPECT_NE(NULL, strstr(loadshare_error(handle), "the job that it was part of has ended") ?:
				strstr(loadshare_job_fact(first, LOADSHARE_FACT_ENDING),
				       "it was part of has ended"));
	loadshare_job_free(second);
	loadshare_job_free(first);
	loadshare_job_free(whole);
	loadshare_free(handle);
}

TEST_HARNESS_MAIN
