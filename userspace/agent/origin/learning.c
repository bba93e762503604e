// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/origin/learning.h"

#include <signal.h>
#include <sys/wait.h>
#include <utlist.h>

#include "agent/origin/saved_stats.h"
#include "base/program.h"
#include "policy/suspects.h"

#define SAVE_NS NSEC_PER_SEC
#define USERS_NAMED 3

static void save(void *context)
{
	struct learning *learning = context;
	bool has_more;

	suspects_review(learning->placer, clock_ns());
	has_more = saved_stats_write(learning);
	if (has_more || learning->placer->suspicion_count)
		watch_within(&learning->save, SAVE_NS);
}

/* These signals come from the user, a terminal or a reader. A shell turns them into 128 more. */
static bool was_interrupted(int status)
{
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;

	return number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGPIPE ||
	       number == SIGTERM;
}

void learning_add_outcome(struct learning *learning, struct placement *job, const Wire__Record *end,
			  u64 length_ns, u64 limit_ns)
{
	struct outcome outcome = { .has_succeeded = !end->status,
				   .length_ns = min(length_ns, clock_ns() - job->started_ns),
				   .cpu_ns = min((u64)end->cpu_us, TIME_MAX_MS * 1000) *
					     NSEC_PER_USEC,
				   .memory = end->peak_memory };

	if (end->status < 0 || was_interrupted(end->status) ||
	    (end->status && limit_ns && length_ns >= limit_ns))
		return;
	placer_learn(learning->placer, job, outcome, clock_ns());
	watch_within(&learning->save, SAVE_NS);
}

static void tell_watchers(void *context, unsigned int node, const struct suspicion *suspicion)
{
	struct learning *learning = context;
	struct cluster *cluster = learning->cluster;
	Wire__Suspicion message = suspicion_to_wire(suspicion);

	message.node = cluster->members[node]->name;
	if (!suspicion->failures)
		say("a job of %s has succeeded on %s again", suspicion->user, message.node);
	else if (suspicion->scope == SCOPE_ALL && !suspicion->failed_trials)
		say("%u jobs of %s in a row have failed on %s, though they run elsewhere",
		    suspicion->failures, suspicion->user, message.node);
	for (unsigned int i = 1; i < cluster->member_count; i++)
		if (member_gets_our_status(cluster->members[i]))
			cluster_tell(cluster->members[i], .suspicion = &message);
}

void learning_receive(struct learning *learning, const Wire__Suspicion *suspicion)
{
	const struct member *node = cluster_find(learning->cluster, suspicion->node);

	if (node)
		suspicion_adopt_from_wire(learning->placer, node->index, suspicion);
	watch_within(&learning->save, SAVE_NS);
}

static bool is_first_of_user(const struct suspicion *list, const struct suspicion *suspicion)
{
	while (!list->scope || strcmp(list->user, suspicion->user) != 0)
		list = list->next;
	return list == suspicion;
}

bool learning_describe_suspect(const struct learning *learning, const struct member *node,
			       char text[TEXT_SIZE])
{
	const struct suspicion *list = learning->placer->nodes[node->index].suspicions, *suspicion;
	char users[USERS_NAMED * (USER_NAME_SIZE + 2) + 16] = "";
	unsigned int count = 0;

	DL_FOREACH(list, suspicion)
		if (suspicion->scope && is_first_of_user(list, suspicion) && count++ <= USERS_NAMED)
			append_into(users, "%s%s", count > 1 ? ", " : "",
				    count > USERS_NAMED ? "others" : suspicion->user);
	snprintf(text, TEXT_SIZE, "it fails jobs of %s that run on other nodes", users);
	return count;
}

void learning_init(struct learning *learning, struct cluster *cluster, struct journal *journal,
		   struct placer *placer)
{
	*learning = (struct learning){ .cluster = cluster, .journal = journal, .placer = placer };
	placer->tell = tell_watchers;
	placer->context = learning;
	watch_timer(&learning->save, cluster->loop, save, learning);
}

void learning_restore(struct learning *learning)
{
	saved_stats_read(learning);
	if (learning->placer->suspicion_count)
		watch_within(&learning->save, SAVE_NS);
}

void learning_exit(struct learning *learning)
{
	watch_stop(&learning->save);
	while (saved_stats_write(learning))
		;
}
