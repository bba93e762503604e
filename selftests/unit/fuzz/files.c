// SPDX-License-Identifier: GPL-2.0-or-later
/* The same bytes as each kind of file that is read, and as each key's value. */
#include <fcntl.h>
#include <unistd.h>

#include "agent/common/config.h"
#include "base/program.h"
#include "batch/log.h"
#include "batch/tasks.h"
#include "cluster/keys/key.h"
#include "invent.h"
#include "sim/trace.h"
#include "store/spool.h"

#define PATH "1.outcome"

/* What is shown of a setting must read back, and be shown the same. */
static void check_round_trip(struct config *config, const char *key)
{
	char *shown = config_show(config, &config->load, key), *again;
	int setting = config_load_setting(key);
	const char *complaint;
	struct error why;

	if (setting >= 0 && ls_setting_store(&config->load, setting, shown,
					     LOADSHARE_BY_ADMINISTRATOR, &complaint) < 0)
		abort();
	config_change(config, key, shown, &why);
	again = config_show(config, &config->load, key);
	if (strcmp(shown, again) != 0)
		abort();
	free(shown);
	free(again);
}

static void read_as_each(const char *key)
{
	struct trace trace = {};
	struct config config;
	struct error error;
	struct tasks tasks;
	struct keys keys;
	struct log log;

	if (!config_read(&config, PATH, &error))
		check_round_trip(&config, key);
	config_exit(&config);
	trace_read(&trace, PATH, 8, &error);
	trace_exit(&trace);
	tasks_read(&tasks, PATH, PATH, &error);
	tasks_exit(&tasks);
	keys_read(PATH, &keys, &error);
	wire__record__free_unpacked(spool_read_outcome(AT_FDCWD, 1), NULL);
	/* Last, since it mends the file. */
	log_open(&log, PATH, "-", NULL, RUN_RESUME, &error);
	log_close(&log);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	int fd = open(PATH, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	char key[CONFIG_KEY_SIZE] = "node.cpus";

	if (!size)
		return close(fd);
	if (config_key(bytes[0], key))
		dprintf(fd, "[%.*s]\n%s = ", (int)strcspn(key, "."), key,
			key + strcspn(key, ".") + 1);
	else if (bytes[0] % 8 == 2)
		dprintf(fd, "{\"batch_log\":1,\"run\":\"new\",\"spool\":\"\"}\n{");
	else if (bytes[0] % 8 == 4)
		dprintf(fd, "task,node,mean,width,from,to,cost\na,n,1,,a,b,2\nb,");
	else if (bytes[0] % 4 == 0)
		dprintf(fd, "work;origin;arrival\n1,5;");
	else if (bytes[0] % 2)
		dprintf(fd, "version = 1\nkey = ");
	if (write(fd, bytes + 1, size - 1) < 0 || (bytes[0] == 254 && ftruncate(fd, 512)) ||
	    close(fd))
		abort();
	read_as_each(key);
	return 0;
}
