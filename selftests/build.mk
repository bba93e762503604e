# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the tree that selftests/run runs: each directory here, with its C files compiled.

.PHONY: selftests

KSELFTEST_FLAGS := -isystem build/kselftest -Ikmod -Iuserspace
TEST_PROGRAMS := $(patsubst %.c,build/%,$(wildcard selftests/*/*.c))
TEST_SCRIPTS := $(addprefix build/,$(wildcard selftests/*/*.sh))

selftests: $(TEST_PROGRAMS) $(TEST_SCRIPTS) $(addprefix build/sanitized/bin/,lsctl loadshared) \
	build/lib/libloadshare.so

build/kselftest:
	$(Q)mkdir -p $(@D)
	$(Q)directory=$$(tools/kernel kselftest) && ln -sfn "$$directory" $@

define link_test
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) $(KSELFTEST_FLAGS) -Wall $(CFLAGS) $(1) -MMD -MP -o $@ \
		$(filter %.c %.a,$^) $(LIBRARIES)
endef

build/selftests/unit/%: selftests/unit/%.c build/sanitized/obj/parts.a | build/kselftest
	$(call link_test,$(SANITIZE))

build/selftests/kmod/%: selftests/kmod/%.c | build/kselftest
	$(call link_test)

build/selftests/%: selftests/%.c build/obj/parts.a | build/kselftest
	$(call link_test)

$(TEST_SCRIPTS): build/%: %
	$(Q)mkdir -p $(@D)
	$(Q)cp -p $< $@

-include $(wildcard build/selftests/*/*.d)
