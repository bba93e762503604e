/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The load descriptors and the settings for them and for gangs, with their text forms. sysfs,
 * netlink and the agent's configuration all come through here, so they accept the same things.
 */
#ifndef LOADSHARE_KMOD_SETTINGS_H
#define LOADSHARE_KMOD_SETTINGS_H

#include "portable.h"

#define for_each_descriptor(d) for (unsigned int d = 1; (d) <= LOADSHARE_D_MAX; (d)++)

#define LS_PRESSURES                                                        \
	(BIT(LOADSHARE_D_CPU_PRESSURE) | BIT(LOADSHARE_D_MEMORY_PRESSURE) | \
	 BIT(LOADSHARE_D_IO_PRESSURE))

struct ls_descriptor {
	const char *name;
	u64 default_threshold;
	/* Overload is a low value, not a high one. */
	bool inverted;
	/* Moves in steps of one task. */
	bool counts_tasks;
};

extern const struct ls_descriptor ls_descriptors[LOADSHARE_D_MAX + 1];

enum ls_setting {
	LS_RULE,
	LS_HYSTERESIS,
	LS_STALE_MS,
	LS_RESERVE_MS,
	LS_GANG_CYCLE_MS,
	LS_GANG_MAX_SHARE,
	LS_THRESHOLD_SUM,
	/* Then a threshold and a weight for each descriptor. */
	LS_SETTING_COUNT = LS_THRESHOLD_SUM + 2 * LOADSHARE_D_MAX + 1
};

#define LS_THRESHOLD(d) (LS_THRESHOLD_SUM + (d))
#define LS_WEIGHT(d) (LS_THRESHOLD_SUM + LOADSHARE_D_MAX + (d))

enum ls_rule_kind {
	LS_RULE_ONE,
	LS_RULE_ANY,
	LS_RULE_ALL,
	LS_RULE_SUM,
	/* The run queue, or a lack of memory. */
	LS_RULE_AUTO,
};

struct ls_settings {
	enum ls_rule_kind rule_kind;
	/* BIT() of each descriptor that the rule names. */
	u32 rule_descriptors;
	/* In thousandths. The entry for LS_RULE is unused. */
	u64 value[LS_SETTING_COUNT];
	enum loadshare_authority authority[LS_SETTING_COUNT];
};

void ls_settings_init(struct ls_settings *settings);

static inline u32 ls_setting_whole(const struct ls_settings *settings, unsigned int setting)
{
	return div_u64(settings->value[setting], LOADSHARE_UNIT);
}

/* BIT() of each descriptor without which the state is unknown. */
u32 ls_settings_descriptors(const struct ls_settings *settings);

/* A setting's name is its path in sysfs: "rule", or "threshold" and "idle" joined by a slash. */
const char *ls_setting_directory(unsigned int setting);
const char *ls_setting_file(unsigned int setting);
void ls_setting_name(unsigned int setting, char name[LOADSHARE_TEXT_SIZE]);
int ls_setting_find(const char *name);

void ls_setting_show(const struct ls_settings *settings, unsigned int setting,
		     char text[LOADSHARE_TEXT_SIZE]);

/*
 * Returns 1 if stored, or 0 if an earlier write had more authority. Bad text changes nothing, and
 * returns -EINVAL with a string constant in @why.
 */
int ls_setting_store(struct ls_settings *settings, unsigned int setting, const char *text,
		     enum loadshare_authority authority, const char **why);

void ls_decimal_show(u64 thousandths, char text[LOADSHARE_TEXT_SIZE]);

const char *ls_state_name(enum loadshare_state state);

#endif
