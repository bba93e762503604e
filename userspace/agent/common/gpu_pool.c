// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/common/gpu_pool.h"

#include "base/program.h"
#include "base/words.h"

#define for_each_card(card, pool)                                       \
	for (const struct gpu_card *card = (pool)->devices->cards.card; \
	     card < (pool)->devices->cards.card + (pool)->devices->cards.count; card++)

static bool is_index(const char *name)
{
	return !name[strspn(name, "0123456789")];
}

/* By default CUDA counts from its fastest card, which is the PCI order only among like cards. */
static bool has_known_order(const struct gpu_pool *pool)
{
	for_each_card(card, pool)
		if (card->vendor == GPU_NVIDIA &&
		    strcmp(card->model, pool->devices->cards.card->model) != 0)
			return false;
	return true;
}

/* An index is of the first vendor's cards. As for CUDA and ROCm, the start of a UUID will do. */
static const struct gpu_card *find_card(const struct gpu_pool *pool, const char *name)
{
	const struct gpu_card *found = NULL;

	for_each_card(card, pool) {
		if (is_index(name) && card->index == strtoull(name, NULL, 10))
			return card->vendor == pool->devices->cards.card->vendor &&
					       has_known_order(pool) ?
				       card :
				       NULL;
		if (strncasecmp(card->uuid, name, strlen(name)) != 0)
			continue;
		if (found)
			return NULL;
		found = card;
	}
	return found;
}

/* The GPU that has @name, or else @card unless that is NULL. */
static u64 mask_of(const struct gpu_pool *pool, const char *name, const struct gpu_card *card)
{
	for (u32 i = 0; i < pool->count; i++)
		if (!strcmp(pool->gpu[i].name, name) || (card && pool->gpu[i].card == card))
			return 1ULL << i;
	return 0;
}

static void add(struct gpu_pool *pool, const char *name, const struct gpu_card *card)
{
	struct gpu *gpu = &pool->gpu[pool->count];

	*gpu = (struct gpu){ .name = must(strdup(name)), .number = pool->count++, .card = card };
	if (card) {
		gpu->number = card->index;
		pool->vendor = card->vendor;
		return;
	}
	if (is_index(name))
		gpu->number = strtoul(name, NULL, 10);
	pool->unmatched = pool->unmatched ?: gpu;
}

static bool is_other_vendors(const struct gpu_pool *pool, const struct gpu_card *card)
{
	return pool->vendor && card->vendor != pool->vendor;
}

static void add_listed(struct gpu_pool *pool, const char *list)
{
	char name[PATH_MAX];

	while (next_word(&list, name)) {
		const struct gpu_card *card = find_card(pool, name);

		if (mask_of(pool, name, card))
			say("jobs.gpus: %s is left out, since that card is listed already", name);
		else if (card && is_other_vendors(pool, card))
			say("jobs.gpus: %s is left out, since it is of a second vendor", name);
		else
			add(pool, name, card);
	}
}

static void add_found(struct gpu_pool *pool)
{
	char index[16];

	for_each_card(card, pool) {
		format_into(index, "%u", card->index);
		if (card->is_missing)
			say("the GPU at %s is left out, since nvidia-smi does not list it",
			    card->pci_address);
		else if (!card->is_integrated && !is_other_vendors(pool, card))
			add(pool, *card->uuid ? card->uuid : index, card);
	}
}

void gpu_pool_init(struct gpu_pool *pool, const struct config *config,
		   const struct devices *devices, bool has_cgroups)
{
	static const struct devices none;

	*pool = (struct gpu_pool){ .devices = devices ?: &none };
	if (!*config->gpus)
		add_found(pool);
	else if (!config_has_no_gpus(config))
		add_listed(pool, config->gpus);
	if (!pool->count)
		return;
	/* With neither setting, release 0.1.0 let every job use every GPU. */
	pool->hides = *config->gpus || config->confine_gpus;
	pool->confines = config->confine_gpus && has_cgroups && !pool->unmatched &&
			 !*pool->devices->why_no_denial.text;
	if (config->confine_gpus && !pool->confines)
		say("jobs cannot be confined to their GPUs; 'lsctl doctor' says why");
}

void gpu_pool_exit(struct gpu_pool *pool)
{
	while (pool->count)
		free(pool->gpu[--pool->count].name);
}

struct gpu_kind gpu_pool_kind(const struct gpu_pool *pool)
{
	struct gpu_kind kind = { .vendor = pool->vendor };

	for (u32 i = 0; !pool->unmatched && i < pool->count; i++) {
		const struct gpu_card *card = pool->gpu[i].card;

		copy_text(kind.model,
			  !i || !strcmp(kind.model, card->model) ? card->model : "mixed");
		kind.memory = i ? min(kind.memory, card->memory) : card->memory;
	}
	return kind;
}

/* With @renumber, an index becomes the GPU's place among those of @mask. */
static char *join_names(const struct gpu_pool *pool, u64 mask, bool renumber)
{
	char *names = must(strdup("")), *longer;

	for (u64 left = mask; left; left &= left - 1) {
		const struct gpu *gpu = &pool->gpu[__builtin_ctzll(left)];
		const char *comma = *names ? "," : "";
		u32 place = 0;

		for (u32 i = 0; i < pool->count; i++)
			place += mask >> i & 1 && pool->gpu[i].number < gpu->number;
		if (renumber && is_index(gpu->name))
			longer = format_text("%s%s%u", names, comma, place);
		else
			longer = format_text("%s%s%s", names, comma, gpu->name);
		free(names);
		names = longer;
	}
	return names;
}

char *gpu_pool_names(const struct gpu_pool *pool, u64 mask)
{
	return join_names(pool, mask, false);
}

/* Without the cards of both, an index cannot be told from a UUID. */
static u64 possible_aliases(const struct gpu_pool *pool, const char *name, bool has_card)
{
	u64 mask = 0;

	for (u32 i = 0; i < pool->count; i++)
		if (!(has_card && pool->gpu[i].card) &&
		    is_index(name) != is_index(pool->gpu[i].name))
			mask |= 1ULL << i;
	return mask;
}

u64 gpu_pool_mask(const struct gpu_pool *pool, const char *names)
{
	char name[PATH_MAX];
	u64 mask = 0;

	while (next_word(&names, name)) {
		const struct gpu_card *card = find_card(pool, name);

		mask |= mask_of(pool, name, card) ?: possible_aliases(pool, name, card);
	}
	return mask;
}

size_t gpu_pool_variables(const struct gpu_pool *pool, u64 mask, char *variables[GPU_VARIABLES_MAX])
{
	char places[3 * GPUS_MAX] = "", **next = variables, *names;

	if (!mask && !pool->hides)
		return 0;
	/* CUDA and ROCm count only the cards that they can open. */
	names = join_names(pool, mask, pool->confines);
	if (pool->vendor == GPU_AMD) {
		/* HIP reads the last two, and counts among the cards that the first leaves. */
		for (int place = 0; place < __builtin_popcountll(mask); place++)
			append_into(places, "%s%d", place ? "," : "", place);
		*next++ = format_text("ROCR_VISIBLE_DEVICES=%s", names);
		*next++ = format_text("HIP_VISIBLE_DEVICES=%s", places);
		*next++ = format_text("CUDA_VISIBLE_DEVICES=%s", places);
	} else {
		*next++ = format_text("ROCR_VISIBLE_DEVICES");
		*next++ = format_text("HIP_VISIBLE_DEVICES");
		*next++ = format_text("CUDA_VISIBLE_DEVICES=%s", names);
	}
	*next++ = format_text("CUDA_DEVICE_ORDER%s", pool->unmatched ? "" : "=PCI_BUS_ID");
	*next++ = format_text("GPU_DEVICE_ORDINAL");
	*next++ = format_text("NVIDIA_VISIBLE_DEVICES");
	free(names);
	return next - variables;
}

u64 gpu_pool_denied_cards(const struct gpu_pool *pool, u64 mask)
{
	u64 own = 0;

	if (!pool->confines)
		return 0;
	for (; mask; mask &= mask - 1)
		own |= 1ULL << (pool->gpu[__builtin_ctzll(mask)].card - pool->devices->cards.card);
	return ~own;
}
