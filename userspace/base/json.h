/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Text of any bytes in JSON, which holds only UTF-8. */
#ifndef LOADSHARE_BASE_JSON_H
#define LOADSHARE_BASE_JSON_H

#include <jansson.h>
#include <string.h>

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

#endif
