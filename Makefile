# SPDX-License-Identifier: GPL-2.0-or-later
# Everything for people. The module's own rules, for kbuild and DKMS, are in Kbuild.

VERSION := 0.1.0
PREFIX ?= /usr/local
# The kernel that "module" and "guest" build for: one of those that tools/vm boots.
KERNEL ?= 6.12
HOST_HEADERS := /lib/modules/$(shell uname -r)/build

MAKEFLAGS += --no-builtin-rules --no-print-directory
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
say = @printf '  %-7s %s\n' $(1) $(2) >&2
Q := $(if $(V),,@)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all programs examples module guest demo test soak bench lint format install clean

all: programs build/lib/libloadshare.so $(if $(wildcard $(HOST_HEADERS)),build/kmod/host/loadshare.ko)
programs: build/bin/lsctl build/bin/loadshared
module: build/kmod/$(KERNEL)/loadshare.ko

guest:
	$(Q)$(MAKE) $(PARALLEL) programs module

include userspace/build.mk selftests/build.mk tools/bench/build.mk tools/lint.mk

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

# SEED=N repeats a run's choices, and JOBS=N sets its length.
soak:
	$(Q)tools/setup
	$(Q)$(MAKE) $(PARALLEL) programs
	$(Q)selftests/faults/soak

# ONLY names some of tools/bench, or one that is not run by default.
bench:
	$(Q)tools/setup
	$(Q)$(MAKE) $(PARALLEL) programs benchmarks
	$(Q)tools/bench/run $(ONLY)

install: all
	install -D -t $(DESTDIR)$(PREFIX)/bin build/bin/lsctl
	install -D -t $(DESTDIR)$(PREFIX)/sbin build/bin/loadshared
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/include userspace/lib/loadshare.h
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/lib build/lib/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(PREFIX)/lib/libloadshare.so
	sed -e '/^#/d' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' userspace/lib/loadshare.pc.in | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(PREFIX)/lib/pkgconfig/loadshare.pc
ifneq ($(wildcard $(HOST_HEADERS)),)
	install -D -m 644 -t $(DESTDIR)$(dir $(HOST_HEADERS))extra build/kmod/host/loadshare.ko
	$(if $(DESTDIR),,depmod)
endif

clean:
	rm -rf build
