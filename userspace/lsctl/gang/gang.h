/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands under "lsctl gang" share. */
#ifndef LOADSHARE_LSCTL_GANG_GANG_H
#define LOADSHARE_LSCTL_GANG_GANG_H

#include <sys/types.h>

#include "lsctl/common/launch.h"

extern const struct command command_gang_run, command_gang_alloc, command_gang_join,
	command_gang_list, command_gang_paging;

/* clang-format off */
#define SHARE_OPTIONS \
	{ "share", required_argument, NULL, OPTION_OWN }, \
	{ "priority", required_argument, NULL, OPTION_OWN }
/* clang-format on */

#define SHARE_OPTIONS_HELP                                                                 \
	"  --share PCT  run above ordinary processes for PCT of each cycle; by default,\n" \
	"               as much as the nodes allow\n"                                      \
	"  --priority P from 1 to 10, by default 5: gangs on one node get cycles in\n"     \
	"               proportion\n"

#define ALLOCATION_OPTIONS_HELP                                                                        \
	"  --ranks N    how many ranks\n"                                                              \
	"  --on A,B     use these nodes, even for more ranks than they have CPUs\n" SHARE_OPTIONS_HELP \
	"  --exclusive  wait until the nodes have no other job or gang, and admit none\n"              \
	"  --cpus N     CPUs for each rank\n"                                                          \
	"  --mem SIZE   memory to set aside for each rank\n"                                           \
	"  --time T     end it after T, such as 90s or 1h30m\n"                                        \
	"  --any-dir    accept any node with a directory of this name, shared or not\n"                \
	"  -n           give it no stdin\n"                                                            \
	"  -v           say where the ranks are\n"

void parse_gang_options(struct invocation *invocation, struct loadshare_gang *gang,
			const char *letters, const struct option *options,
			struct launch_flags *flags);

/* A gang that has its nodes, and the child that renews them until we close the pipe or die. */
struct allocation {
	struct loadshare_gang *gang;
	unsigned int ranks;
	struct launch_flags flags;
	pid_t renewer;
	int keepalive_fd;
	/* SIGCHLD was ignored when we started, so the ranks must ignore it too. */
	bool ignored_children;
};

/* Parses the options, waits for nodes and sets the environment. Returns 0 or an exit status. */
int allocation_begin(struct allocation *allocation, struct invocation *invocation);
void allocation_end(struct allocation *allocation);

/* Runs the command as each rank, or else once beside rank 0, and then ends the allocation. */
int run_in_gang(struct allocation *allocation, struct invocation *invocation, bool as_ranks);

#endif
