// SPDX-License-Identifier: LGPL-2.1-or-later
#include "job/id.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define HEX_DIGITS 16

struct job_id_text job_id_format(u64 id, bool is_task)
{
	struct job_id_text result;

	if (is_task)
		format_into(result.text, "%llu_%u", task_array(id), task_index(id));
	else
		format_into(result.text, id < JOB_NUMBER_END ? "%llu" : HEX_ID_FORMAT, id);
	return result;
}

u64 job_id_parse(const char *text)
{
	const char *rest = text + strspn(text, DIGITS);
	u64 number = strtoull(text, NULL, 10), index;

	if (strspn(text, DIGITS "abcdefABCDEF") == HEX_DIGITS && !text[HEX_DIGITS])
		return strtoull(text, NULL, 16);
	if (rest == text || !number || number >= JOB_NUMBER_END)
		return 0;
	if (!*rest)
		return number;
	if (*rest++ != '_' || !*rest || rest[strspn(rest, DIGITS)])
		return 0;
	index = strtoull(rest, NULL, 10);
	return index <= TASK_INDEX_MAX ? task_id(number, index) : 0;
}
