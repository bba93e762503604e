// SPDX-License-Identifier: GPL-2.0-or-later
/* Any bytes as a script, as one of its #LS lines, and as the value of each option there. */
#include <fcntl.h>
#include <unistd.h>

#include "base/program.h"
#include "job/script.h"
#include "lib/client/job_options.h"
#include "lib/client/script.h"

#define PATH "job.sh"

/* Any text without a newline must come back as one word, once it is quoted. */
static void check_round_trip(const char *bytes, size_t size)
{
	char *text = must(strndup(bytes, min(size, SUMMARY_SIZE / 8UL)));
	char quoted[SUMMARY_SIZE], word[PATH_MAX];
	struct script_header header = { .rest = quoted };
	struct error why;

	text[strcspn(text, "\n")] = '\0';
	summarize_command((char *[]){ text, NULL }, quoted);
	if (script_next_word(&header, word, &why) != 1 || strcmp(word, text) != 0 ||
	    script_next_word(&header, word, &why))
		abort();
	free(text);
}

static void load(void)
{
	struct loadshare handle = {};
	struct loadshare_job *job = must(loadshare_job_new(&handle));

	if (loadshare_job_set(job, "script", PATH))
		abort();
	if (job_load_script(job) && !strstr(handle.error.text, PATH ": "))
		abort();
	loadshare_job_free(job);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	const struct job_option *option = job_options;

	if (!size)
		return close(fd);
	for (int skipped = 0; option->name && skipped < bytes[0] / 4; skipped++)
		option++;
	if (bytes[0] % 4)
		dprintf(fd, "#!/bin/sh\n#LS ");
	if (bytes[0] % 4 && option->name)
		dprintf(fd, "--%s%c", option->name, bytes[0] % 2 ? ' ' : '=');
	if (write(fd, bytes + 1, size - 1) < 0 || close(fd))
		abort();
	load();
	check_round_trip((const char *)bytes + 1, size - 1);
	return 0;
}
