/* SPDX-License-Identifier: GPL-2.0-or-later */
/* top_main.c's program, inside lsctl, so that there is nothing more to install or to find. */
	.section .rodata
	.globl top_image, top_image_end
top_image:
	.incbin IMAGE
top_image_end:

	.section .note.GNU-stack, "", %progbits
