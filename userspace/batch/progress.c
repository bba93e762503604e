// SPDX-License-Identifier: GPL-2.0-or-later
/* The bar on the terminal's last line. It has numbers only, and none of a user's text. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "batch/batch.h"

#define BAR_MAX 30
#define BAR_MIN 8
#define ERASE "\r\033[K"

void progress_erase(void *context)
{
	struct batch *batch = context;

	if (batch->has_progress_on_screen)
		fputs(ERASE, stderr);
	batch->has_progress_on_screen = false;
}

/* Negative if there is no telling. Lines that run are taken to be half done. */
static double time_left(const struct batch *batch)
{
	double begun = (double)batch->ended + batch->busy_count / 2.0;

	if (batch->dispatcher->time_left)
		return batch->dispatcher->time_left(batch);
	if (!batch->input.is_counted || !batch->ended)
		return -1;
	return ((double)(batch->input.total - batch->skipped) - begun) *
	       batch_seconds(batch, clock_ns()) / begun;
}

static void describe(const struct batch *batch, struct error *text)
{
	double left = batch->is_stopping ? -1 : time_left(batch);
	u64 seconds = (u64)ceil(max(left, 0.0));

	error_set(text, 0, "%llu/%llu%s, %u running", batch->ended + batch->skipped,
		  batch->input.total, batch->input.is_counted ? "" : "+", batch->busy_count);
	if (batch->failed)
		error_set(text, 0, "%s, %llu failed", text->text, batch->failed);
	if (left >= 0)
		error_set(text, 0, "%s, ETA %llu:%02llu:%02llu", text->text, seconds / 3600,
			  seconds / 60 % 60, seconds % 60);
	else if (batch->is_stopping)
		error_set(text, 0, "%s, stopping", text->text);
}

void progress_draw(struct batch *batch)
{
	u64 done = batch->ended + batch->skipped;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	struct winsize size = {};
	char bar[BAR_MAX + 4] = "";
	struct error text;
	int columns, width;

	if (!batch->shows_progress || batch->printer.is_mid_line || batch->printer.is_blocked ||
	    (foreground > 0 && foreground != getpgrp()))
		return;
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	/* The last column would wrap on some terminals. */
	columns = (size.ws_col ?: 80) - 1;
	describe(batch, &text);
	width = min(columns - (int)strlen(text.text) - 3, BAR_MAX);
	if (batch->input.is_counted && batch->input.total && width >= BAR_MIN) {
		snprintf(bar, sizeof(bar), "[%*s] ", width, "");
		memset(bar + 1, '#', min(done, batch->input.total) * width / batch->input.total);
	}
	fprintf(stderr, ERASE "%s%.*s", bar, columns, text.text);
	batch->has_progress_on_screen = true;
}
