/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Line charts as SVG: panels one above another, which share their lines' names and an x axis. */
#ifndef LOADSHARE_LSCTL_CHART_H
#define LOADSHARE_LSCTL_CHART_H

#include <stdio.h>

struct chart {
	/* Any text is safe. */
	const char *title, *x_title;
	const char *const *panel_titles, *const *line_names;
	size_t panels, lines, points;
	/* None is negative. There is an x for each point, and a y by panel, then line, then point.
	 */
	const double *x, *y;
};

void chart_write(const struct chart *chart, FILE *file);

#endif
