/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel's ksoftirqd threads are raised with each gang. They are ordinary tasks, and before
 * Linux 6.5 a CPU handles no packet while its own is waiting to run. So a rank that spun for a
 * message would keep that message out for the rest of its window.
 */
#ifndef LOADSHARE_KMOD_ESCORT_H
#define LOADSHARE_KMOD_ESCORT_H

/* It walks all processes if there is a CPU that it has not seen, so call it with no lock held. */
void ls_escort_muster(void);

/* The caller serializes these two. They leave alone a thread that an administrator has raised. */
void ls_escort_raise(void);
void ls_escort_lower(void);

#endif
