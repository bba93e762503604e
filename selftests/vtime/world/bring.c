// SPDX-License-Identifier: GPL-2.0-or-later
/* In place of supervisor/bring.c. No job in this world brings its directories. */
#include "supervisor/bring.h"

#include "world.h"

int bring_enter(struct bring *bring, const Wire__Start *start, const struct node_info *info,
		struct error *error)
{
	expect(!start->bring_timeout_ms);
	return 0;
}

int bring_refresh(struct bring *bring, struct error *error)
{
	return 0;
}

int bring_sync(struct bring *bring, struct error *error)
{
	return 0;
}

void bring_release(struct bring *bring)
{
}

void bring_hurry(struct bring *bring)
{
}
