// SPDX-License-Identifier: GPL-2.0-or-later
#include "node/gpu_cards.h"

#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>

#define NVIDIA_MAJOR 195
#define DRM_MAJOR 226
#define FILE_SIZE 8192
#define NVIDIA_SMI \
	"nvidia-smi --query-gpu=pci.bus_id,memory.total,uuid --format=csv,noheader,nounits 2>&-"

/* The text begins with a newline, so that every line follows one. */
static void read_stream(char text[FILE_SIZE], FILE *file)
{
	text[0] = '\n';
	text[1 + (file ? fread(text + 1, 1, FILE_SIZE - 2, file) : 0)] = '\0';
}

static __printf(2, 3) bool read_file(char text[FILE_SIZE], const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	FILE *file;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	file = fopen(path, "re");
	read_stream(text, file);
	return file && !fclose(file);
}

/* What follows @key and any blanks in @text, or "". */
static const char *after(const char *text, const char *key)
{
	const char *value = strcasestr(text, key);

	if (!value)
		return "";
	value += strlen(key);
	return value + strspn(value, " \t");
}

static u64 number_after(const char *text, const char *key)
{
	return strtoull(after(text, key), NULL, 10);
}

#define copy_line(array, text) format_into(array, "%.*s", (int)strcspn(text, "\n"), text)

/* A driver that has yet to start the card shows question marks, or no UUID at all. */
static void set_nvidia_uuid(struct gpu_card *card, const char *text)
{
	if (!strncmp(text, "GPU-", strlen("GPU-")) && text[strlen("GPU-")] != '?')
		copy_line(card->uuid, text);
}

static void read_nvidia(struct gpu_cards *cards, const char *root)
{
	char pattern[PATH_MAX], text[FILE_SIZE];
	glob_t found = {};

	/* The names are PCI addresses, so glob() sorts the cards. Their minors have another order.
	 */
	format_into(pattern, "%s/proc/driver/nvidia/gpus/*", root);
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && cards->count < GPUS_MAX; i++) {
		struct gpu_card *card = &cards->card[cards->count];

		read_file(text, "%s/information", found.gl_pathv[i]);
		if (!*after(text, "\nDevice Minor:") || *after(text, "\nGPU Excluded:") == 'Y')
			continue;
		*card = (struct gpu_card){ .vendor = GPU_NVIDIA,
					   .index = cards->count++,
					   .major = NVIDIA_MAJOR,
					   .minor = number_after(text, "\nDevice Minor:") };
		copy_text(card->pci_address, strrchr(found.gl_pathv[i], '/') + 1);
		copy_line(card->model, after(text, "\nModel:"));
		set_nvidia_uuid(card, after(text, "\nGPU UUID:"));
	}
	globfree(&found);
}

/* Only the graphics in a processor have a sensor for the north bridge's voltage. */
static bool has_north_bridge(const char *device)
{
	char pattern[PATH_MAX];
	glob_t found = {};
	bool has;

	format_into(pattern, "%s/hwmon/*/in1_input", device);
	has = !glob(pattern, 0, NULL, &found);
	globfree(&found);
	return has;
}

static void describe_amd(struct gpu_card *card, const char *root, const char *node,
			 const char *properties)
{
	u64 id = number_after(properties, "\nunique_id ");
	u64 target = number_after(properties, "\ngfx_target_version ");
	char device[PATH_MAX], text[FILE_SIZE];

	card->minor = number_after(properties, "\ndrm_render_minor ");
	if (id)
		format_into(card->uuid, "GPU-%016llx", id);
	format_into(device, "%s/sys/class/drm/renderD%u/device", root, card->minor);
	card->is_integrated = number_after(properties, "\ncpu_cores_count ") ||
			      has_north_bridge(device);
	read_file(text, "%s/mem_banks/0/properties", node);
	card->memory = number_after(text, "\nsize_in_bytes ");
	/* Only cards for servers have a product name. */
	read_file(text, "%s/product_name", device);
	copy_line(card->model, text + 1);
	if (!*card->model && target)
		format_into(card->model, "gfx%llu%llx%llx", target / 10000, target / 100 % 100,
			    target % 100);
}

static void read_amd(struct gpu_cards *cards, const char *root)
{
	char node[PATH_MAX], text[FILE_SIZE];

	for (u32 number = 0, index = 0; cards->count < GPUS_MAX; number++) {
		struct gpu_card *card = &cards->card[cards->count];

		format_into(node, "%s/sys/class/kfd/kfd/topology/nodes/%u", root, number);
		if (!read_file(text, "%s/properties", node))
			break;
		/* Processors are nodes too. */
		if (!number_after(text, "\nsimd_count "))
			continue;
		*card = (struct gpu_card){ .vendor = GPU_AMD,
					   .index = index++,
					   .major = DRM_MAJOR };
		describe_amd(card, root, node, text);
		cards->count++;
	}
}

/* The partitions of one AMD card can have the same UUID. */
static void forget_shared_uuids(struct gpu_cards *cards)
{
	struct gpu_card *end = cards->card + cards->count;

	for (struct gpu_card *card = cards->card; card < end; card++) {
		bool is_shared = false;

		for (struct gpu_card *later = card + 1; later < end; later++) {
			if (strcmp(card->uuid, later->uuid) != 0)
				continue;
			*later->uuid = '\0';
			is_shared = true;
		}
		if (is_shared)
			*card->uuid = '\0';
	}
}

void gpu_cards_read(struct gpu_cards *cards, const char *root)
{
	memset(cards, 0, sizeof(*cards));
	read_nvidia(cards, root);
	read_amd(cards, root);
	forget_shared_uuids(cards);
}

void gpu_cards_read_fully(struct gpu_cards *cards, const char *root)
{
	/* NOLINTNEXTLINE(cert-env33-c): the command is a constant. */
	FILE *output = popen(NVIDIA_SMI, "re");
	char table[FILE_SIZE], key[32];

	read_stream(table, output);
	if (output)
		pclose(output);
	gpu_cards_read(cards, root);
	/* A line is like "00000000:0B:00.0, 24564, GPU-7d68e01b-...", with the memory in MiB. */
	for (u32 i = 0; i < cards->count && cards->card[i].vendor == GPU_NVIDIA; i++) {
		struct gpu_card *card = &cards->card[i];

		format_into(key, "%s,", card->pci_address);
		card->memory = number_after(table, key) << 20;
		card->is_missing = strstr(table, ", GPU-") && !strcasestr(table, key);
		set_nvidia_uuid(card, after(after(table, key), ","));
	}
}
