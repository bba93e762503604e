/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The client of loadshare.ko's netlink family: load_state.h's calls, made to the kernel. */
#ifndef LOADSHARE_NODE_MODULE_H
#define LOADSHARE_NODE_MODULE_H

#include "base/error.h"
#include "base/loop.h"
#include "kmod/load_state.h"
#include "wire/wire.h"

struct module_ops {
	/* The module was loaded or unloaded, or events were lost. Forget what is known of it. */
	void (*reset)(void *context);
	void (*state_changed)(void *context);
	/* Also called for each setting during module_get_settings(). */
	void (*setting_changed)(void *context, unsigned int setting, const char *text,
				enum loadshare_authority authority);
};

struct gang_report {
	u32 tasks, missed;
	u64 windows;
};

struct module {
	const struct module_ops *ops;
	void *context;
	struct nl_sock *requests, *events;
	struct watch readable;
	int family;
	/* BIT() of each descriptor that the module knows. Release 0.1.0 has no pressures. */
	u32 descriptors;
	/* The settings are being read only to learn that. */
	bool is_probing;

	/* When the last lease ends of the gangs whose members may be outside jobs' cgroups. */
	u64 loose_gangs_until_ns;

	/* From the last call: what the module replied, or why it failed in the kernel's words. */
	struct ls_report report;
	struct ls_admission admission;
	struct gang_report gang;
	struct error error;
	int err;
};

/* Succeeds whether or not the module is loaded. */
int module_init(struct module *module, struct event_base *loop, const struct module_ops *ops,
		void *context);
void module_exit(struct module *module);

/* The rule "auto" and LOADSHARE_A_RECLAIMING came with the pressures. */
static inline bool module_has_pressures(const struct module *module)
{
	return module->descriptors & LS_PRESSURES;
}

/* These return 0 or -errno. Call module_find() first: -ENOENT means that the module is absent. */
int module_find(struct module *module);
int module_subscribe(struct module *module);

int module_get_state(struct module *module);
/* Leaves out what the module does not know. */
int module_sample(struct module *module, const struct ls_sample *sample);
int module_admit(struct module *module, u32 cpus, bool force);
/* @command is LOADSHARE_CMD_START or LOADSHARE_CMD_RELEASE. */
int module_use_token(struct module *module, enum loadshare_command command, u64 token);
int module_get_settings(struct module *module);
int module_set(struct module *module, unsigned int setting, const char *text,
	       enum loadshare_authority authority);

/* @spec has at most LOADSHARE_RIVALS_MAX rivals. */
int module_gang_set(struct module *module, const Wire__GangSpec *spec, u32 share, u32 lease_ms,
		    bool in_idle_cgroup);
/* The process must have started before @born_ns, and belong to @uid unless that is -1. */
int module_gang_join(struct module *module, u64 gang, pid_t pid, uid_t uid, u64 born_ns);
int module_gang_end(struct module *module, u64 gang);
int module_gang_clock(struct module *module, u64 offset_ns);

#endif
