// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Settings that change while the agent runs, by "lsctl set" or by a reload of the file.
 *
 * The agent cannot write its file, so it saves settings in the journal. Each is stored with the
 * value that the file had then. If the file has another value at the next start, the file wins.
 */
#include "agent/admin/admin.h"
#include "agent/common/limits.h"
#include "agent/common/node_expr.h"

/* The fact holds the file's value, a newline, and the saved value. */
#define FACT_FORMAT "setting %s"
#define FACT_SIZE (CONFIG_KEY_SIZE + 8)

static int apply(struct settings *settings, const char *key, const char *value, struct error *why)
{
	int setting = config_load_setting(key), err;

	/* The setting may affect the status or placement, or limit what the journal keeps. */
	watch_within(&settings->local->epoch, 0);
	watch_soon(&settings->origin->schedule);
	watch_within(&settings->local->prune, 0);
	if (setting >= 0)
		return load_set(settings->local->load, setting, value, why);
	err = config_change(settings->config, key, value, why);
	limits_publish(settings->local->cluster, &settings->config->limits);
	return err;
}

static char *show(const struct settings *settings, const char *key)
{
	return config_show(settings->config, load_backend_settings(&settings->local->load->backend),
			   key);
}

int handle_get(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;
	char key[CONFIG_KEY_SIZE], problem[TEXT_SIZE];
	json_t *values = json_object();

	for (unsigned int i = 0; config_key(i, key); i++) {
		char *value = !*args->key || !strcmp(key, args->key) ? show(part, key) : NULL;

		if (value)
			json_object_set_new(values, key, json_text(value));
		free(value);
	}
	if (json_object_size(values))
		return answer_json_text(request, values);
	json_decref(values);
	format_into(problem, "there is no setting '%s'", args->key);
	return config_unknown_key(args->key, problem, &request->error);
}

int handle_set(void *part, struct request *request)
{
	const Wire__KeyValue *args = request->args;
	struct settings *settings = part;

	/* The labels are checked too, which they cannot be when the file is read. */
	if (!strcmp(args->key, "placement.order") &&
	    order_check(args->value, settings->local->cluster, &request->error))
		return -EINVAL;
	return apply(settings, args->key, args->value, &request->error);
}

/* A NULL @text removes what was saved. */
static int store(struct settings *settings, const char *key, const char *text, struct error *error)
{
	char fact[FACT_SIZE];

	format_into(fact, FACT_FORMAT, key);
	return journal_set_fact(settings->local->journal, fact, text, error);
}

static int save(struct settings *settings, const char *key, const char *file_value,
		struct error *error)
{
	char *value = show(settings, key);
	char *text = strcmp(value, file_value) ? format_text("%s\n%s", file_value, value) : NULL;
	int err = store(settings, key, text, error);

	free(text);
	free(value);
	return err;
}

int handle_save(void *part, struct request *request)
{
	const char *wanted = ((const Wire__KeyValue *)request->args)->key;
	struct settings *settings = part;
	struct journal *journal = settings->local->journal;
	char key[CONFIG_KEY_SIZE];
	bool found = false;
	int err = 0;

	if (!journal->database)
		return error_set(&request->error, ENOENT, "it has no journal to save in: %s",
				 journal->why_not.text);
	for (unsigned int i = 0; !err && config_key(i, key); i++) {
		if (*wanted && strcmp(key, wanted) != 0)
			continue;
		found = true;
		err = save(settings, key, settings->file_values[i], &request->error);
	}
	if (!found)
		return config_unknown_key(wanted, "no such setting", &request->error);
	return err;
}

static bool file_has_changed(const char *key, const char *then, const char *now)
{
	/* That is only a change of the default since release 0.1.0. */
	if (!strcmp(key, "load.rule") && !strcmp(then, "runqueue") && !strcmp(now, "auto"))
		return false;
	return strcmp(then, now) != 0;
}

static void restore(struct settings *settings, const char *key, const char *file_value)
{
	char fact[FACT_SIZE], *text, *value;
	struct error why;

	format_into(fact, FACT_FORMAT, key);
	text = journal_fact(settings->local->journal, fact);
	value = text ? strchr(text, '\n') : NULL;
	if (value)
		*value++ = '\0';
	if (value && file_has_changed(key, text, file_value)) {
		say("dropping the saved %s, since the file has changed it", key);
		store(settings, key, NULL, &why);
		/* The module may still have the saved value, and would prefer it. */
		apply(settings, key, file_value, &why);
	} else if (value && apply(settings, key, value, &why)) {
		say("ignoring the saved %s: %s", key, why.text);
	} else if (value) {
		say("%s = %s, as saved", key, value);
	}
	free(text);
}

void settings_init(struct settings *settings)
{
	char key[CONFIG_KEY_SIZE];

	for (unsigned int i = 0; config_key(i, key); i++) {
		settings->file_values = grow_array(settings->file_values, i,
						   sizeof(*settings->file_values));
		settings->file_values[i] = config_show(settings->config, &settings->config->load,
						       key);
		restore(settings, key, settings->file_values[i]);
	}
}

void settings_exit(struct settings *settings)
{
	char key[CONFIG_KEY_SIZE];

	for (unsigned int i = 0; config_key(i, key); i++)
		free(settings->file_values[i]);
	free(settings->file_values);
}

static void take_edit(struct settings *settings, const char *key, const char *value,
		      char **file_value)
{
	struct error why;

	if (apply(settings, key, value, &why)) {
		say("%s stays as it was: %s", key, why.text);
		return;
	}
	say("%s = %s, as the file now has it", key, value);
	store(settings, key, NULL, &why);
	free(*file_value);
	*file_value = must(strdup(value));
}

void settings_reload(void *context)
{
	struct settings *settings = context;
	char key[CONFIG_KEY_SIZE];
	struct config edited;
	struct error error;
	int err = config_read(&edited, settings->config->path, &error);

	/* A new role waits for a restart, and so must the default that follows from it. */
	if (!edited.has_max_share)
		edited.load.value[LS_GANG_MAX_SHARE] = config_default_share(settings->config);
	for (unsigned int i = 0; !err && config_key(i, key); i++) {
		char *value = config_show(&edited, &edited.load, key);

		if (strcmp(value, settings->file_values[i]) != 0)
			take_edit(settings, key, value, &settings->file_values[i]);
		free(value);
	}
	if (err)
		say("not reloading: %s", error.text);
	else
		say("reloaded the configuration");
	config_exit(&edited);
}
