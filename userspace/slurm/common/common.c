// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/common/common.h"

#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "job/id.h"

static struct loadshare *handle;

void die_with(int status, const char *format, ...)
{
	va_list arguments;
	char text[TEXT_SIZE];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	say("error: %s", text);
	exit(status);
}

struct loadshare *cluster(void)
{
	handle = handle ?: must(loadshare_new(NULL));
	return handle;
}

void check(int err)
{
	if (err)
		die("%s", loadshare_error(cluster()));
}

json_t *check_json(int err, char **json)
{
	json_t *value;

	check(err);
	value = must(json_loads(*json, 0, NULL));
	free(*json);
	return value;
}

void check_cluster_name(const struct options *options)
{
	const char *names = option(options, "clusters");

	if (!list_allows(names, CLUSTER_NAME) && !list_allows(names, "all"))
		die("--clusters %s: the only cluster is " CLUSTER_NAME, names);
}

const char *brief_text(const char *format, ...)
{
	static char *texts[8];
	static size_t next;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		must(NULL);
	va_end(arguments);
	next = (next + 1) % ARRAY_SIZE(texts);
	free(texts[next]);
	return texts[next] = text;
}

const char *variable(const char *name)
{
	return getenv(name) ?: "";
}

char *read_all(int fd, size_t most, size_t *size)
{
	char *text = NULL, block[BUFSIZ];
	FILE *stream = must(open_memstream(&text, size));
	ssize_t got;

	while ((got = read(fd, block, sizeof(block))) > 0 && (size_t)ftell(stream) <= most)
		fwrite(block, 1, got, stream);
	fclose(stream);
	return got < 0 ? NULL : text;
}

bool list_allows(const char *list, const char *item)
{
	size_t length = strlen(item);

	for (; list && *list; list += strcspn(list, ","), list += !!*list)
		if (strcspn(list, ",") == length && !strncmp(list, item, length))
			return true;
	return !list;
}

char *join_words(char *const *words)
{
	char *text = NULL;
	size_t size;
	FILE *stream = words[0] ? must(open_memstream(&text, &size)) : NULL;

	for (size_t i = 0; words[i]; i++)
		fprintf(stream, "%s%s", i ? "," : "", words[i]);
	if (stream)
		fclose(stream);
	return text;
}

char **own_command(const char *mode, char *const *arguments)
{
	size_t count = 0;
	char **argv;

	while (arguments && arguments[count])
		count++;
	argv = allocate_array(char *, count + 3);
	argv[0] = realpath("/proc/self/exe", NULL);
	if (!argv[0])
		die("cannot find this program: %m");
	argv[1] = (char *)mode;
	while (count--)
		argv[count + 2] = arguments[count];
	return argv;
}

const char *user_name(const char *user)
{
	const struct passwd *account = *user && !user[strspn(user, "0123456789")] ?
					       getpwuid(strtoul(user, NULL, 10)) :
					       NULL;

	return brief_text("%s", account ? account->pw_name : user);
}

const char *own_user(void)
{
	static char name[USER_NAME_SIZE];

	if (!*name)
		copy_text(name, user_name(brief_text("%u", getuid())));
	return name;
}

pid_t start_child(void)
{
	pid_t parent = getpid(), pid;

	fflush(NULL);
	pid = fork();
	if (pid < 0)
		die("cannot start a process: %m");
	if (!pid && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		_exit(EXIT_FAILURE);
	handle = pid ? handle : NULL;
	return pid;
}

int exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

void exit_with(int status)
{
	sigset_t none;

	if (WIFSIGNALED(status)) {
		prctl(PR_SET_DUMPABLE, 0);
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
	}
	exit(exit_code(status));
}

u64 job_number(const char *slurm_id)
{
	size_t digits = strspn(slurm_id, "0123456789");

	if (slurm_id[digits] == '_')
		return job_id_parse(slurm_id);
	return !slurm_id[digits] && digits <= 20 ? strtoull(slurm_id, NULL, 10) : 0;
}

const char *library_id(u64 number)
{
	return brief_text("%s", job_id_format(number, task_array(number)).text);
}
