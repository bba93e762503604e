// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding GPUs in made-up /proc and /sys trees, and what jobs are told of them. */
#include <kselftest_harness.h>

#include <sys/stat.h>

#include "agent/common/gpu_pool.h"
#include "base/program.h"
#include "tree.h"

#define GIB (1ULL << 30)
#define KFD "sys/class/kfd/kfd/topology/nodes/"

FIXTURE(machine)
{
	char root[32], text[TEXT_SIZE];
	struct devices devices;
	struct gpu_pool pool;
	unsigned int kfd_nodes;
};

typedef FIXTURE_DATA(machine) machine_t;

/* Takes over @path and @text. */
static void put(char *path, char *text)
{
	FILE *file;

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	file = must(fopen(path, "w"));
	fputs(text, file);
	fchmod(fileno(file), 0755);
	fclose(file);
	free(path);
	free(text);
}

static void add_nvidia(int bus, int minor, const char *model, const char *uuid,
		       const char *excluded)
{
	put(format_text("proc/driver/nvidia/gpus/0000:%02x:00.0/information", bus),
	    format_text(
		    "Model: \t\t %s\nIRQ:   \t\t 9\nGPU UUID: \t %s\nDevice Minor: \t %d\nGPU Excluded:\t %s\n",
		    model, uuid, minor, excluded));
}

/* With no @minor it is a processor. */
static void add_amd(machine_t *self, int minor, u64 id)
{
	put(format_text(KFD "%u/mem_banks/0/properties", self->kfd_nodes),
	    format_text("heap_type 1\nsize_in_bytes %llu\n", 64 * GIB));
	put(format_text(KFD "%u/properties", self->kfd_nodes++),
	    format_text(
		    "cpu_cores_count %d\nsimd_count %d\ngfx_target_version 90010\ndrm_render_minor %d\nunique_id %llu\n",
		    minor ? 0 : 8, minor ? 416 : 0, minor, id));
}

static void start(machine_t *self, const char *listed, bool confine)
{
	gpu_pool_exit(&self->pool);
	gpu_cards_read_fully(&self->devices.cards, self->root);
	gpu_pool_init(&self->pool,
		      &(struct config){ .gpus = (char *)listed, .confine_gpus = confine },
		      &self->devices, true);
}

/* The first four, which are those that vary. */
static const char *variables_for(machine_t *self, u64 mask)
{
	char *variables[GPU_VARIABLES_MAX];
	size_t count = gpu_pool_variables(&self->pool, mask, variables);

	*self->text = '\0';
	for (size_t i = 0; i < count; i++) {
		if (i < 4)
			append_into(self->text, "%s%s", i ? " " : "", variables[i]);
		free(variables[i]);
	}
	return self->text;
}

#define CUDA(names, order)                                                     \
	"ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES=" names \
	" CUDA_DEVICE_ORDER" order
#define BY_BUS "=PCI_BUS_ID"
#define ROCM(names, places)                                          \
	"ROCR_VISIBLE_DEVICES=" names " HIP_VISIBLE_DEVICES=" places \
	" CUDA_VISIBLE_DEVICES=" places " CUDA_DEVICE_ORDER" BY_BUS

FIXTURE_SETUP(machine)
{
	memset(self, 0, sizeof(*self));
	copy_text(self->root, "/tmp/gpus.XXXXXX");
	ASSERT_EQ(0, chdir(must(mkdtemp(self->root))));
	setenv("PATH", self->root, true);
	add_amd(self, 0, 0);
}

FIXTURE_TEARDOWN(machine)
{
	gpu_pool_exit(&self->pool);
	remove_tree(self->root);
}

static void add_three_alike(void)
{
	add_nvidia(0xb1, 0, "NVIDIA A40", "GPU-cc", "No");
	add_nvidia(0x0a, 2, "NVIDIA A40", "GPU-ab", "No");
	add_nvidia(0x0b, 3, "NVIDIA A40", "GPU-dd", "Yes");
	add_nvidia(0x3b, 1, "NVIDIA A40", "GPU-ac", "No");
}

TEST_F(machine, nvidias_are_in_pci_order_and_have_the_least_memory)
{
	const struct gpu_card *card = self->devices.cards.card;

	add_three_alike();
	start(self, "", false);
	ASSERT_EQ(3, self->pool.count);
	EXPECT_TRUE(card[0].major == 195 && card[0].minor == 2 && card[2].minor == 0);
	EXPECT_STREQ("NVIDIA A40", card[0].model);
	EXPECT_EQ(0, gpu_pool_kind(&self->pool).memory);

	put(format_text("nvidia-smi"),
	    format_text(
		    "#!/bin/sh\necho '00000000:0A:00.0, 4096, GPU-ab\n00000000:3B:00.0, 2048, GPU-ac\n00000000:B1:00.0, 3072, GPU-cc'\n"));
	add_nvidia(0xb1, 0, "NVIDIA A40", "GPU-????", "No");
	start(self, "", false);
	EXPECT_EQ(2 * GIB, gpu_pool_kind(&self->pool).memory);
	EXPECT_STREQ(CUDA("GPU-ab,GPU-cc", BY_BUS), variables_for(self, 5));
}

TEST_F(machine, a_job_without_gpus_is_left_alone_unless_a_setting_says_otherwise)
{
	start(self, "", true);
	EXPECT_STREQ("", variables_for(self, 0));
	add_three_alike();
	start(self, "", false);
	EXPECT_STREQ("", variables_for(self, 0));
	EXPECT_EQ(0, gpu_pool_denied_cards(&self->pool, 0));
	start(self, "1", false);
	EXPECT_STREQ(CUDA("", BY_BUS), variables_for(self, 0));
	start(self, "", true);
	EXPECT_STREQ(CUDA("", BY_BUS), variables_for(self, 0));
	start(self, "none", true);
	EXPECT_EQ(0, self->pool.count);
	EXPECT_STREQ("", variables_for(self, 0));
	EXPECT_EQ(0, gpu_pool_denied_cards(&self->pool, 0));
}

TEST_F(machine, listed_indexes_count_from_zero_only_in_a_confined_job)
{
	add_three_alike();
	start(self, "2 1 GPU-c", false);
	ASSERT_EQ(2, self->pool.count);
	EXPECT_STREQ(CUDA("2,1", BY_BUS), variables_for(self, 3));
	start(self, "2 1", true);
	EXPECT_STREQ(CUDA("1,0", BY_BUS), variables_for(self, 3));
	EXPECT_STREQ(CUDA("0", BY_BUS), variables_for(self, 1));
	EXPECT_EQ(~4ULL, gpu_pool_denied_cards(&self->pool, 1));
}

TEST_F(machine, a_name_that_is_no_known_card_is_passed_on_and_stops_confinement)
{
	add_three_alike();
	start(self, "GPU-a MIG-1", true);
	EXPECT_STREQ(CUDA("GPU-a,MIG-1", ""), variables_for(self, 3));
	EXPECT_EQ(0, gpu_pool_denied_cards(&self->pool, 1));

	add_nvidia(1, 4, "NVIDIA T400", "GPU-????", "No");
	start(self, "0", true);
	EXPECT_STREQ(CUDA("0", ""), variables_for(self, 1));
	EXPECT_FALSE(self->pool.confines);
	start(self, "", false);
	EXPECT_STREQ(CUDA("0", BY_BUS), variables_for(self, 1));
	EXPECT_EQ(0, strcmp("mixed", gpu_pool_kind(&self->pool).model));
}

TEST_F(machine, a_card_stays_held_under_another_name)
{
	add_three_alike();
	start(self, "", false);
	EXPECT_EQ(6, gpu_pool_mask(&self->pool, "1,GPU-cc"));
	start(self, "2 0", false);
	EXPECT_EQ(1, gpu_pool_mask(&self->pool, "GPU-cc,GPU-ac"));
	/* The driver does not answer this time. */
	remove_tree("proc");
	start(self, "2 0", false);
	EXPECT_EQ(3, gpu_pool_mask(&self->pool, "GPU-cc"));
	EXPECT_EQ(0, gpu_pool_mask(&self->pool, "1"));
}

TEST_F(machine, amds_leave_out_integrated_graphics_and_shared_uuids)
{
	add_amd(self, 129, 0);
	put(format_text("sys/class/drm/renderD129/device/hwmon/hwmon3/in1_input"),
	    format_text("900\n"));
	add_amd(self, 128, 0xabc);
	add_amd(self, 130, 7);
	add_amd(self, 131, 7);
	start(self, "", false);
	ASSERT_EQ(3, self->pool.count);
	EXPECT_TRUE(self->pool.gpu->card->major == 226 && self->pool.gpu->card->minor == 128);
	EXPECT_STREQ("gfx90a", self->pool.gpu->card->model);
	EXPECT_EQ(64 * GIB, gpu_pool_kind(&self->pool).memory);
	EXPECT_STREQ(ROCM("GPU-0000000000000abc,3", "0,1"), variables_for(self, 5));

	put(format_text("sys/class/drm/renderD129/device/product_name"), format_text("Radeon\n"));
	start(self, "0 3", true);
	EXPECT_STREQ("Radeon", self->pool.gpu->card->model);
	EXPECT_STREQ(ROCM("0", "0"), variables_for(self, 2));
	EXPECT_STREQ(ROCM("", ""), variables_for(self, 0));
}

TEST_F(machine, a_pool_has_one_vendor)
{
	add_three_alike();
	add_amd(self, 128, 0xabc);
	start(self, "", false);
	EXPECT_EQ(3, self->pool.count);
	EXPECT_EQ(GPU_NVIDIA, self->pool.vendor);
	start(self, "GPU-0000000000000ABC 0", false);
	EXPECT_EQ(1, self->pool.count);
	EXPECT_EQ(GPU_AMD, self->pool.vendor);
}

TEST_HARNESS_MAIN
