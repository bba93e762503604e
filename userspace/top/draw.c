// SPDX-License-Identifier: GPL-2.0-or-later
#include "top/draw.h"

#include <langinfo.h>
#include <locale.h>
#include <wctype.h>

#include "top/top.h"

#define LOAD_NUMBER_WIDTH 5

static const struct {
	const char *name;
	attr_t style;
} states[] = {
	{ "down", STYLE_BAD },	      { "suspect", STYLE_BAD },	     { "draining", STYLE_NOTICE },
	{ "overloaded", STYLE_BUSY }, { "underloaded", STYLE_GOOD }, { "running", STYLE_GOOD },
	{ "queued", STYLE_BUSY },
};

static bool has_glyphs;

void draw_init_locale(void)
{
	/* Any other encoding would misread the agent's UTF-8. */
	if (!setlocale(LC_CTYPE, "") || strcmp(nl_langinfo(CODESET), "UTF-8") != 0)
		setlocale(LC_CTYPE, "C");
	/* The console's fonts lack the blocks. */
	has_glyphs = MB_CUR_MAX > 1 && strcmp(getenv("TERM") ?: "", "linux") != 0;
}

void draw_init_colours(void)
{
	if (!wants_colour() || !has_colors() || start_color() == ERR)
		return;
	use_default_colors();
	for (short colour = COLOR_RED; colour <= COLOR_CYAN; colour++)
		init_pair(colour, colour, -1);
}

const char *glyph(const char *unicode, const char *ascii)
{
	return has_glyphs ? unicode : ascii;
}

int state_rank(const char *state)
{
	size_t rank = 0;

	while (rank < ARRAY_SIZE(states) && strcmp(states[rank].name, state) != 0)
		rank++;
	return (int)rank;
}

attr_t state_style(const char *state)
{
	size_t rank = state_rank(state);

	return rank < ARRAY_SIZE(states) ? states[rank].style : A_NORMAL;
}

/* Decodes one character, and returns the text that follows it. */
static const char *next_character(const char *text, wchar_t *character)
{
	size_t size = 1;

	while ((text[size] & 0xc0) == 0x80)
		size++;
	if (mbrtowc(character, text, size, &(mbstate_t){}) != size || !iswprint(*character) ||
	    wcwidth(*character) < 0)
		*character = L'?';
	return text + size;
}

int text_width(const char *text)
{
	wchar_t character;
	int width = 0;

	while (*text) {
		text = next_character(text, &character);
		width += wcwidth(character);
	}
	return width;
}

/*
 * Characters of no width are left out. Some reverse the line, and terminals disagree on how others
 * join their neighbours, which would shift the columns.
 */
static const char *write_until(struct draw_ctx *ctx, attr_t style, const char *text, int end)
{
	attrset(ctx->style | style);
	while (*text) {
		wchar_t character;
		const char *rest = next_character(text, &character);
		int width = wcwidth(character);

		if (ctx->x + width > min(end, COLS))
			break;
		if (width)
			mvaddnwstr(ctx->y, ctx->x, &character, 1);
		ctx->x += width;
		text = rest;
	}
	return text;
}

const char *draw_text(struct draw_ctx *ctx, attr_t style, const char *text)
{
	return write_until(ctx, style, text, COLS);
}

void draw_printf(struct draw_ctx *ctx, attr_t style, const char *format, ...)
{
	va_list arguments;
	char text[2048];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	draw_text(ctx, style, text);
}

static void pad_until(struct draw_ctx *ctx, attr_t style, int end)
{
	while (ctx->x < min(end, COLS))
		draw_text(ctx, style, " ");
}

void draw_field(struct draw_ctx *ctx, attr_t style, const char *text, int width, bool to_right)
{
	int end = min(ctx->x + width, COLS), needed = text_width(text);
	bool is_cut = ctx->x + needed > end;

	if (to_right)
		pad_until(ctx, style, end - needed);
	write_until(ctx, style, text, end - is_cut);
	write_until(ctx, style, is_cut ? glyph("…", "+") : "", end);
	pad_until(ctx, style, end);
}

/* The middle level is a task for each CPU. */
static attr_t level_style(int level)
{
	return level < HISTORY_TOP / 2 ? STYLE_GOOD : level < HISTORY_TOP ? STYLE_BUSY : STYLE_BAD;
}

void draw_load(struct draw_ctx *ctx, const char *number, double load, int width)
{
	int cells = width - LOAD_NUMBER_WIDTH - 1;
	double filled = round(load / FULL_LOAD * cells);

	draw_field(ctx, A_NORMAL, number, LOAD_NUMBER_WIDTH, true);
	draw_text(ctx, A_NORMAL, " ");
	for (int i = 0; i < cells; i++) {
		if (i < filled)
			draw_text(ctx, level_style(load_level(load)), glyph("■", "|"));
		else
			draw_text(ctx, A_DIM, isnan(load) ? " " : glyph("·", "."));
	}
}

void draw_history(struct draw_ctx *ctx, const char *history, int width)
{
	static const char *const blocks[HISTORY_TOP + 1] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇" };
	int length = (int)strlen(history);

	pad_until(ctx, A_NORMAL, ctx->x + width - length);
	for (history += max(length - width, 0); *history; history++) {
		int level = *history - '0';

		if (level < 0)
			draw_text(ctx, A_NORMAL, " ");
		else
			draw_text(ctx, level ? level_style(level) : A_DIM,
				  glyph(blocks[level], (char[]){ "_.:-=*#"[level], '\0' }));
	}
}
