// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/config.h"

#include <sys/sysinfo.h>

#include "agent/common/config_values.h"
#include "base/inifile.h"
#include "base/program.h"
#include "base/spelling.h"
#include "base/units.h"
#include "cluster/keys/key.h"
#include "node/cpus.h"
#include "policy/policy.h"
#include "store/host_name.h"
#include "wire/wire.h"

#define FORMAT_VERSION "1"
#define DEFAULT_LISTEN "0.0.0.0:7401"
#define WORKSTATION_MAX_SHARE 50

#define NOT_GIVEN (~0ULL)

struct unit {
	int (*parse)(const char *text, u64 *amount, struct error *why);
	char *(*show)(u64 amount, char text[UNITS_TEXT_SIZE]);
};

static const struct unit size = { .parse = parse_size, .show = show_size },
			 duration = { .parse = parse_duration, .show = show_duration };

struct key {
	const char *name;
	const char *initial;
	size_t offset;
	/* A text has a check, a choice has words and an amount has a unit. The rest are numbers. */
	value_check_fn *check;
	const struct unit *unit;
	const char *words[4];
	u32 min, max;
	bool live;
};

#define AT(field) offsetof(struct config, field)
#define TUNING_KEY(name, initial, least, most)                      \
	{                                                           \
		"placement." #name, #initial,	   AT(tuning.name), \
		.min = (least),	    .max = (most), .live = true     \
	},

static const struct key keys[] = {
	{ "node.name", "", AT(name), check_node_name },
	{ "node.socket", "", AT(socket), check_socket },
	{ "node.state_dir", "/var/lib/loadshare", AT(state_dir), check_not_empty },
	{ "node.user", "", AT(user), check_nothing },
	{ "node.cpus", "0", AT(cpus), .min = 1, .max = LOADSHARE_CPUS_MAX },
	{ "node.speed", "100", AT(speed), .min = 1, .max = 10000, .live = true },
	{ "node.calibrate", "yes", AT(calibrate), .words = { "no", "yes" } },
	{ "node.memory", "0", AT(memory), .unit = &size },
	{ "node.role", "server", AT(role), .words = { ROLE_NAMES } },
	{ "node.labels", "", AT(labels), check_labels },
	{ "node.admin_group", "", AT(admin_group), check_nothing },
	{ "cluster.listen", "", AT(listen), check_address },
	{ "cluster.key_file", "", AT(key_file), check_not_empty },
	{ "cluster.peers", "", AT(peers), check_addresses },
	{ "cluster.lease_s", "30", AT(lease_s), .min = LEASE_MIN_S, .max = LEASE_MAX_S },
	{ "cluster.direct_ports", "any", AT(direct_ports), check_ports, .live = true },
	{ "placement.policy", "automaton", AT(policy), check_policy, .live = true },
	{ "placement.order", "", AT(order), check_order, .live = true },
	{ "placement.learn", "yes", AT(tuning.learn), .words = { "no", "yes" }, .live = true },
	{ "jobs.allow_root", "no", AT(allow_root), .words = { "no", "yes" } },
	{ "jobs.min_uid", "1000", AT(min_uid), .max = ~0U },
	{ "jobs.allow_groups", "", AT(allow_groups), check_nothing },
	{ "jobs.shared_dirs", "", AT(shared_dirs), check_directories },
	{ "jobs.bring", "no", AT(bring), .words = { "no", "yes" }, .live = true },
	{ "jobs.cgroups", "auto", AT(use_cgroups), .words = { "no", "auto" } },
	{ "jobs.max_cpus_per_user", "0", AT(user_cpus_max), .max = LOADSHARE_CPUS_MAX },
	{ "jobs.reserve_memory", "", AT(reserve_memory), .unit = &size },
	{ "jobs.gpus", "", AT(gpus), check_gpus },
	{ "jobs.confine_gpus", "no", AT(confine_gpus), .words = { "no", "yes" } },
	{ "jobs.log_limit", "256M", AT(log_limit), .unit = &size, .live = true },
	{ "jobs.keep_logs", "1G", AT(keep_logs), .unit = &size, .live = true },
	{ "jobs.keep_time", "7d", AT(keep_time_ms), .unit = &duration, .live = true },
	{ "jobs.keep_count", "100000", AT(keep_count), .max = 10000000, .live = true },
	{ "limits.user_cpus", "0", AT(limits.user_cpus), .max = 100000000, .live = true },
	{ "limits.user_gpus", "0", AT(limits.user_gpus), .max = 100000000, .live = true },
	{ "limits.default_time", "0", AT(limits.default_time_ms), .unit = &duration, .live = true },
	{ "limits.max_time", "0", AT(limits.max_time_ms), .unit = &duration, .live = true },
	{ "limits.default_mem", "0", AT(limits.default_memory), .unit = &size, .live = true },
	{ "limits.max_mem", "0", AT(limits.max_memory), .unit = &size, .live = true },
	{ "gang.allow_groups", "", AT(gang_groups), check_nothing, .live = true },
	{ "metrics.listen", "", AT(metrics_listen), check_optional_address },
	{ "load.source", "auto", AT(source), .words = { "auto", "bpf", "proc" } },
	{ "load.module", "auto", AT(use_module), .words = { "no", "auto" } },
	{ "load.window_ms", "20", AT(window_ms), .min = 1, .max = 1000 },
	TUNING_NUMBERS(TUNING_KEY)
};

static void *field(const struct config *config, const struct key *key)
{
	return (char *)config + key->offset;
}

static const struct key *find_key(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!strcmp(keys[i].name, name))
			return &keys[i];
	return NULL;
}

bool config_key(unsigned int index, char key[CONFIG_KEY_SIZE])
{
	char name[LOADSHARE_TEXT_SIZE], *slash;

	if (index < ARRAY_SIZE(keys)) {
		snprintf(key, CONFIG_KEY_SIZE, "%s", keys[index].name);
		return true;
	}
	if (index - ARRAY_SIZE(keys) >= LS_SETTING_COUNT)
		return false;
	ls_setting_name(index - ARRAY_SIZE(keys), name);
	slash = strchr(name, '/');
	if (slash)
		*slash = '.';
	snprintf(key, CONFIG_KEY_SIZE, "%s%s",
		 strncmp(name, "gang.", strlen("gang.")) ? "load." : "", name);
	return true;
}

int config_load_setting(const char *key)
{
	char candidate[CONFIG_KEY_SIZE];

	for (int setting = 0; config_key(ARRAY_SIZE(keys) + setting, candidate); setting++)
		if (!strcmp(key, candidate))
			return setting;
	return -ENOENT;
}

int config_unknown_key(const char *key, const char *problem, struct error *why)
{
	struct spelling spelling = { .word = key };
	char candidate[CONFIG_KEY_SIZE];

	for (unsigned int i = 0; config_key(i, candidate); i++)
		spelling_try(&spelling, candidate);
	return error_set(why, ENOENT, "%s%s", problem,
			 *spelling.hint ? spelling.hint : "; 'lsctl get' lists them");
}

static void set_text(char **text, const char *value)
{
	free(*text);
	*text = must(strdup(value));
}

static int store(struct config *config, const struct key *key, const char *value, struct error *why)
{
	int err;

	if (key->words[0])
		return parse_choice(value, key->words, field(config, key), why);
	if (key->unit)
		return key->unit->parse(value, field(config, key), why);
	if (!key->check)
		return parse_number(value, key->min, key->max, field(config, key), why);
	err = key->check(value, why);
	if (!err)
		set_text(field(config, key), value);
	return err;
}

char *config_show(const struct config *config, const struct ls_settings *load, const char *name)
{
	const struct key *key = find_key(name);
	int setting = config_load_setting(name);
	char text[LOADSHARE_TEXT_SIZE];

	if (key && key->check)
		return must(strdup(*(char **)field(config, key)));
	if (key && key->words[0])
		copy_text(text, key->words[*(u32 *)field(config, key)]);
	else if (key && key->unit)
		key->unit->show(*(u64 *)field(config, key), text);
	else if (key)
		format_into(text, "%u", *(u32 *)field(config, key));
	else if (setting >= 0)
		ls_setting_show(load, setting, text);
	else
		return NULL;
	return must(strdup(text));
}

int config_change(struct config *config, const char *name, const char *value, struct error *why)
{
	const struct key *key = find_key(name);

	if (!key)
		return config_unknown_key(name, "no such setting", why);
	if (!key->live)
		return error_set(
			why, EINVAL,
			"it cannot change while the agent runs; edit the configuration file and restart it");
	return store(config, key, value, why);
}

static int take_entry(void *context, const char *name, const char *value, struct error *why)
{
	const struct key *key = find_key(name);
	int setting = config_load_setting(name);
	struct config *config = context;
	const char *problem;

	if (*value == '"' || *value == '\'')
		return error_set(why, EINVAL, "write the value without quotes");
	if (key)
		return store(config, key, value, why);
	if (!strcmp(name, "version"))
		return strcmp(value, FORMAT_VERSION) == 0 ?
			       0 :
			       error_set(why, EINVAL, "this release reads version " FORMAT_VERSION);
	if (setting < 0 && !strchr(name, '.'))
		return error_set(why, EINVAL, "unknown key; it needs a [section] above it");
	if (setting < 0)
		return config_unknown_key(name, "unknown key", why);
	if (ls_setting_store(&config->load, setting, value, LOADSHARE_BY_CONFIGURATION, &problem) <
	    0)
		return error_set(why, EINVAL, "%s", problem);
	config->has_max_share |= setting == LS_GANG_MAX_SHARE;
	return 0;
}

static int fill_in_memory(struct config *config, struct error *error)
{
	struct sysinfo machine = {};

	sysinfo(&machine);
	config->memory = config->memory ?: (u64)machine.totalram * machine.mem_unit >> 20 << 20;
	if (config->reserve_memory == NOT_GIVEN)
		config->reserve_memory = config->role == ROLE_WORKSTATION ? config->memory / 4 : 0;
	if (config->reserve_memory >= config->memory)
		return error_set(error, EINVAL,
				 "jobs.reserve_memory leaves jobs nothing of this node's %lluM",
				 config->memory >> 20);
	return 0;
}

u64 config_default_share(const struct config *config)
{
	struct ls_settings initial;

	ls_settings_init(&initial);
	return config->role == ROLE_WORKSTATION ? WORKSTATION_MAX_SHARE * LOADSHARE_UNIT :
						  initial.value[LS_GANG_MAX_SHARE];
}

/* The defaults that depend on the machine, or on other keys. */
static int fill_in(struct config *config, struct error *error)
{
	char host[HOST_NAME_MAX + 1];

	config->cpus = config->cpus ?: cpus_available();
	if (!config->has_max_share)
		config->load.value[LS_GANG_MAX_SHARE] = config_default_share(config);
	if (!*config->socket)
		set_text(&config->socket, getenv(SOCKET_VARIABLE) ?: DEFAULT_SOCKET);
	if (!*config->key_file && (*config->listen || *config->peers))
		set_text(&config->key_file, DEFAULT_KEY_FILE);
	if (*config->key_file && !*config->listen)
		set_text(&config->listen, DEFAULT_LISTEN);
	if (*config->name)
		return 0;

	host_name_read(config->state_dir, host);
	set_text(&config->name, host);
	if (check_node_name(host, error))
		return error_set(error, EINVAL,
				 "the host name '%s' will not do for a node; set node.name", host);
	return 0;
}

int config_read(struct config *config, const char *path, struct error *error)
{
	const char *name = path ?: DEFAULT_CONFIG;
	FILE *file;
	int err = 0;

	*config = (struct config){ .path = path, .reserve_memory = NOT_GIVEN };
	ls_settings_init(&config->load);
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		/* Some initial values are not valid, and only mark a key for fill_in(). */
		if (key->check)
			set_text(field(config, key), key->initial);
		else
			store(config, key, key->initial, error);
	}

	file = fopen(name, "re");
	if (file) {
		err = inifile_read(file, name, take_entry, config, error);
		fclose(file);
	} else if (path || errno != ENOENT) {
		err = error_set(error, errno, "cannot read %s: %m", name);
	}
	err = err ?: fill_in_memory(config, error);
	return err ?: fill_in(config, error);
}

void config_exit(struct config *config)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].check)
			free(*(char **)field(config, &keys[i]));
}
