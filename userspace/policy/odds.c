// SPDX-License-Identifier: GPL-2.0-or-later
#include "policy/odds.h"

#include <string.h>

#include "base/program.h"

static void normalize(struct odds *odds)
{
	double sum = 0;

	for (unsigned int i = 0; i < odds->size; i++)
		sum += odds->action[i].probability;
	for (unsigned int i = 0; i < odds->size; i++) {
		struct action_odds *action = &odds->action[i];

		/* Rewards can leave all to one action, which then leaves. */
		if (action->offered)
			action->probability = sum > 0 ? action->probability / sum :
							1.0 / odds->offered;
	}
}

void odds_offer(struct odds *odds, unsigned int action, bool offered)
{
	if (action >= odds->size) {
		odds->action = must(reallocarray(odds->action, action + 1, sizeof(*odds->action)));
		memset(odds->action + odds->size, 0,
		       (action + 1 - odds->size) * sizeof(*odds->action));
		odds->size = action + 1;
	}
	if (odds->action[action].offered == offered)
		return;

	odds->action[action].offered = offered;
	odds->action[action].probability = offered ? 1.0 / max(odds->offered, 1U) : 0;
	odds->offered += offered ? 1 : -1;
	normalize(odds);
}

void odds_learn(struct odds *odds, unsigned int action, bool success)
{
	double rest = 0;

	if (action >= odds->size || !odds->action[action].offered)
		return;
	for (unsigned int i = 0; i < odds->size; i++) {
		double *p = &odds->action[i].probability;

		if (i == action || !odds->action[i].offered)
			continue;
		if (success)
			*p -= ODDS_REWARD * *p;
		else
			*p += ODDS_PENALTY / (odds->offered - 1) - ODDS_PENALTY * *p;
		rest += *p;
	}
	odds->action[action].probability = max(1 - rest, 0.0);
	odds->action[action].rewards += success;
	odds->action[action].penalties += !success;
}

void odds_exit(struct odds *odds)
{
	free(odds->action);
}
