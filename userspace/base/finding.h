/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One result of "lsctl doctor", as the JSON that agents and lsctl both make. */
#ifndef LOADSHARE_BASE_FINDING_H
#define LOADSHARE_BASE_FINDING_H

#include <stdarg.h>

#include "base/base.h"
#include "base/json.h"

static inline __printf(4, 5) json_t *finding_new(const char *check, const char *status,
						 const char *remedy, const char *format, ...)
{
	va_list arguments;
	char text[TEXT_SIZE];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return json_pack("{ss ss so ss?}", "check", check, "status", status, "text",
			 json_text(text), "cure", remedy);
}

#define finding_ok(check, ...) finding_new(check, "ok", NULL, __VA_ARGS__)
#define finding_skipped(check, ...) finding_new(check, "skipped", NULL, __VA_ARGS__)
#define finding_warning(check, remedy, ...) finding_new(check, "warning", remedy, __VA_ARGS__)
#define finding_problem(check, remedy, ...) finding_new(check, "problem", remedy, __VA_ARGS__)

#endif
