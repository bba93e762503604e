/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times for the pairs of task and node that have never been tried, from those that have. */
#ifndef LOADSHARE_PLAN_GUESS_H
#define LOADSHARE_PLAN_GUESS_H

#include "plan/problem.h"

/* Fills in every pair that cannot run. Returns how many tasks had any time; at zero it does not. */
u32 problem_guess_times(struct problem *problem);

#endif
