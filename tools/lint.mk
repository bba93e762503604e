# SPDX-License-Identifier: GPL-2.0-or-later
# "make lint": style and static analysis for all code, and strict compilation for the source.

.PHONY: lint-style lint-shell lint-python lint-layers lint-cycles lint-tidy lint-types

CODE := kmod bpf userspace selftests tools Documentation/examples .ci
C_FILES = $(shell find $(CODE) -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^\#(!/bin/(ba)?sh|!/usr/bin/env bash| shellcheck shell=)' $(CODE))
USER_FILES = $(filter-out kmod/% bpf/%,$(filter %.c,$(C_FILES))) kmod/load_state.c kmod/settings.c

lint:
	$(Q)tools/setup
	$(Q)$(MAKE) $(PARALLEL) lint-style lint-shell lint-python lint-layers lint-cycles lint-tidy \
		lint-types

format:
	$(Q)clang-format -i $(C_FILES)

lint-style:
	$(call say,FORMAT,'$(CODE)')
	$(Q)clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	$(call say,SHELL,'$(CODE)')
	$(Q)shellcheck --external-sources --source-path=SCRIPTDIR $(SHELL_FILES)

lint-python:
	$(call say,PYTHON,'$(CODE)')
	$(Q)pyflakes3 $(shell find $(CODE) -name '*.py')

lint-layers:
	$(call say,LAYERS,'kmod bpf userspace')
	$(Q)awk -f tools/layers.awk Documentation/maintainers/architecture.md \
		$$(find kmod bpf userspace -name '*.[chS]' -o -name '*.proto')

lint-cycles: $(call objects,build,$(call sources,*)) build/kmod/6.12/loadshare.ko
	$(call say,CYCLES,'kmod userspace')
	$(Q)tools/call-cycles $(filter %.o,$^)
	$(Q)tools/call-cycles $(patsubst %.c,build/kmod/6.12/%.o,$(wildcard kmod/*.c))

# The module is analysed with the flags that kbuild recorded for it, less those only gcc knows.
lint-tidy: $(GENERATED) build/kselftest build/kmod/6.12/loadshare.ko
	$(call say,TIDY,'$(CODE)')
	$(Q)printf '%s\n' $(USER_FILES) | xargs -P "$$(nproc)" -I{} \
		clang-tidy --quiet {} -- $(SOURCE_FLAGS) $(KSELFTEST_FLAGS) -Iuserspace/lib $(MPI_FLAGS) -fno-caret-diagnostics
	$(Q)clang-tidy --quiet bpf/*.bpf.c -- $(BPF_FLAGS) -fno-caret-diagnostics
	$(Q)flags=$$(head -1 build/kmod/6.12/kmod/.main.o.cmd | \
		grep -oE -- ' (-I|-include |-D|-std=|-nostdinc)[^ ]*' | tr -d "'\n") && \
		sources="$(abspath $(wildcard kmod/*.c))" && cd "$$(tools/kernel 6.12)/build" && \
		clang-tidy --quiet $$sources -- $$flags -w -fno-caret-diagnostics

lint-types: $(GENERATED)
	$(call say,TYPES,'kmod bpf userspace')
	$(Q)for file in $(call sources,*); do \
		$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -Werror -S -o /dev/null $$file || exit; \
	done
	$(Q)$(CLANG) $(BPF_FLAGS) -Werror -fsyntax-only bpf/*.bpf.c
	$(Q)for kernel in 6.1 6.12; do \
		rm -rf build/kmod/$$kernel.lint && \
		$(MAKE) build/kmod/$$kernel.lint/loadshare.ko \
			KBUILD_OPTIONS='W=1 KCFLAGS=-Werror C=2 CF=-Wsparse-error' || exit; \
	done
