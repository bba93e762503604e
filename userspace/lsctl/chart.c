// SPDX-License-Identifier: GPL-2.0-or-later
#include "lsctl/chart.h"

#include <math.h>

#include "base/base.h"

#define WIDTH 900
#define LEFT 80
#define PLOT_WIDTH 630
#define TOP 40
#define PANEL_HEIGHT 170
#define PLOT_HEIGHT 115
#define TICKS_MAX 5

/* Okabe and Ito's, which colour-blind readers can tell apart. Further lines have
 * them again with dashes, and the rest are all grey. */
static const char *const colours[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				       "#e69f00", "#56b4e9", "#000000" };

/* From zero to @ticks times @step. */
struct axis {
	double step;
	int ticks;
};

static struct axis axis_for(const double *values, size_t count)
{
	static const double factors[] = { 2, 2.5, 2 };
	struct axis axis = { 0.001, 1 };
	double highest = 0;

	for (size_t i = 0; i < count; i++)
		highest = fmax(highest, values[i]);
	if (!highest)
		return (struct axis){ 1, 1 };
	for (size_t i = 0; axis.step * TICKS_MAX < highest; i++)
		axis.step *= factors[i % ARRAY_SIZE(factors)];
	while (axis.step * axis.ticks < highest)
		axis.ticks++;
	return axis;
}

static double fraction(struct axis axis, double value)
{
	return value / (axis.step * axis.ticks);
}

#define LINES_NAMED (2 * ARRAY_SIZE(colours))

/* Ends an element. */
static void write_stroke(FILE *file, size_t line)
{
	fprintf(file, " stroke='%s'%s/>\n",
		line < LINES_NAMED ? colours[line % ARRAY_SIZE(colours)] : "#bbbbbb",
		line / ARRAY_SIZE(colours) == 1 ? " stroke-dasharray='5 3'" : "");
}

/* XML can hold no control character, nor U+FFFE and U+FFFF, even as a reference. */
static void write_text(FILE *file, double x, double y, const char *attributes, const char *text)
{
	fprintf(file, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		bool is_noncharacter = at[0] == 0xef && at[1] == 0xbf && at[2] >= 0xbe;

		if (*at == '<' || *at == '>' || *at == '&')
			fprintf(file, "&#%d;", *at);
		else
			fputc(*at < ' ' || is_noncharacter ? '?' : *at, file);
		at += is_noncharacter ? 2 : 0;
	}
	fputs("</text>\n", file);
}

static void write_number(FILE *file, double x, double y, const char *attributes, double number)
{
	char text[32];

	snprintf(text, sizeof(text), "%.9g", number);
	write_text(file, x, y, attributes, text);
}

static void write_panel(const struct chart *chart, size_t panel, FILE *file)
{
	const double *values = chart->y + panel * chart->lines * chart->points;
	struct axis x = axis_for(chart->x, chart->points);
	struct axis y = axis_for(values, chart->lines * chart->points);
	double top = TOP + (double)panel * PANEL_HEIGHT + 30, bottom = top + PLOT_HEIGHT;

	write_text(file, LEFT, top - 10, "font-weight='bold'", chart->panel_titles[panel]);
	for (int i = 0; i <= y.ticks; i++) {
		double at = bottom - PLOT_HEIGHT * fraction(y, i * y.step);

		fprintf(file, "<path d='M%d %.1fh%d' stroke='#dddddd'/>\n", LEFT, at, PLOT_WIDTH);
		write_number(file, LEFT - 8, at + 4, "text-anchor='end'", i * y.step);
	}
	for (size_t i = 0; chart->point_names && i < chart->points; i++)
		write_text(file, LEFT + PLOT_WIDTH * fraction(x, chart->x[i]), bottom + 16,
			   "text-anchor='middle'", chart->point_names[i]);
	for (int i = 0; !chart->point_names && i <= x.ticks; i++)
		write_number(file, LEFT + PLOT_WIDTH * fraction(x, i * x.step), bottom + 16,
			     "text-anchor='middle'", i * x.step);
	/* The grey ones first, so that they hide none of the others. */
	for (size_t line = chart->lines; line--;) {
		const double *row = values + line * chart->points;

		fputs("<polyline fill='none' stroke-width='1.5' points='", file);
		for (size_t i = 0; i < chart->points; i++)
			if (!isnan(row[i]))
				fprintf(file, "%.1f,%.1f ",
					LEFT + PLOT_WIDTH * fraction(x, chart->x[i]),
					bottom - PLOT_HEIGHT * fraction(y, row[i]));
		fputc('\'', file);
		write_stroke(file, line);
	}
}

static void write_legend(const struct chart *chart, FILE *file)
{
	for (size_t line = 0; line < min(chart->lines, LINES_NAMED + 1); line++) {
		double x = LEFT + PLOT_WIDTH + 24, y = TOP + 34 + 20 * (double)line;

		fprintf(file, "<path d='M%.1f %.1fh16' stroke-width='3'", x, y - 4);
		write_stroke(file, line);
		write_text(file, x + 22, y, "",
			   line < LINES_NAMED ? chart->line_names[line] : "the rest");
	}
}

void chart_write(const struct chart *chart, FILE *file)
{
	size_t height = TOP + chart->panels * PANEL_HEIGHT + 24;

	fprintf(file,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu' font-size='12' font-family='sans-serif'>\n"
		"<rect width='100%%' height='100%%' fill='white'/>\n",
		WIDTH, height);
	write_text(file, LEFT, 26, "font-size='16'", chart->title);
	for (size_t panel = 0; panel < chart->panels; panel++)
		write_panel(chart, panel, file);
	write_text(file, LEFT + PLOT_WIDTH / 2.0, (double)height - 12, "text-anchor='middle'",
		   chart->x_title);
	write_legend(chart, file);
	fputs("</svg>\n", file);
}
