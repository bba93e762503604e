// SPDX-License-Identifier: GPL-2.0-or-later
/* loadshared: the agent that runs on every node. */
#include <getopt.h>

#include "agent/agent.h"
#include "agent/privilege.h"
#include "base/program.h"
#include "cluster/keys/key.h"

static const char usage[] =
	"Usage: loadshared [--config FILE] [--check] [--launcher SOCKET]\n"
	"\n"
	"Runs this machine's loadshare agent in the foreground, logging to stderr.\n"
	"With no configuration it is a cluster of one and opens no network port.\n"
	"\n"
	"  --config FILE      read FILE in place of " DEFAULT_CONFIG "\n"
	"  --check            check the configuration and key, print the settings and exit\n"
	"  --launcher SOCKET  have systemd start the launcher, outside the agent's sandbox\n"
	"  --version          print the version\n"
	"\n"
	"Example:\n"
	"  sudo loadshared --config lab.conf\n";

static int check(const struct config *config, struct error *error)
{
	char name[CONFIG_KEY_SIZE];
	struct keys keys;
	int err = *config->key_file ? keys_read(config->key_file, &keys, error) : 0;

	for (unsigned int i = 0; !err && config_key(i, name); i++) {
		char *value = config_show(config, &config->load, name);

		make_printable(value);
		printf("%s = %s\n", name, value);
		free(value);
	}
	return err;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },   { "check", no_argument, NULL, 'k' },
		{ "launcher", required_argument, NULL, 'l' }, { "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },	      {},
	};
	const char *path = NULL, *launcher = NULL;
	bool check_only = false;
	struct config config;
	struct error error;
	int option, err;

	occupy_standard_descriptors();
	keep_freed_memory();
	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1 && option != '?') {
		if (option == 'h' || option == 'V')
			return fputs(option == 'h' ? usage : "loadshared " VERSION "\n", stdout) <
			       0;
		if (option == 'c')
			path = optarg;
		else if (option == 'l')
			launcher = optarg;
		else
			check_only = true;
	}
	if (option == '?' || optind < argc) {
		fputs(usage, stderr);
		return 2;
	}

	err = config_read(&config, path, &error);
	err = err ?: privilege_check_user(config.user, &error);
	if (!err)
		err = check_only ? check(&config, &error) : agent_run(&config, launcher, &error);
	if (err)
		say("%s", error.text);
	config_exit(&config);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
