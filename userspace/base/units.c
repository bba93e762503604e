// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/units.h"

#include <signal.h>
#include <stdlib.h>

#define DIGITS "0123456789"
/* Far above any real size or time, and far from overflow when summed. */
#define AMOUNT_MAX 1e15

struct unit {
	const char *name;
	u64 factor;
};

/* Largest first. */
static const struct unit sizes[] = {
	{ "T", 1ULL << 40 }, { "G", 1 << 30 }, { "M", 1 << 20 }, { "K", 1 << 10 }, { "B", 1 }, {},
};
static const struct unit times[] = {
	{ "d", 86400000 }, { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 }, {},
};

int parse_number(const char *text, u32 least, u32 most, u32 *number, struct error *why)
{
	u64 parsed = strtoull(text, NULL, 10);

	if (!*text || text[strspn(text, DIGITS)] || parsed < least || parsed > most)
		return error_set(why, EINVAL, "expected a whole number from %u to %u", least, most);
	*number = parsed;
	return 0;
}

int parse_integer(const char *text, u32 most, int *number, struct error *why)
{
	u32 size = 0;

	if (parse_number(text + (*text == '-'), 0, most, &size, why))
		return error_set(why, EINVAL, "expected a whole number from -%u to %u", most, most);
	*number = *text == '-' ? -(int)size : (int)size;
	return 0;
}

int parse_signal(const char *text, int *number, struct error *why)
{
	const char *name = strncasecmp(text, "SIG", 3) ? text : text + 3;
	u32 given = 0;

	parse_number(text, 1, NSIG - 1, &given, why);
	for (*number = 1; *number < NSIG; ++*number)
		if ((u32)*number == given ||
		    (sigabbrev_np(*number) && !strcasecmp(name, sigabbrev_np(*number))))
			return 0;
	return error_set(why, EINVAL, "expected a signal, such as USR1 or 15");
}

int parse_real(const char *text, double least, double most, double *number, struct error *why)
{
	char *end;

	*number = strtod(text, &end);
	if (end == text || *end || !(*number >= least && *number <= most))
		return error_set(why, EINVAL, "expected a number from %g to %g", least, most);
	return 0;
}

int parse_seconds(const char *text, double most, double *seconds, struct error *why)
{
	char *end;
	double number = strtod(text, &end), ms = !*end ? 1000 : !strcmp(end, "us") ? 0.001 : -1;

	for (const struct unit *unit = times; unit->name; unit++)
		if (!strcmp(end, unit->name))
			ms = (double)unit->factor;
	*seconds = number * ms / 1000;
	if (end == text || ms < 0 || !(*seconds >= 0 && *seconds <= most))
		return error_set(why, EINVAL,
				 "expected a time such as 1.5, 0.2ms or 20m, of at most %gs", most);
	return 0;
}

int parse_choice(const char *text, const char *const *words, u32 *choice, struct error *why)
{
	error_set(why, EINVAL, "'%s' is not supported; use", text);
	for (u32 i = 0; words[i]; i++) {
		if (!strcmp(text, words[i])) {
			*choice = i;
			return 0;
		}
		error_suggest(why, words[i], !i, !words[i + 1]);
	}
	return -EINVAL;
}

/* Steps over a decimal, or returns a negative. strtod() would follow the caller's locale. */
static double take_decimal(const char **text)
{
	double value = 0, scale = 1;

	if (!strspn(*text, DIGITS))
		return -1;
	for (; strspn(*text, DIGITS); ++*text)
		value = value * 10 + (**text - '0');
	if (**text == '.' && strspn(*text + 1, DIGITS))
		for (++*text; strspn(*text, DIGITS); ++*text)
			value += (**text - '0') * (scale /= 10);
	return value;
}

/* Steps over a decimal and the longest unit that follows, or returns a negative. */
static double take_amount(const char **text, const struct unit *units)
{
	double value = take_decimal(text);
	const struct unit *found = NULL;

	*text += strspn(*text, " ");
	for (; units->name; units++)
		if (!strncasecmp(*text, units->name, strlen(units->name)))
			found = units;
	if (!found)
		return -1;
	*text += strlen(found->name);
	return value * (double)found->factor;
}

static bool store(double amount, u64 *result)
{
	if (!(amount >= 0 && amount <= AMOUNT_MAX))
		return false;
	/* Round up, but not for the error of a decimal fraction in binary. */
	*result = (u64)amount;
	*result += amount - (double)*result > 0.001;
	return true;
}

int parse_size(const char *text, u64 *bytes, struct error *why)
{
	const char *rest = strcmp(text, "0") ? text : "0B";
	double amount = take_amount(&rest, sizes);

	if ((!*rest || !strcasecmp(rest, "B") || !strcasecmp(rest, "iB")) && store(amount, bytes))
		return 0;
	return error_set(why, EINVAL, "expected a size with its unit, such as 512M or 1.5G");
}

/*
 * Two fields are refused, since "1:30" is minutes to some tools and hours to others. After days,
 * as in Slurm's "1-12:30", the first field is hours.
 */
static double bare_or_clock_ms(const char *text)
{
	size_t digits = strspn(text, DIGITS);
	bool has_days = digits && text[digits] == '-';
	double days = has_days ? take_decimal(&text) : 0, total = 0, field;
	int count = 0;

	text += has_days;
	do {
		field = take_decimal(&text);
		total = total * 60 + field;
		count++;
	} while (field >= 0 && *text == ':' && text++);
	for (; has_days && count < 3; count++)
		total *= 60;
	return field < 0 || *text || (count != 1 && count != 3) ? -1 :
								  (days * 86400 + total) * 1000;
}

int parse_duration(const char *text, u64 *ms, struct error *why)
{
	double total = 0, amount;
	const char *rest = text;

	do {
		amount = take_amount(&rest, times);
		total += amount;
	} while (amount >= 0 && *rest);
	if (store(amount < 0 ? bare_or_clock_ms(text) : total, ms))
		return 0;
	return error_set(why, EINVAL,
			 "expected a time such as 90s, 1.5h, 1h30m, 1:30:00 or 2-12:00:00");
}

static char *show(u64 amount, const struct unit *unit, char text[UNITS_TEXT_SIZE])
{
	while (amount % unit->factor)
		unit++;
	snprintf(text, UNITS_TEXT_SIZE, "%llu%s", amount / unit->factor, amount ? unit->name : "");
	return text;
}

char *show_size(u64 bytes, char text[UNITS_TEXT_SIZE])
{
	return show(bytes, sizes, text);
}

char *show_duration(u64 ms, char text[UNITS_TEXT_SIZE])
{
	return show(ms, times, text);
}
