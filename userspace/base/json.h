/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reads an object's members as C values, and makes JSON of raw text, NAN and wait statuses. */
#ifndef LOADSHARE_BASE_JSON_H
#define LOADSHARE_BASE_JSON_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>

/* Each gives "", 0 or false for a member that is missing or of another type. */
static inline const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static inline double number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static inline bool flag_at(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

/* In text that is not UTF-8, every byte beyond ASCII becomes a question mark. */
static inline json_t *json_text(const char *text)
{
	json_t *value = json_string(text);
	char *copy = value ? NULL : strdup(text);

	if (!copy)
		return value;
	for (char *byte = copy; *byte; byte++)
		if (*byte & 0x80)
			*byte = '?';
	value = json_string(copy);
	free(copy);
	return value;
}

static inline json_t *json_text_or_null(const char *text)
{
	return *text ? json_text(text) : json_null();
}

static inline json_t *json_real_or_null(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

/* Seconds, or null for zero. */
static inline json_t *json_time(unsigned long long ms)
{
	return ms ? json_real((double)ms / 1000) : json_null();
}

/* Each is null unless the command ended in that way. @status is negative if it is not known. */
static inline json_t *json_exit_status(int status)
{
	return status >= 0 && WIFEXITED(status) ? json_integer(WEXITSTATUS(status)) : json_null();
}

static inline json_t *json_signal(int status)
{
	return status >= 0 && WIFSIGNALED(status) ? json_integer(WTERMSIG(status)) : json_null();
}

#endif
