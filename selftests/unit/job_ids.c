// SPDX-License-Identifier: GPL-2.0-or-later
/* Jobs' ids as text, and the indices of arrays. */
#include <kselftest_harness.h>

#include "job/array.h"

TEST(each_form_of_id_is_read_as_it_is_printed)
{
	static const char *const ids[] = { "4821310", "999999999999", "5f1c0e9a7b3d2c48",
					   "2000000000000001" };

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		EXPECT_STREQ(ids[i], job_id_format(job_id_parse(ids[i]), false).text);
	EXPECT_STREQ("999999999999_999999",
		     job_id_format(job_id_parse("999999999999_999999"), true).text);
	EXPECT_EQ(4821310, job_id_parse("000000000049913e"));
}

TEST(other_text_is_no_id)
{
	static const char *const texts[] = { "",
					     "0",
					     "-1",
					     "+1",
					     " 1",
					     "1 ",
					     "1_",
					     "_1",
					     "1_2_3",
					     "1_1000000",
					     "1000000000000",
					     "abc",
					     "99999999999999999999999" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		EXPECT_EQ(0, job_id_parse(texts[i]));
}

TEST(random_ranges_give_just_their_indices)
{
	unsigned short seed[3] = { 1 };

	for (int round = 0; round < 50; round++) {
		Wire__Array array = WIRE(array);
		bool is_given[200] = {};
		char text[TEXT_SIZE] = "";
		struct error error;

		for (long ranges = 1 + nrand48(seed) % 5; ranges--;) {
			long first = nrand48(seed) % 100, last = first + nrand48(seed) % 100,
			     step = 1 + nrand48(seed) % 7;

			append_into(text, "%s%ld-%ld:%ld", *text ? "," : "", first, last, step);
			for (long index = first; index <= last; index += step)
				is_given[index] = true;
		}
		ASSERT_EQ(0, array_parse(&array, text, &error));
		EXPECT_TRUE(array_is_valid(&array));
		for (u32 index = ARRAY_SIZE(is_given), next = ARRAY_END; index--;) {
			next = is_given[index] ? index : next;
			EXPECT_EQ(next, array_next(&array, index));
		}
		free(array.ranges);
	}
}

TEST_HARNESS_MAIN
