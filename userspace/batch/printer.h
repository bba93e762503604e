/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps each line's output in one temporary file, the spool, and prints it in one piece once the
 * line has ended. It never blocks on a slow reader, since the lanes must be tended meanwhile.
 */
#ifndef LOADSHARE_BATCH_PRINTER_H
#define LOADSHARE_BATCH_PRINTER_H

#include "base/error.h"
#include "base/json.h"
#include "base/loop.h"
#include "wire/file.h"

/* Part of the spool. A list of them is what one command wrote. */
struct piece {
	/* 0 for stdout and 1 for stderr. */
	u32 stream;
	u64 offset, size;
	struct piece *prev, *next;
};

struct output {
	struct piece *pieces;
	bool is_complete;
	/* What the job log knows it by, if that has it as held; and otherwise zero. */
	u64 key;
	struct output *prev, *next;
};

struct printer_ops {
	/* Just before a write to a terminal. */
	watch_fn *make_way;
	void (*printed)(void *context, u64 key);
	/* After it has waited for the reader. */
	watch_fn *progressed;
};

struct printer {
	/* The caller sets these three. */
	const struct printer_ops *ops;
	void *context;
	bool keeps_order;

	struct file files[2];
	struct watch writable[2];
	bool is_blocked, is_mid_line;
	/* The first errno that stopped the printing. */
	int error;

	char *path;
	int spool;
	/* How long the spool is, how much is wanted, and how much an earlier process wrote. */
	u64 end, live, inherited;
	struct output *outputs;
	/* Those that are complete. */
	u64 held;
	/* How far the first has been printed. NULL if not at all. */
	const struct piece *piece;
	u64 done;
};

/*
 * @old_spool is that of a batch which is resumed, or NULL. It is taken up if it is still there.
 * Call printer_exit() whatever this returns.
 */
int printer_init(struct printer *printer, struct event_base *loop, const char *old_spool,
		 struct error *error);
/* Harmless on one that was never set up. */
void printer_exit(struct printer *printer, bool keep_spool);

/* Whether stdout and stderr are one file, so that a command's two should stay in order. */
bool printer_has_one_file(void);

int printer_store(struct printer *printer, struct piece **pieces, u32 stream, const void *bytes,
		  size_t size);
void printer_discard(struct printer *printer, struct piece **pieces);

/* In input order. */
struct output *printer_reserve(struct printer *printer);
/*
 * Takes over both, and prints what it can. Returns NULL if nothing of this output is left, and
 * otherwise a description of that, which printer_restore() takes in a later process.
 */
json_t *printer_complete(struct printer *printer, struct output *output, struct piece *pieces);
/* False if it is not in the spool. */
bool printer_restore(struct printer *printer, const json_t *description);
u64 printer_key(const json_t *description);

/* Whether so much waits that no more lines should start. */
bool printer_is_behind(const struct printer *printer);

#endif
