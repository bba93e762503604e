# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the tree that selftests/run runs: each directory here, with its C files compiled.

.PHONY: selftests

KSELFTEST_FLAGS := -isystem build/kselftest -Ikmod -Iuserspace
MPI_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))
TEST_PROGRAMS := $(patsubst %.c,build/%,$(wildcard selftests/*/*.c))
FUZZERS := $(patsubst selftests/unit/fuzz/%.c,build/fuzz/bin/%,$(wildcard selftests/unit/fuzz/*.c))
TEST_SCRIPTS := $(addprefix build/,$(wildcard selftests/*/*.sh))

selftests: $(TEST_PROGRAMS) $(TEST_SCRIPTS) $(addprefix build/sanitized/bin/,lsctl loadshared) \
	build/lib/libloadshare.so $(FUZZERS) programs examples build/prometheus \
	build/selftests/lib/libnss_slow.so.2 $(addprefix build/sanitized/slurm/,loadshare-slurm $(SLURM_COMMANDS))

build/kselftest build/prometheus:
	$(Q)mkdir -p $(@D)
	$(Q)directory=$$(tools/kernel $(@F)) && ln -sfn "$$directory" $@

define link_test
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) $(KSELFTEST_FLAGS) -Wall $(CFLAGS) $(1) -MMD -MP -o $@ \
		$(filter %.c %.a,$^) $(LIBRARIES)
endef

build/selftests/unit/%: selftests/unit/%.c build/sanitized/obj/parts.a | build/kselftest
	$(call link_test,$(SANITIZE))

build/selftests/library/%: selftests/library/%.c build/sanitized/obj/parts.a | build/kselftest
	$(call link_test,$(SANITIZE))

# The world's objects come before parts.a, and so replace the files that define the same functions.
VTIME_SOURCES := $(wildcard selftests/vtime/world/*.c)
VTIME_OBJECTS := $(call objects,build/sanitized,$(VTIME_SOURCES))
VTIME_WRAPS = $(shell sed -n 's/^WRAP.[^,]*, \(\w*\),.*/-Wl,--wrap=\1/p' $(VTIME_SOURCES))

$(filter build/selftests/vtime/%,$(TEST_PROGRAMS)): build/%: %.c $(VTIME_OBJECTS) \
	build/sanitized/obj/parts.a | build/kselftest
	$(call link_test,$(SANITIZE) $(VTIME_OBJECTS) $(VTIME_WRAPS))

build/selftests/kmod/%: selftests/kmod/%.c | build/kselftest
	$(call link_test)

build/selftests/lib/actor: selftests/lib/actor.c build/lib/libloadshare.so
	$(call link_as_user,../../lib)

build/selftests/lib/libnss_slow.so.2: selftests/lib/nss/slow.c
	$(call link_test,-shared -fPIC)

build/selftests/lib/in_step: private LIBRARIES = $(shell pkg-config --libs ompi-c)
build/selftests/lib/in_step: private CFLAGS += $(MPI_FLAGS)

build/selftests/%: selftests/%.c build/obj/parts.a | build/kselftest
	$(call link_test)

FUZZ := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -U_FORTIFY_SOURCE -O1 \
	-Wno-unknown-warning-option
$(eval $(call flavour,build/fuzz,$$(FUZZ)))
build/fuzz/%: private CC := $(CLANG)

build/fuzz/bin/%: selftests/unit/fuzz/%.c selftests/unit/fuzz/invent.h build/fuzz/obj/parts.a
	$(call link_test,$(FUZZ) -fsanitize=fuzzer)

$(TEST_SCRIPTS): build/%: %
	$(Q)mkdir -p $(@D)
	$(Q)cp -p $< $@

-include $(wildcard build/selftests/*/*.d)
