// SPDX-License-Identifier: GPL-2.0-or-later
#include "settings.h"

#define WHOLE(n) (LOADSHARE_UNIT * (n))
#define BLANKS " \t\r\n"

const struct ls_descriptor ls_descriptors[LOADSHARE_D_MAX + 1] = {
	[LOADSHARE_D_RUNQUEUE] = { "runqueue", WHOLE(1), .counts_tasks = true },
	[LOADSHARE_D_LOADAVG] = { "loadavg", WHOLE(1) },
	[LOADSHARE_D_JOBS] = { "jobs", WHOLE(1), .counts_tasks = true },
	[LOADSHARE_D_SYSCALLS] = { "syscalls", WHOLE(50000) },
	[LOADSHARE_D_CONTEXT_SWITCHES] = { "context_switches", WHOLE(10000) },
	[LOADSHARE_D_PAGE_FAULTS] = { "page_faults", WHOLE(50000) },
	[LOADSHARE_D_MAJOR_FAULTS] = { "major_faults", WHOLE(100) },
	[LOADSHARE_D_FREE_MEMORY] = { "free_memory", WHOLE(128), .inverted = true },
	[LOADSHARE_D_IDLE] = { "idle", WHOLE(5), .inverted = true },
	[LOADSHARE_D_CPU_PRESSURE] = { "cpu_pressure", WHOLE(50) },
	[LOADSHARE_D_MEMORY_PRESSURE] = { "memory_pressure", WHOLE(20) },
	[LOADSHARE_D_IO_PRESSURE] = { "io_pressure", WHOLE(50) },
};

struct range {
	u64 min, max;
	const char *message;
	bool whole;
};

static const struct range percentage = { 0, WHOLE(100), "expected a percentage from 0 to 100" };
static const struct range duration = { WHOLE(100), WHOLE(600000),
				       "expected milliseconds from 100 to 600000" };
static const struct range level = { 0, LOADSHARE_VALUE_MAX,
				    "expected a decimal such as 1.5, from 0 to 1000000000" };
static const struct range cycle = { WHOLE(LOADSHARE_CYCLE_MIN_MS), WHOLE(LOADSHARE_CYCLE_MAX_MS),
				    "expected whole milliseconds from 5 to 1000", .whole = true };
static const struct range share = { 0, WHOLE(LOADSHARE_SHARE_MAX),
				    "expected a whole percentage from 0 to 90", .whole = true };
/* Small enough that the weighted sum of all descriptors fits 64 bits. */
static const struct range weight = { 0, WHOLE(1000),
				     "expected a decimal such as 0.5, from 0 to 1000" };

static const struct {
	const char *file;
	u64 initial;
	const struct range *range;
	const char *directory;
} scalars[] = {
	[LS_RULE] = { "rule" },
	[LS_HYSTERESIS] = { "hysteresis", WHOLE(10), &percentage },
	[LS_STALE_MS] = { "stale_ms", WHOLE(3000), &duration },
	[LS_RESERVE_MS] = { "reserve_ms", WHOLE(5000), &duration },
	[LS_GANG_CYCLE_MS] = { "cycle_ms", WHOLE(50), &cycle, "gang" },
	[LS_GANG_MAX_SHARE] = { "max_share", WHOLE(80), &share, "gang" },
	[LS_THRESHOLD_SUM] = { "sum", WHOLE(1), &level, "threshold" },
};

static const char *const rule_words[] = {
	[LS_RULE_ONE] = "",    [LS_RULE_ANY] = "any",	[LS_RULE_ALL] = "all",
	[LS_RULE_SUM] = "sum", [LS_RULE_AUTO] = "auto",
};

static bool is_weight(unsigned int setting)
{
	return setting > LS_THRESHOLD(LOADSHARE_D_MAX);
}

static const struct range *range_of(unsigned int setting)
{
	if (setting < ARRAY_SIZE(scalars))
		return scalars[setting].range;
	if (is_weight(setting))
		return &weight;
	if (BIT(setting - LS_THRESHOLD(0)) & (BIT(LOADSHARE_D_IDLE) | LS_PRESSURES))
		return &percentage;
	return &level;
}

static bool is_in_range(u64 value, const struct range *range)
{
	return value >= range->min && value <= range->max &&
	       (!range->whole || WHOLE(div_u64(value, LOADSHARE_UNIT)) == value);
}

void ls_settings_init(struct ls_settings *settings)
{
	*settings = (struct ls_settings){ .rule_kind = LS_RULE_AUTO };
	for (unsigned int i = 0; i < ARRAY_SIZE(scalars); i++)
		settings->value[i] = scalars[i].initial;
	for_each_descriptor(d)
		settings->value[LS_THRESHOLD(d)] = ls_descriptors[d].default_threshold;
	settings->value[LS_WEIGHT(LOADSHARE_D_RUNQUEUE)] = WHOLE(1);
}

u32 ls_settings_descriptors(const struct ls_settings *settings)
{
	u32 weighted = 0;

	if (settings->rule_kind == LS_RULE_AUTO)
		return BIT(LOADSHARE_D_RUNQUEUE);
	if (settings->rule_kind != LS_RULE_SUM)
		return settings->rule_descriptors;
	for_each_descriptor(d)
		if (settings->value[LS_WEIGHT(d)])
			weighted |= BIT(d);
	return weighted;
}

const char *ls_setting_directory(unsigned int setting)
{
	if (setting < ARRAY_SIZE(scalars))
		return scalars[setting].directory;
	return is_weight(setting) ? "weight" : "threshold";
}

const char *ls_setting_file(unsigned int setting)
{
	if (setting < ARRAY_SIZE(scalars))
		return scalars[setting].file;
	return ls_descriptors[setting - (is_weight(setting) ? LS_WEIGHT(0) : LS_THRESHOLD(0))].name;
}

void ls_setting_name(unsigned int setting, char name[LOADSHARE_TEXT_SIZE])
{
	const char *directory = ls_setting_directory(setting);

	snprintf(name, LOADSHARE_TEXT_SIZE, "%s%s%s", directory ?: "", directory ? "/" : "",
		 ls_setting_file(setting));
}

int ls_setting_find(const char *name)
{
	char candidate[LOADSHARE_TEXT_SIZE];

	for (int setting = 0; setting < LS_SETTING_COUNT; setting++) {
		ls_setting_name(setting, candidate);
		if (!strcmp(name, candidate))
			return setting;
	}
	return -ENOENT;
}

/* Digits past the third decimal place would be lost, so they have to be zeros. */
static int decimal_parse(const char *text, u64 *thousandths)
{
	const char *p = text + strspn(text, BLANKS);
	u32 place = LOADSHARE_UNIT;
	bool any_digit = false;
	u64 value = 0;

	for (; isdigit((u8)*p); p++) {
		value = value * 10 + WHOLE(*p - '0');
		if (value > LOADSHARE_VALUE_MAX)
			return -EINVAL;
		any_digit = true;
	}
	if (*p == '.') {
		for (p++; isdigit((u8)*p) && (place > 1 || *p == '0'); p++) {
			place /= 10;
			value += (u64)place * (*p - '0');
			any_digit = true;
		}
	}
	if (!any_digit || p[strspn(p, BLANKS)])
		return -EINVAL;
	*thousandths = value;
	return 0;
}

void ls_decimal_show(u64 thousandths, char text[LOADSHARE_TEXT_SIZE])
{
	u64 whole = div_u64(thousandths, LOADSHARE_UNIT);
	int length = snprintf(text, LOADSHARE_TEXT_SIZE, "%llu.%03u", whole,
			      (u32)(thousandths - WHOLE(whole)));

	while (text[length - 1] == '0')
		length--;
	if (text[length - 1] == '.')
		length--;
	text[length] = '\0';
}

/* If @word comes next, skips it and the blanks after it. */
static bool skip_word(const char **text, const char *word)
{
	size_t length = strcspn(*text, BLANKS);

	if (length != strlen(word) || strncmp(*text, word, length) != 0)
		return false;
	*text += length + strspn(*text + length, BLANKS);
	return true;
}

static unsigned int parse_descriptor(const char **text)
{
	for_each_descriptor(d)
		if (skip_word(text, ls_descriptors[d].name))
			return d;
	return 0;
}

/* Returns what is wrong with @text, or NULL. */
static const char *parse_rule(const char *text, enum ls_rule_kind *kind, u32 *descriptors)
{
	unsigned int count = 0, d;
	size_t length;

	text += strspn(text, BLANKS);
	for (*kind = LS_RULE_AUTO; *kind != LS_RULE_ONE; (*kind)--)
		if (skip_word(&text, rule_words[*kind]))
			break;
	length = strlen(rule_words[*kind]);
	for (*descriptors = 0; (d = parse_descriptor(&text)); count++) {
		if (!(*descriptors & BIT(d)))
			length += 1 + strlen(ls_descriptors[d].name);
		*descriptors |= BIT(d);
	}

	if (*text)
		return "unknown descriptor: use runqueue, loadavg, jobs, syscalls, context_switches, page_faults, major_faults, free_memory, idle, cpu_pressure, memory_pressure or io_pressure";
	if ((*kind >= LS_RULE_SUM) != (count == 0) || (*kind == LS_RULE_ONE && count > 1))
		return "expected one descriptor, 'any D1 D2...', 'all D1 D2...', 'sum' or 'auto'";
	if (length >= LOADSHARE_TEXT_SIZE)
		return "a rule has at most 127 bytes";
	return NULL;
}

void ls_setting_show(const struct ls_settings *settings, unsigned int setting,
		     char text[LOADSHARE_TEXT_SIZE])
{
	int length;

	if (setting != LS_RULE) {
		ls_decimal_show(settings->value[setting], text);
		return;
	}
	/* parse_rule() has refused a rule that would not fit. */
	length = snprintf(text, LOADSHARE_TEXT_SIZE, "%s", rule_words[settings->rule_kind]);
	for_each_descriptor(d)
		if (settings->rule_descriptors & BIT(d))
			length += snprintf(text + length, LOADSHARE_TEXT_SIZE - length, "%s%s",
					   length ? " " : "", ls_descriptors[d].name);
}

int ls_setting_store(struct ls_settings *settings, unsigned int setting, const char *text,
		     enum loadshare_authority authority, const char **why)
{
	const struct range *range = range_of(setting);
	enum ls_rule_kind kind = settings->rule_kind;
	u32 descriptors = settings->rule_descriptors;
	u64 value = 0;

	*why = NULL;
	if (setting == LS_RULE)
		*why = parse_rule(text, &kind, &descriptors);
	else if (decimal_parse(text, &value) || !is_in_range(value, range))
		*why = range->message;
	if (*why)
		return -EINVAL;
	if (authority < settings->authority[setting])
		return 0;

	settings->rule_kind = kind;
	settings->rule_descriptors = descriptors;
	settings->value[setting] = value;
	settings->authority[setting] = authority;
	return 1;
}

const char *ls_state_name(enum loadshare_state state)
{
	if (state == LOADSHARE_UNDERLOADED)
		return "underloaded";
	return state == LOADSHARE_OVERLOADED ? "overloaded" : "unknown";
}
