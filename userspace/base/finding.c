// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/finding.h"

#include <stdarg.h>

#include "base/error.h"

json_t *finding_new(const char *check, const char *status, const char *cure, const char *format,
		    ...)
{
	va_list arguments;
	struct error line;

	va_start(arguments, format);
	vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	return json_pack("{ss ss so ss?}", "check", check, "status", status, "text",
			 json_text(line.text), "cure", cure);
}
