# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that the benchmarks' scripts use.

.PHONY: benchmarks

benchmarks: $(patsubst tools/%.c,build/%,$(wildcard tools/bench/*.c))

build/bench/%: tools/bench/%.c build/obj/parts.a
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $^ $(LIBRARIES)
