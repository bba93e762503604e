/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The node's load state: in the module while that is loaded and this agent owns it, and otherwise
 * in this process. The built-in copy gets every sample and setting all along, so it can take over
 * at once, and pass the settings to a module that is loaded later. Reservations do not move.
 *
 * The built-in copy also decides whenever the module is too old to judge the node by its rule.
 */
#ifndef LOADSHARE_NODE_LOAD_BACKEND_H
#define LOADSHARE_NODE_LOAD_BACKEND_H

#include "node/module.h"

struct load_backend {
	/* Called after anything that may have changed the report or the settings. */
	watch_fn *changed;
	void *context;

	struct ls_load_state builtin;
	struct watch deadline;

	struct module module;
	bool in_module;
	/* When to try the module next, or zero to wait until it is next loaded. */
	u64 attach_ns;
	/* Why the module is not in use, for people to read. */
	char why_not[TEXT_SIZE];
};

void load_backend_init(struct load_backend *backend, struct event_base *loop,
		       const struct ls_settings *settings, bool use_module, watch_fn *changed,
		       void *context);
void load_backend_exit(struct load_backend *backend);

const struct ls_report *load_backend_report(const struct load_backend *backend);
bool load_backend_lacks_memory(const struct load_backend *backend);

static inline const struct ls_settings *load_backend_settings(const struct load_backend *backend)
{
	return &backend->builtin.settings;
}

void load_backend_sample(struct load_backend *backend, const struct ls_sample *sample);
struct ls_admission load_backend_admit(struct load_backend *backend, u32 cpus, bool force);

/* A token that has expired is no error. */
void load_backend_start(struct load_backend *backend, u64 token);
void load_backend_release(struct load_backend *backend, u64 token);

/* Writes the setting with an administrator's authority. */
int load_backend_set(struct load_backend *backend, unsigned int setting, const char *text,
		     struct error *error);

#endif
