/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A time that varies, by its first two moments. */
#ifndef LOADSHARE_PLAN_MOMENTS_H
#define LOADSHARE_PLAN_MOMENTS_H

#include <math.h>

struct moments {
	double mean, variance;
};

/*
 * The later of two times, by Clark's formulas, which are exact for normal ones. Stores the chance
 * that it is @a. Its covariance with any third time is theirs, weighted by that.
 */
static inline struct moments moments_max(struct moments a, struct moments b, double covariance,
					 double *chance)
{
	double spread = sqrt(fmax(a.variance + b.variance - 2 * covariance, 0));
	double lead = a.mean - b.mean, density, gain, square;

	if (fabs(lead) >= 6 * spread) {
		*chance = lead >= 0;
		return lead >= 0 ? a : b;
	}
	*chance = erfc(-lead / spread * M_SQRT1_2) / 2;
	density = spread * exp(-lead * lead / (2 * spread * spread)) / sqrt(2 * M_PI);
	/* Both about b's mean, or a small variance would be lost in the squares of large means. */
	gain = lead * *chance + density;
	square = (lead * lead + a.variance) * *chance + b.variance * (1 - *chance) + lead * density;
	return (struct moments){ fmax(b.mean + gain, a.mean), fmax(square - gain * gain, 0) };
}

#endif
