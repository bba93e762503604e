/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each kind of setting may hold. All return 0, or -EINVAL and what was expected. */
#ifndef LOADSHARE_AGENT_COMMON_CONFIG_VALUES_H
#define LOADSHARE_AGENT_COMMON_CONFIG_VALUES_H

#include "base/error.h"

/* As jobs.gpus. */
#define NO_GPUS "none"

typedef int value_check_fn(const char *value, struct error *why);

value_check_fn check_nothing, check_not_empty, check_socket, check_labels, check_gpus,
	check_address, check_optional_address, check_addresses, check_directories, check_order,
	check_ports;

/* Reads "FIRST-LAST", one port, or "any", which gives two zeros. False for any other text. */
bool parse_port_range(const char *text, u32 *first, u32 *last);

#endif
