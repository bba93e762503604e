// SPDX-License-Identifier: GPL-2.0-or-later
#include "batch/log.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/program.h"
#include "batch/printer.h"

#define LOG_VERSION 1
#define SIGNATURE "{\"batch_log\":"
#define HASH_FORMAT "%016llx"
/* How long default logs are kept. */
#define KEEP_S (30L * 86400)

static const char *const run_names[] = { "new", "resume", "resume-failed" };

/* Takes over @record. It is written in ASCII, so that no command in it can drive a terminal. */
static int append(struct log *log, json_t *record)
{
	size_t flags = JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15);
	int err = 0;

	if (log->file) {
		char *text = must(json_dumps(record, flags));
		off_t end = lseek(fileno(log->file), 0, SEEK_END);

		err = dprintf(fileno(log->file), "%s\n", text) < 0 ? -errno : 0;
		/* Part of a record would spoil the next. */
		if (err && ftruncate(fileno(log->file), end))
			err = -errno;
		log->is_dirty = true;
		free(text);
	}
	json_decref(record);
	return err;
}

int log_begin_run(struct log *log, enum log_run run, const char *spool)
{
	return append(log, json_pack("{si ss so}", "batch_log", LOG_VERSION, "run", run_names[run],
				     "spool", json_text(spool)));
}

int log_command(struct log *log, u64 hash, json_t *record)
{
	json_object_set_new(record, "hash", json_sprintf(HASH_FORMAT, hash));
	return append(log, record);
}

static void forget_held(struct log *log, u64 key)
{
	char name[24];

	format_into(name, "%llu", key);
	json_object_del(json_object_get(log->held, name), "held");
	json_object_del(log->held, name);
}

int log_printed(struct log *log, u64 key)
{
	forget_held(log, key);
	return append(log, json_pack("{sI}", "printed", key));
}

int log_sync(struct log *log)
{
	bool was_dirty = log->is_dirty;

	log->is_dirty = false;
	return was_dirty && fdatasync(fileno(log->file)) ? -errno : 0;
}

/* Forgets finished commands, so that they run again: @all, or only the failures. */
static void forget(struct log *log, bool all)
{
	size_t kept = 0;

	for (size_t i = 0; i < log->count; i++) {
		struct finished *finished = &log->finished[i];
		const json_t *held = json_object_get(finished->record, "held");

		if (!all && !finished->has_failed) {
			log->finished[kept++] = *finished;
			continue;
		}
		if (held)
			forget_held(log, printer_key(held));
		json_decref(finished->record);
	}
	log->count = kept;
}

static int take_run(struct log *log, json_t *record, struct error *why)
{
	const char *run, *spool;
	int version = (int)json_integer_value(json_object_get(record, "batch_log"));

	if (version > LOG_VERSION)
		return error_set(
			why, EINVAL,
			"it has version %d and this release reads up to %d; upgrade loadshare",
			version, LOG_VERSION);
	if (json_unpack(record, "{ss ss}", "run", &run, "spool", &spool))
		return -EINVAL;
	if (strcmp(run, run_names[RUN_RESUME]) != 0)
		forget(log, !strcmp(run, run_names[RUN_NEW]));
	/* A run with a new spool has already reported the old spool's output as lost. */
	while (log->spool && strcmp(log->spool, spool) != 0 && json_object_size(log->held))
		forget_held(log,
			    strtoull(json_object_iter_key(json_object_iter(log->held)), NULL, 10));
	free(log->spool);
	log->spool = must(strdup(spool));
	return 0;
}

static int take_command(struct log *log, json_t *record)
{
	json_t *held = json_object_get(record, "held");
	int has_finished, has_failed;
	const char *hash;
	char name[24];

	if (json_unpack(record, "{ss sb sb}", "hash", &hash, "finished", &has_finished, "failed",
			&has_failed))
		return -EINVAL;
	if (!has_finished)
		return 0;
	log->finished = grow_array(log->finished, log->count, sizeof(*log->finished));
	log->finished[log->count++] =
		(struct finished){ .hash = strtoull(hash, NULL, 16),
				   .record = held || has_failed ? json_incref(record) : NULL,
				   .has_failed = has_failed };
	if (held) {
		format_into(name, "%llu", printer_key(held));
		json_object_set(log->held, name, record);
	}
	return 0;
}

static int take_record(struct log *log, const char *text, struct error *why)
{
	json_t *record = json_loads(text, 0, NULL), *key = json_object_get(record, "printed");
	int err = 0;

	error_set(why, EINVAL, "the job log is damaged");
	if (json_object_get(record, "batch_log"))
		err = take_run(log, record, why);
	else if (key)
		forget_held(log, json_integer_value(key));
	else if (text[strspn(text, " \r\n")])
		err = take_command(log, record);
	json_decref(record);
	return err;
}

/* Held output first, so that it is printed even if the command comes fewer times than it did. */
static int compare_finished(const void *a, const void *b)
{
	const struct finished *first = a, *second = b;

	return ORDER(first->hash, second->hash) ?: ORDER(!first->record, !second->record);
}

static int read_back(struct log *log, struct error *error)
{
	size_t capacity = 0;
	char *text = NULL;
	u64 number = 0;
	ssize_t length;
	int err = 0;

	while (!err && (length = getline(&text, &capacity, log->file)) > 0) {
		bool is_whole = text[length - 1] == '\n';

		number++;
		err = take_record(log, text, error);
		/* The last line has no newline: an editor dropped it, or a crash cut the record. */
		if (!is_whole && !err)
			dprintf(fileno(log->file), "\n");
		else if (!is_whole && !ftruncate(fileno(log->file), ftello(log->file) - length))
			err = 0;
	}
	free(text);
	if (err)
		return error_prefix(error, -EINVAL, "%s:%llu: ", log->path, number);
	return ferror(log->file) ? error_set(error, errno, "cannot read %s: %m", log->path) : 0;
}

const struct finished *log_claim(struct log *log, u64 hash)
{
	size_t low = 0, high = log->count, next;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (log->finished[middle].hash < hash)
			low = middle + 1;
		else
			high = middle;
	}
	next = low < log->count ? low + log->finished[low].claimed : low;
	if (next >= log->count || log->finished[next].hash != hash)
		return NULL;
	log->finished[low].claimed++;
	return &log->finished[next];
}

static void prune(const char *path)
{
	DIR *directory = opendir(path);
	const struct dirent *entry;
	struct stat file;

	while (directory && (entry = readdir(directory)))
		if (!fstatat(dirfd(directory), entry->d_name, &file, 0) && S_ISREG(file.st_mode) &&
		    file.st_mtime + KEEP_S < time(NULL))
			unlinkat(dirfd(directory), entry->d_name, 0);
	if (directory)
		closedir(directory);
}

static char *default_path(const char *input, const char *chosen, enum log_run run)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	char here[PATH_MAX], file[PATH_MAX], *directory, *path;
	struct stat status;

	if (state && *state == '/')
		directory = format_text("%s/loadshare/batches/", state);
	else
		directory = format_text("%s/.local/state/loadshare/batches/", home ?: "/dev/null");
	for (char *slash = directory; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(directory, 0700);
	}
	if (run == RUN_NEW)
		prune(directory);
	/* A pipe's name is new each time. */
	if (!strcmp(input, "-") || !realpath(input, file) || stat(file, &status) ||
	    !S_ISREG(status.st_mode))
		copy_text(file, "-");
	if (!realpath(chosen ?: ".", here))
		copy_text(here, chosen ?: "");
	path = format_text("%s" HASH_FORMAT ".log", directory, hash_text(file, hash_text(here, 0)));
	free(directory);
	return path;
}

static int claim_file(const char *path, int fd, bool starts_afresh, struct error *error)
{
	char start[sizeof(SIGNATURE) - 1];
	struct stat file;
	ssize_t size = -1;

	if (!fstat(fd, &file) && !S_ISREG(file.st_mode))
		return error_set(error, EINVAL, "the job log %s is not a regular file", path);
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return error_set(error, EBUSY, "another batch is using the job log %s", path);
	if (!starts_afresh || !ftruncate(fd, 0))
		size = pread(fd, start, sizeof(start), 0);
	if (size < 0)
		return error_set(error, errno, "cannot use the job log %s: %m", path);
	if (memcmp(start, SIGNATURE, size) != 0)
		return error_set(error, EINVAL, "%s is not a job log; name another with --log",
				 path);
	return 0;
}

static int open_file(struct log *log, bool starts_afresh, struct error *error)
{
	int fd = open(log->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666), err;

	if (fd < 0)
		return error_set(error, errno, "cannot keep the job log %s: %m", log->path);
	err = claim_file(log->path, fd, starts_afresh, error);
	if (err)
		close(fd);
	else
		log->file = must(fdopen(fd, "r"));
	return err;
}

int log_open(struct log *log, const char *path, const char *input, const char *chosen,
	     enum log_run run, struct error *error)
{
	bool is_optional = !path && run == RUN_NEW;
	int err;

	*log = (struct log){ .held = json_object() };
	log->path = path ? must(strdup(path)) : default_path(input, chosen, run);
	err = open_file(log, is_optional, is_optional ? &log->why_not : error);
	if (err)
		return is_optional ? 0 : err;
	err = read_back(log, error);
	if (run != RUN_RESUME)
		forget(log, run == RUN_NEW);
	if (log->count)
		qsort(log->finished, log->count, sizeof(*log->finished), compare_finished);
	return err;
}

void log_close(struct log *log)
{
	forget(log, true);
	if (log->file)
		fclose(log->file);
	json_decref(log->held);
	free(log->finished);
	free(log->spool);
	free(log->path);
}
