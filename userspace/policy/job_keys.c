// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/job_keys.h"

#include "base/hash.h"

#define DIGITS "0123456789"

static u64 hash_program(const char *command, u64 seed)
{
	const char *end = strchrnul(command, ' ');
	u64 hash = seed;

	if (end - command >= 2 && !strncmp(end - 2, "sh -c ", 6)) {
		command = end + 4 + (end[4] == '\'');
		end = command + strcspn(command, " '");
	}
	for (; command < end; command++)
		if (!strchr(DIGITS, *command))
			hash = *command == '/' ? seed : hash_mix(hash + (u8)*command);
	return hash;
}

static u64 hash_without_numbers(const char *command, u64 hash)
{
	while (*command) {
		if (strchr(DIGITS, *command))
			command += strspn(command, DIGITS ".");
		else
			hash = hash_mix(hash + (u8)*command++);
	}
	return hash;
}

struct job_keys job_keys_from(const char *user, const char *directory, const char *command,
			      struct resources resources, u64 limit_ns)
{
	struct job_keys keys = { .user = hash_text(user, 0) };
	u64 asked =
		hash_mix(hash_mix(resources.memory) + ((u64)resources.gpus << 32 | resources.cpus));

	keys.program = hash_program(command, hash_mix(keys.user + 1));
	keys.similar = hash_without_numbers(command, hash_mix(keys.user + 2 + limit_ns));
	keys.command = hash_text(command, hash_text(directory, keys.similar + asked));
	return keys;
}
