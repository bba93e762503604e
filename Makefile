# SPDX-License-Identifier: GPL-2.0-or-later
# Everything for people. The module's own rules, for kbuild and DKMS, are in Kbuild.

VERSION := 0.2.0
# The kernel that "module" and "guest" build for: one of those that tools/vm boots.
KERNEL ?= 6.12
HOST_HEADERS := /lib/modules/$(shell uname -r)/build

MAKEFLAGS += --no-builtin-rules --no-print-directory
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
say = @printf '  %-7s %s\n' $(1) $(2) >&2
Q := $(if $(V),,@)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all programs examples module guest demo test test-all soak bench lint format clean

all: programs man build/lib/libloadshare.so $(if $(wildcard $(HOST_HEADERS)),build/kmod/host/loadshare.ko)
module: build/kmod/$(KERNEL)/loadshare.ko

guest:
	$(Q)$(MAKE) $(PARALLEL) programs module

include userspace/build.mk selftests/build.mk selftests/mpi/build.mk tools/bench/build.mk \
	tools/coverage/build.mk tools/lint.mk tools/packaging/build.mk

programs: build/bin/lsctl build/bin/loadshared \
	$(addprefix build/slurm/,loadshare-slurm $(SLURM_COMMANDS))
examples: $(EXAMPLES)

# kbuild writes its objects beside the sources, so each kernel gets a tree of links to them.
KMOD_SOURCES := Kbuild $(wildcard kmod/*.[ch] kmod/uapi/*.h)
headers = $(if $(filter host,$(1)),$(HOST_HEADERS),$$(tools/kernel $(1:.lint=))/build)

build/kmod/%/loadshare.ko: $(KMOD_SOURCES)
	$(call say,KBUILD,$@)
	$(Q)mkdir -p $(@D)/kmod/uapi
	$(Q)for file in $^; do ln -sfr $$file $(@D)/$$file; done
	$(Q)headers=$(call headers,$*) && \
		$(MAKE) -s -C "$$headers" M="$(CURDIR)/$(@D)" $(KBUILD_OPTIONS) modules
	$(Q)touch $@

demo:
	$(Q)tools/vm --nodes 3 -- tools/demo

test:
	$(Q)tools/setup
	$(Q)$(MAKE) $(PARALLEL) programs selftests
	$(Q)selftests/run

test-all: test
	$(Q)KERNELS=newest selftests/run kmod bpf bare node cluster
	$(Q)KERNELS=debug selftests/run kmod
	$(Q)selftests/run slow
	$(Q)$(MAKE) test-deb
	$(Q)$(MAKE) soak

# SEED=N repeats a run's choices, and JOBS=N and TASKS=N set its length.
soak:
	$(Q)tools/setup
	$(Q)$(MAKE) $(PARALLEL) programs
	$(Q)selftests/faults/soak

# ONLY names some of tools/bench, or one that is not run by default.
bench:
	$(Q)tools/setup
	$(Q)$(MAKE) $(PARALLEL) programs benchmarks
	$(Q)tools/bench/run $(ONLY)

clean:
	rm -rf build
