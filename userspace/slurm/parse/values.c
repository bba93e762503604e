// SPDX-License-Identifier: GPL-2.0-or-later
#include "slurm/parse/values.h"

#include <stdlib.h>

#include "base/units.h"
#include "base/words.h"

#define DAY_S 86400
#define MINUTES_MAX (3650ULL * 24 * 60ULL)

/* Steps over a number of up to 12 digits. */
static bool take_number(const char **text, u64 *number)
{
	size_t digits = strspn(*text, "0123456789");

	*number = strtoull(*text, NULL, 10);
	*text += digits;
	return digits && digits <= 12;
}

static bool take(const char **text, const char *start)
{
	bool is_there = !strncasecmp(*text, start, strlen(start));

	*text += is_there ? strlen(start) : 0;
	return is_there;
}

int slurm_parse_time(const char *text, u32 *minutes, struct error *why)
{
	bool has_days = strchr(text, '-'), is_valid = true;
	u64 days = 0, part[3] = {}, seconds;
	size_t count = 0;

	*minutes = 0;
	if (!strcasecmp(text, "infinite") || !strcasecmp(text, "unlimited") || !strcmp(text, "-1"))
		return 0;
	if (has_days)
		is_valid = take_number(&text, &days) && take(&text, "-");
	do
		is_valid = is_valid && take_number(&text, &part[count++]);
	while (is_valid && count < ARRAY_SIZE(part) && take(&text, ":"));
	if (!is_valid || *text)
		return error_set(why, EINVAL, "expected MINUTES, H:MM:SS or DAYS-H:MM:SS");
	if (has_days || count == 3)
		seconds = days * DAY_S + part[0] * 3600 + part[1] * 60 + part[2];
	else
		seconds = part[0] * 60 + part[1];
	if (seconds > MINUTES_MAX * 60)
		return error_set(why, EINVAL, "expected at most ten years");
	*minutes = (seconds + 59) / 60;
	return 0;
}

int slurm_parse_memory(const char *text, u64 *mib, struct error *why)
{
	static const char *const units[] = { "K", "M", "G", "T" };
	bool is_valid = take_number(&text, mib);
	size_t unit = *text ? 0 : 1;

	while (*text && unit < ARRAY_SIZE(units) && !take(&text, units[unit]))
		unit++;
	take(&text, "B");
	if (!is_valid || *text || unit == ARRAY_SIZE(units) || *mib >> (50 - 10 * unit))
		return error_set(why, EINVAL, "expected a whole number, with K, M, G or T");
	*mib = ((*mib << (10 * unit)) + 1023) >> 10;
	return 0;
}

int slurm_parse_range(const char *text, u32 *least, u32 *most, struct error *why)
{
	u64 first, last;
	bool is_valid = take_number(&text, &first);

	last = first;
	if (take(&text, "-"))
		is_valid &= take_number(&text, &last);
	if (!is_valid || *text || !first || first > last || last > COUNT_MAX)
		return error_set(why, EINVAL, "expected a number or LEAST-MOST");
	*least = first;
	*most = last;
	return 0;
}

int slurm_parse_gpus(const char *text, struct gpu_request *gpus, struct error *why)
{
	const char *colon = strchr(text, ':');

	format_into(gpus->type, "%.*s", colon ? (int)(colon - text) : 0, text);
	if (parse_number(colon ? colon + 1 : text, 0, COUNT_MAX, &gpus->count, why))
		return error_set(why, EINVAL, "expected COUNT or TYPE:COUNT, for one type of GPU");
	return 0;
}

int slurm_parse_gres(const char *text, struct gpu_request *gpus, struct error *why)
{
	*gpus = (struct gpu_request){ .count = strcasecmp(text, "none") != 0 };
	take(&text, "gres:");
	if (!gpus->count || !strcmp(text, "gpu"))
		return 0;
	if (!take(&text, "gpu:") || !*text || strchr(text, ','))
		return error_set(why, EINVAL, "the only generic resource is gpu[:TYPE][:COUNT]");
	if (strchr(text, ':') || !text[strspn(text, "0123456789")])
		return slurm_parse_gpus(text, gpus, why);
	copy_text(gpus->type, text);
	return 0;
}

int slurm_parse_warning(const char *text, struct time_warning *warning, struct error *why)
{
	const char *at = strchrnul(text, '@');
	char name[32];

	*warning = (struct time_warning){ .seconds = 60, .is_for_script = take(&text, "B:") };
	format_into(name, "%.*s", (int)(at - text), text);
	return parse_signal(name, &warning->signal, why) ?:
		       *at ? parse_number(at + 1, 0, 65535, &warning->seconds, why) :
			     0;
}

/* "-2days", "+90" or "". */
static bool add_offset(const char *text, time_t *date)
{
	static const struct {
		const char *names;
		int seconds;
	} units[] = { { "second seconds", 1 },
		      { "minute minutes", 60 },
		      { "hour hours", 3600 },
		      { "day days", DAY_S },
		      { "week weeks", 7 * DAY_S } };
	time_t sign = take(&text, "-") ? -1 : take(&text, "+"), unit = 0;
	u64 count;

	if (!sign || !take_number(&text, &count))
		return !sign && !*text;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (has_word(units[i].names, *text ? text : "seconds"))
			unit = units[i].seconds;
	*date += sign * (time_t)count * unit;
	return unit;
}

int slurm_parse_date(const char *text, time_t now, time_t *date, struct error *why)
{
	static const struct {
		const char *format;
		int days, hours;
	} forms[] = {
		{ "%Y-%m-%dT%T" }, { "%Y-%m-%dT%R" },	{ "%Y-%m-%d-%T" }, { "%Y-%m-%d-%R" },
		{ "%Y-%m-%d" },	   { "%D-%T" },		{ "%D-%R" },	   { "%D" },
		{ "%m/%d-%T" },	   { "%m/%d-%R" },	{ "%m/%d" },	   { "%m.%d.%y" },
		{ "%m.%d" },	   { "%m%d" },		{ "%m%d%y" },	   { "%T" },
		{ "%R" },	   { "%I:%M %p" },	{ "today" },	   { "midnight" },
		{ "noon", 0, 12 }, { "yesterday", -1 }, { "tomorrow", 1 },
	};
	const char *offset = text, *end;
	struct tm parts;

	*date = now;
	if (take(&offset, "now") && add_offset(offset, date))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		localtime_r(&now, &parts);
		parts.tm_mday += forms[i].days;
		parts.tm_hour = forms[i].hours;
		parts.tm_min = parts.tm_sec = 0;
		parts.tm_isdst = -1;
		end = strptime(text, forms[i].format, &parts);
		if (end && !*end) {
			*date = mktime(&parts);
			return 0;
		}
	}
	return error_set(why, EINVAL, "expected YYYY-MM-DD[THH:MM[:SS]], HH:MM or now-COUNTdays");
}
