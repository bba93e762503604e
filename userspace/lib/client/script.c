// SPDX-License-Identifier: LGPL-2.1-or-later
#include "lib/client/script.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "job/script.h"
#include "lib/client/job_options.h"

#define MARKER "#LS"
#define SLURM_MARKER "#SBATCH"
#define SLURM_WARNING "its " SLURM_MARKER " lines are ignored; use sbatch, or " MARKER " lines"
/* How much of a program is searched for options. */
#define PROGRAM_HEADER_SIZE 8192

static bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

const char *job_script_name(const struct loadshare_job *job)
{
	if (!job->script_path)
		return "script";
	return is_stdin(job->script_path) ? "stdin" : job->script_path;
}

/* Reads until the end or until @text is full, and adds a NUL. Returns the length, or -errno. */
static ssize_t read_text(int fd, char *text, size_t size)
{
	size_t length = 0;
	ssize_t got;

	while ((got = TEMP_FAILURE_RETRY(read(fd, text + length, size - 1 - length))) > 0)
		length += got;
	text[length] = '\0';
	return got < 0 ? -errno : (ssize_t)length;
}

static int read_script(struct loadshare_job *job, struct error *error)
{
	/* With the NUL, and one byte to show that the file is too large. */
	size_t size = SCRIPT_SIZE_MAX + 2;
	char **text = &job->detached.script;
	ssize_t length;
	int fd;

	free(*text);
	*text = malloc(size);
	if (!*text)
		return out_of_memory(job->handle);
	fd = is_stdin(job->script_path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					  open(job->script_path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_set(error, errno, "%m");
	length = read_text(fd, *text, size);
	close(fd);
	if (length < 0)
		return error_set(error, (int)-length, "%m");
	return script_check(*text, length, error);
}

static const struct job_option *find_option(const char *word)
{
	if (strncmp(word, "--", 2) != 0 || !strcmp(word, "--script"))
		return NULL;
	for (const struct job_option *row = job_options; row->name; row++)
		if (row->group && !strcmp(row->name, word + 2))
			return row;
	return NULL;
}

/* Takes one option, and sets it unless it is in @overridden. Returns as script_next_word() does. */
static int take_option(struct loadshare_job *job, struct script_header *header, u64 overridden)
{
	struct error *error = &job->handle->error;
	char word[PATH_MAX], *value = word;
	const struct job_option *option;
	int found = script_next_word(header, word, error);

	if (found <= 0)
		return found;
	option = find_option(strsep(&value, "="));
	if (!option)
		return error_set(error, EINVAL, "'%s' is not an option for a script", word);
	if (value && !option->set)
		return error_set(error, EINVAL, "--%s takes no value", option->name);
	if (!value && option->set) {
		found = script_next_word(header, word, error);
		if (found <= 0)
			return found ?:
				       error_set(error, EINVAL, "--%s needs a value", option->name);
		value = word;
	}
	if (overridden & job_option_bit(option))
		return 1;
	return loadshare_job_set(job, option->name, value) ?: 1;
}

static int take_options(struct loadshare_job *job)
{
	struct script_header header = { .next = job->detached.script };
	u64 overridden = job->given_options;
	int err = 0;

	while (!err && script_next_directive(&header, MARKER))
		while ((err = take_option(job, &header, overridden)) > 0)
			;
	return err ? error_prefix(&job->handle->error, err, "line %u: ", header.line) : 0;
}

int job_load_script(struct loadshare_job *job)
{
	struct error *error = &job->handle->error;
	int err;

	if (job->script_path)
		err = read_script(job, error) ?: take_options(job);
	else
		err = script_check(job->detached.script, strlen(job->detached.script), error);
	return err ? error_prefix(error, err, "%s: ", job_script_name(job)) : 0;
}

static bool has_directive(const char *text, const char *marker)
{
	return script_next_directive(&(struct script_header){ .next = text }, marker);
}

const char *job_script_warning(const struct loadshare_job *job)
{
	return job->script_path && has_directive(job->detached.script, SLURM_MARKER) ?
		       SLURM_WARNING :
		       NULL;
}

const char *program_script_warning(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char text[PROGRAM_HEADER_SIZE];

	if (fd < 0)
		return NULL;
	read_text(fd, text, sizeof(text));
	close(fd);
	if (has_directive(text, SLURM_MARKER))
		return SLURM_WARNING;
	return has_directive(text, MARKER) ? "its " MARKER " lines are read only with --script" :
					     NULL;
}
