/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The agent's settings, by the keys that the configuration file and lsctl use. */
#ifndef LOADSHARE_AGENT_COMMON_CONFIG_H
#define LOADSHARE_AGENT_COMMON_CONFIG_H

#include "agent/common/config_values.h"
#include "cluster/status.h"
#include "job/bring.h"
#include "kmod/settings.h"
#include "launcher/account.h"
#include "policy/tuning.h"

#define CONFIG_KEY_SIZE (LOADSHARE_TEXT_SIZE + 8)

#define SHARING_ADVICE "add it to jobs.shared_dirs if it is, or use --any-dir"
/* For a job that is not in a gang. */
#define BRINGING_ADVICE \
	"use --bring, or turn that on for all jobs with '" BRING_COMMAND "'; or " SHARING_ADVICE

enum source {
	SOURCE_AUTO,
	SOURCE_BPF,
	SOURCE_PROC
};

/* Any other node.speed replaces the one that the node finds by itself. */
#define SPEED_DEFAULT 100

/* No string is NULL. A choice is the index of its word, and "no" comes first. */
struct config {
	/* As given to config_read(), and so the one string that may be NULL. */
	const char *path;

	char *name, *socket, *state_dir, *user, *labels, *admin_group;
	u32 cpus, speed, calibrate, role;
	u64 memory;

	/* All empty in a cluster of one. */
	char *listen, *key_file, *peers;
	u32 lease_s;
	char *direct_ports;

	u32 source, use_module, window_ms;
	/* As the file has them. The load backend has the current values. */
	struct ls_settings load;

	char *policy, *order;
	struct tuning tuning;

	u32 bring, allow_root, min_uid, use_cgroups, confine_gpus, user_cpus_max, keep_count;
	char *allow_groups, *shared_dirs, *gpus;
	u64 reserve_memory, log_limit, keep_logs, keep_time_ms;

	/* Zero for none. */
	struct limits {
		u32 user_cpus, user_gpus;
		u64 default_time_ms, max_time_ms, default_memory, max_memory;
	} limits;

	char *gang_groups;
	bool has_max_share;

	/* Empty for no port. */
	char *metrics_listen;
};

static inline struct access_rules config_access_rules(const struct config *config)
{
	return (struct access_rules){ .allow_root = config->allow_root,
				      .min_uid = config->min_uid,
				      .allow_groups = config->allow_groups };
}

/* With no @path, reads DEFAULT_CONFIG if there is one. Call config_exit() even after a failure. */
int config_read(struct config *config, const char *path, struct error *error);
void config_exit(struct config *config);

/* The default of gang.max_share, which depends on the node's role. */
u64 config_default_share(const struct config *config);

/* Bytes for all jobs together. */
static inline u64 config_job_memory(const struct config *config)
{
	return config->memory - config->reserve_memory;
}

/* For how long the two ends of a job's brought directories wait for each other. */
static inline u32 bring_timeout_ms(const struct config *config)
{
	return config->lease_s * 1000 - LEASE_MARGIN_MS;
}

static inline bool config_has_no_gpus(const struct config *config)
{
	return !strcmp(config->gpus, NO_GPUS);
}

/* Writes the key with this @index, counting from zero. Returns false after the last key. */
bool config_key(unsigned int index, char key[CONFIG_KEY_SIZE]);

/* The load backend's setting that @key stands for, or -ENOENT. */
int config_load_setting(const char *key);

/* Returns -ENOENT, with @problem and the key that was probably meant. */
int config_unknown_key(const char *key, const char *problem, struct error *why);

/* The value as text, to be freed, or NULL for an unknown key. @load has the load settings. */
char *config_show(const struct config *config, const struct ls_settings *load, const char *key);

/* Changes one of the agent's own settings, if that can be done while it runs. */
int config_change(struct config *config, const char *key, const char *value, struct error *why);

#endif
