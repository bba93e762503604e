// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/load_backend.h"

#include <unistd.h>

#include "base/program.h"

#define RETRY_NS NSEC_PER_SEC
/* For a module that would refuse our rule. It is spelt unlike an administrator's "runqueue". */
#define STAND_IN_RULE "any runqueue"

static bool module_decides(const struct load_backend *backend)
{
	const struct ls_settings *settings = load_backend_settings(backend);

	if (!backend->in_module || module_has_pressures(&backend->module))
		return backend->in_module;
	if (settings->rule_kind == LS_RULE_AUTO)
		return !backend->builtin.lacks_memory;
	return !(ls_settings_descriptors(settings) & LS_PRESSURES);
}

static bool needs_stand_in(const struct load_backend *backend, unsigned int setting)
{
	const struct ls_settings *settings = load_backend_settings(backend);

	return setting == LS_RULE && !module_has_pressures(&backend->module) &&
	       (settings->rule_kind == LS_RULE_AUTO || (settings->rule_descriptors & LS_PRESSURES));
}

const struct ls_report *load_backend_report(const struct load_backend *backend)
{
	return module_decides(backend) ? &backend->module.report : &backend->builtin.report;
}

bool load_backend_lacks_memory(const struct load_backend *backend)
{
	return backend->builtin.lacks_memory &&
	       load_backend_report(backend)->state == LOADSHARE_OVERLOADED;
}

static void announce(struct load_backend *backend)
{
	u64 deadline_ns = ls_load_state_deadline(&backend->builtin), now_ns = clock_ns();

	if (deadline_ns)
		watch_within(&backend->deadline, max(deadline_ns, now_ns) - now_ns);
	backend->changed(backend->context);
}

static void deadline_passed(void *context)
{
	struct load_backend *backend = context;

	ls_load_state_refresh(&backend->builtin, clock_ns());
	announce(backend);
}

static void use_builtin(struct load_backend *backend, const char *why)
{
	if (strcmp(why, backend->why_not) != 0)
		say("judging the load without the module: %s", why);
	backend->in_module = false;
	copy_text(backend->why_not, why);
}

/* Returns whether a call to the module succeeded. If not, falls back to the built-in copy. */
static bool module_ok(struct load_backend *backend, int err)
{
	if (!err)
		return true;
	/* ENOENT and EPERM last until the next insmod, which module_reset() hears of. */
	backend->attach_ns = err == -ENOENT || err == -EPERM ? 0 : clock_ns() + RETRY_NS;
	use_builtin(backend, err == -ENOENT ? "it is not loaded" :
			     err == -EPERM  ? "the agent lacks CAP_NET_ADMIN" :
					      backend->module.error.text);
	return false;
}

static int send_setting(struct load_backend *backend, unsigned int setting,
			enum loadshare_authority authority)
{
	char text[LOADSHARE_TEXT_SIZE];

	for_each_descriptor(d)
		if ((setting == LS_THRESHOLD(d) || setting == LS_WEIGHT(d)) &&
		    !(backend->module.descriptors & BIT(d)))
			return 0;
	ls_setting_show(load_backend_settings(backend), setting, text);
	return module_set(&backend->module, setting,
			  needs_stand_in(backend, setting) ? STAND_IN_RULE : text, authority);
}

/* Sends our settings and reads back the module's, which keeps any that an administrator wrote. */
static int exchange_settings(struct load_backend *backend)
{
	const struct ls_settings *settings = load_backend_settings(backend);
	int err = 0;

	for (unsigned int i = 0; !err && i < LS_SETTING_COUNT; i++)
		err = send_setting(backend, i,
				   min(settings->authority[i], (u32)LOADSHARE_BY_RESTORE));
	return err ?: module_get_settings(&backend->module);
}

static void attach(struct load_backend *backend)
{
	struct module *module = &backend->module;
	struct ls_sample sample = backend->builtin.sample;
	int err;

	if (!backend->attach_ns || clock_ns() < backend->attach_ns || !backend->builtin.fresh)
		return;
	/* The sample goes first: it fails if another agent owns the module. */
	err = module_find(module);
	err = err ?: module_sample(module, &sample);
	err = err ?: module_subscribe(module);
	err = err ?: exchange_settings(backend);
	if (!module_ok(backend, err ?: module_get_state(module)))
		return;
	say("judging the load in the module");
	copy_text(backend->why_not, "it is being checked again");
	backend->in_module = true;
	backend->attach_ns = 0;
}

static void module_reset(void *context)
{
	struct load_backend *backend = context;

	backend->in_module = false;
	backend->attach_ns = clock_ns();
	attach(backend);
	announce(backend);
}

static void module_state_changed(void *context)
{
	struct load_backend *backend = context;

	/* The event may be older than our last reply. */
	if (backend->in_module)
		module_ok(backend, module_get_state(&backend->module));
	announce(backend);
}

static void module_setting_changed(void *context, unsigned int setting, const char *text,
				   enum loadshare_authority authority)
{
	struct load_backend *backend = context;
	const char *why;

	if (needs_stand_in(backend, setting) && !strcmp(text, STAND_IN_RULE))
		return;
	backend->builtin.settings.authority[setting] = authority;
	ls_load_state_set(&backend->builtin, setting, text, authority, &why, clock_ns());
	watch_soon(&backend->deadline);
}

static const struct module_ops module_ops = {
	.reset = module_reset,
	.state_changed = module_state_changed,
	.setting_changed = module_setting_changed,
};

void load_backend_sample(struct load_backend *backend, const struct ls_sample *sample)
{
	ls_load_state_sample(&backend->builtin, sample, clock_ns());
	if (backend->in_module)
		module_ok(backend, module_sample(&backend->module, sample));
	else
		attach(backend);
	announce(backend);
}

struct ls_admission load_backend_admit(struct load_backend *backend, u32 cpus, bool force)
{
	struct ls_admission admission;

	if (module_decides(backend) &&
	    module_ok(backend, module_admit(&backend->module, cpus, force)))
		admission = backend->module.admission;
	else
		admission = ls_load_state_admit(&backend->builtin, cpus, force, clock_ns());
	announce(backend);
	return admission;
}

/* A token is the built-in copy's or the module's. If the module has gone, the next sample fails. */
void load_backend_start(struct load_backend *backend, u64 token)
{
	if (ls_load_state_start(&backend->builtin, token, clock_ns()) && backend->in_module)
		module_use_token(&backend->module, LOADSHARE_CMD_START, token);
	announce(backend);
}

void load_backend_release(struct load_backend *backend, u64 token)
{
	if (ls_load_state_release(&backend->builtin, token, clock_ns()) && backend->in_module)
		module_use_token(&backend->module, LOADSHARE_CMD_RELEASE, token);
	announce(backend);
}

int load_backend_set(struct load_backend *backend, unsigned int setting, const char *text,
		     struct error *error)
{
	enum loadshare_authority authority = LOADSHARE_BY_ADMINISTRATOR;
	const char *why;

	if (ls_load_state_set(&backend->builtin, setting, text, authority, &why, clock_ns()) < 0)
		return error_set(error, EINVAL, "%s", why);
	if (backend->in_module)
		module_ok(backend, send_setting(backend, setting, authority) ?:
					   module_get_state(&backend->module));
	announce(backend);
	return 0;
}

void load_backend_init(struct load_backend *backend, struct event_base *loop,
		       const struct ls_settings *settings, bool use_module, watch_fn *changed,
		       void *context)
{
	memset(backend, 0, sizeof(*backend));
	backend->changed = changed;
	backend->context = context;
	ls_load_state_init(&backend->builtin, (u64)sysconf(_SC_PHYS_PAGES) * getpagesize(),
			   clock_ns());
	backend->builtin.settings = *settings;
	watch_timer(&backend->deadline, loop, deadline_passed, backend);

	if (!use_module)
		use_builtin(backend, "load.module is no");
	else if (module_init(&backend->module, loop, &module_ops, backend))
		use_builtin(backend, backend->module.error.text);
	else
		backend->attach_ns = clock_ns();
}

void load_backend_exit(struct load_backend *backend)
{
	module_exit(&backend->module);
	watch_stop(&backend->deadline);
}
