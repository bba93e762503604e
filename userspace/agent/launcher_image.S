/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The launcher's program, inside the agent's, so that the two cannot be of different releases. */
	.section .rodata
	.globl launcher_image, launcher_image_end
launcher_image:
	.incbin IMAGE
launcher_image_end:

	.section .note.GNU-stack, "", %progbits
