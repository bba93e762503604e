/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One program inside another, from BEGIN to END, so that the two cannot be of different releases. */
	.section .rodata
	.globl BEGIN, END
BEGIN:
	.incbin IMAGE
END:

	.section .note.GNU-stack, "", %progbits
