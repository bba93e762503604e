/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The GPUs that this machine's drivers know. Every call here can hang with a driver, and AMD's
 * tells nothing to a process whose cgroup may not open the card. So only a child of the launcher
 * makes them. No device is opened, and its node in /dev need not exist yet.
 */
#ifndef LOADSHARE_NODE_GPU_CARDS_H
#define LOADSHARE_NODE_GPU_CARDS_H

#include "wire/wire.h"

#define GPU_MODEL_SIZE 64

/* These numbers go over the wire. */
enum gpu_vendor {
	GPU_VENDOR_UNKNOWN,
	GPU_NVIDIA,
	GPU_AMD
};

static inline const char *gpu_vendor_name(u32 vendor)
{
	return vendor == GPU_NVIDIA ? "nvidia" : vendor == GPU_AMD ? "amd" : "";
}

struct gpu_card {
	/* The index counts the vendor's cards: by PCI address for NVIDIA, and as ROCm does for AMD.
	 */
	u32 vendor, index;
	/* Of the character device that a program needs to compute on the card. */
	u32 major, minor;
	/* Bytes, or zero if it is not known. */
	u64 memory;
	/* The UUID is empty unless it tells this card from all others. */
	char uuid[48], model[GPU_MODEL_SIZE], pci_address[16];
	/* The second: nvidia-smi lists other cards but not this one, as when it has failed. */
	bool is_integrated, is_missing;
};

/* NVIDIA's come first, and each vendor's are in the order of their indexes. */
struct gpu_cards {
	u32 count;
	struct gpu_card card[GPUS_MAX];
};

/* From /proc and /sys under @root, which is empty for the machine's own. */
void gpu_cards_read(struct gpu_cards *cards, const char *root);

/*
 * The same after running nvidia-smi, if that is installed. It alone knows the memory of NVIDIA's
 * cards. It also has their driver loaded, and their device nodes made.
 */
void gpu_cards_read_fully(struct gpu_cards *cards, const char *root);

#endif
