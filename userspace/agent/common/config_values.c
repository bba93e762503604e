// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/config_values.h"

#include <stdlib.h>

#include "agent/common/node_expr.h"
#include "base/units.h"
#include "base/words.h"
#include "cluster/address.h"
#include "cluster/status.h"
#include "wire/link.h"

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static int check_each(const char *list, value_check_fn *check, struct error *why)
{
	char word[PATH_MAX];
	int err = 0;

	while (!err && next_word(&list, word))
		err = check(word, why);
	return err;
}

int check_nothing(const char *value, struct error *why)
{
	return 0;
}

int check_not_empty(const char *value, struct error *why)
{
	return *value ? 0 : error_set(why, EINVAL, "expected a value");
}

int check_socket(const char *value, struct error *why)
{
	struct sockaddr_un address;

	if (link_address(&address, value))
		return error_set(why, EINVAL, "a socket's path has at most %zu bytes",
				 sizeof(address.sun_path) - 1);
	return check_not_empty(value, why);
}

static int check_label(const char *value, struct error *why)
{
	if (consists_of(value, WORD_CHARACTERS) && !isdigit((u8)*value))
		return 0;
	return error_set(
		why, EINVAL,
		"'%s' is not a label: use letters, underscores and, after the first, digits",
		value);
}

int check_labels(const char *value, struct error *why)
{
	if (strlen(value) >= LABELS_SIZE)
		return error_set(why, EINVAL, "expected at most %d bytes in all", LABELS_SIZE - 1);
	return check_each(value, check_label, why);
}

int check_gpus(const char *value, struct error *why)
{
	char word[PATH_MAX];

	if (count_words(value) > GPUS_MAX)
		return error_set(why, EINVAL, "expected at most %d", GPUS_MAX);
	if (has_word(value, NO_GPUS) && strcmp(value, NO_GPUS) != 0)
		return error_set(why, EINVAL, "expected " NO_GPUS " alone, or a list of GPUs");
	while (next_word(&value, word)) {
		if (!consists_of(word, WORD_CHARACTERS "-/"))
			return error_set(why, EINVAL, "'%s' is not a GPU's index or UUID", word);
		if (has_word(value, word))
			return error_set(why, EINVAL, "'%s' is listed twice", word);
	}
	return 0;
}

int check_address(const char *value, struct error *why)
{
	return address_read(value, &(struct host_port){}, why);
}

int check_optional_address(const char *value, struct error *why)
{
	return *value ? check_address(value, why) : 0;
}

int check_addresses(const char *value, struct error *why)
{
	return check_each(value, check_address, why);
}

static int check_directory(const char *value, struct error *why)
{
	return *value == '/' ? 0 : error_set(why, EINVAL, "'%s' is not an absolute path", value);
}

int check_directories(const char *value, struct error *why)
{
	return check_each(value, check_directory, why);
}

int check_order(const char *value, struct error *why)
{
	return order_check(value, NULL, why);
}

bool parse_port_range(const char *text, u32 *first, u32 *last)
{
	const char *dash = strchr(text, '-');
	struct error ignored;
	char start[16];

	*first = *last = 0;
	format_into(start, "%.*s", (int)strcspn(text, "-"), text);
	return !strcmp(text, "any") ||
	       (!parse_number(start, 1024, 65535, first, &ignored) &&
		!parse_number(dash ? dash + 1 : text, *first, 65535, last, &ignored));
}

int check_ports(const char *value, struct error *why)
{
	u32 first, last;

	if (!strcmp(value, "none") || parse_port_range(value, &first, &last))
		return 0;
	return error_set(why, EINVAL,
			 "expected any, none, or ports from 1024 up, such as 7402-7420");
}
