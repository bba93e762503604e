/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Random numbers for the searches, which spend much of their time drawing. Any state will do. */
#ifndef LOADSHARE_PLAN_DICE_H
#define LOADSHARE_PLAN_DICE_H

#include "base/hash.h"

/* From zero to @sides - 1. */
static inline u32 roll(u64 *dice, u32 sides)
{
	return (hash_mix(*dice += 0x9e3779b97f4a7c15ULL) >> 32) * sides >> 32;
}

#endif
