/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policies' settings, which have the same names, defaults and limits live and simulated. */
#ifndef LOADSHARE_POLICY_TUNING_H
#define LOADSHARE_POLICY_TUNING_H

#include "policy/partial_view.h"

/* The most nodes that a policy tries one by one. */
#define TRIES_MAX 16

/* Each is NUMBER(name, default, least, most), and its key is "placement." and the name. */
/* clang-format off */
#define TUNING_NUMBERS(NUMBER) \
	NUMBER(hold_ms, 2000, 0, 3600000) \
	NUMBER(long_hold_s, 86400, 0, 604800) \
	NUMBER(transfer_limit, 1, 0, TRIES_MAX) \
	NUMBER(probe_limit, 3, 0, TRIES_MAX) \
	NUMBER(failure_threshold, 0, 0, 1000) \
	NUMBER(backoff_ms, 60000, 0, 3600000) \
	NUMBER(second_threshold, 0, 0, 1000) \
	NUMBER(group_size, 32, 2, MEMBERS_MAX)
/* clang-format on */

#define TUNING_FIELD(name, ...) u32 name;
#define TUNING_DEFAULT(name, initial, ...) .name = (initial),

struct tuning {
	u32 learn;
	TUNING_NUMBERS(TUNING_FIELD)
};

#define TUNING_DEFAULTS ((struct tuning){ .learn = true, TUNING_NUMBERS(TUNING_DEFAULT) })

#endif
