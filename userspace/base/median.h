/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef LOADSHARE_BASE_MEDIAN_H
#define LOADSHARE_BASE_MEDIAN_H

#include <stdlib.h>

#include "base/base.h"

static inline int compare_floats(const void *a, const void *b)
{
	return ORDER(*(const float *)a, *(const float *)b);
}

/* Sorts @values. Of an even number it is the upper of the middle two, and of none it is zero. */
static inline float median(float *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_floats);
	return count ? values[count / 2] : 0;
}

#endif
