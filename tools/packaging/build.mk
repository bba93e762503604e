# SPDX-License-Identifier: GPL-2.0-or-later
# "make install", the man pages and Debian's packages.

.PHONY: man install install-slurm install-dkms deb test-deb

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
UNITDIR ?= $(PREFIX)/lib/systemd/system
# An installation under another prefix, such as a home directory, changes nothing outside it.
PAMDIR ?= $(filter-out /usr /usr/local,$(PREFIX))/etc/pam.d
# The account stack that this distribution's services share.
ACCOUNT_STACK ?= $(notdir $(firstword \
	$(wildcard $(addprefix /etc/pam.d/,common-account password-auth system-auth)) other))
COMPLETIONS = $(PREFIX)/share/bash-completion/completions

PACKAGING := tools/packaging
MAN_PAGES := build/man/man1/lsctl.1 build/man/man5/loadshare.conf.5 build/man/man8/loadshared.8 \
	build/man/slurm/loadshare-slurm.1

man: $(MAN_PAGES)
# Tests that run side by side install them.
selftests: man

# lsctl's brings one for each command.
build/man/man1/lsctl.1: build/bin/lsctl $(addprefix $(PACKAGING)/,man-page.awk completion.bash)
build/man/man5/loadshare.conf.5: Documentation/administrators/configuration.md
build/man/man8/loadshared.8: build/bin/loadshared $(PACKAGING)/man-page.awk
build/man/slurm/loadshare-slurm.1: Documentation/users/slurm.md
$(MAN_PAGES): $(PACKAGING)/man-page
	$(call say,MAN,$@)
	$(Q)rm -rf $(@D) && mkdir -p $(@D)
	$(Q)VERSION=$(VERSION) $< $@

# Copies the files $(2) into the directory $(1).
put = install -D -m 644 -t "$(DESTDIR)$(1)" $(2)
# Copies the file $(2) to $(1), with the places that are known only now.
put_filled_in = sed -e '/^\# SPDX/d' -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|' \
	-e 's|@ACCOUNT_STACK@|$(ACCOUNT_STACK)|' $(2) | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$(1)"

install: all
	$(call say,INSTALL,"$(DESTDIR)$(PREFIX)")
	$(Q)install -D -t "$(DESTDIR)$(PREFIX)/bin" build/bin/lsctl
	$(Q)install -D -t "$(DESTDIR)$(PREFIX)/sbin" build/bin/loadshared
	$(Q)install -D -t "$(DESTDIR)$(PREFIX)/libexec/loadshare" build/obj/ls-launcher
	$(Q)$(call put,$(PREFIX)/include,userspace/lib/loadshare.h)
	$(Q)$(call put,$(LIBDIR),build/lib/$(SONAME))
	$(Q)ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libloadshare.so"
	$(Q)$(call put_filled_in,$(LIBDIR)/pkgconfig/loadshare.pc,userspace/lib/loadshare.pc.in)
	$(Q)for unit in $(notdir $(wildcard $(PACKAGING)/systemd/*)); do \
		$(call put_filled_in,$(UNITDIR)/$$unit,$(PACKAGING)/systemd/$$unit) || exit; \
	done
	$(Q)$(call put_filled_in,$(PREFIX)/lib/sysusers.d/loadshare.conf,$(PACKAGING)/sysusers.conf)
	$(Q)$(call put_filled_in,$(PREFIX)/lib/modules-load.d/loadshare.conf,$(PACKAGING)/modules.conf)
	$(Q)$(call put_filled_in,$(PREFIX)/lib/systemd/logind.conf.d/50-loadshare.conf,$(PACKAGING)/logind.conf)
	$(Q)test -e "$(DESTDIR)$(PAMDIR)/loadshare" || \
		$(call put_filled_in,$(PAMDIR)/loadshare,$(PACKAGING)/pam.conf)
	$(Q)$(call put_filled_in,$(COMPLETIONS)/lsctl,$(PACKAGING)/completion.bash)
	$(Q)ln -sf lsctl "$(DESTDIR)$(COMPLETIONS)/loadshared"
	$(Q)for section in man1 man5 man8; do \
		$(call put,$(PREFIX)/share/man/$$section,build/man/$$section/*) || exit; \
	done
ifneq ($(wildcard $(HOST_HEADERS)),)
	$(Q)$(call put,$(dir $(HOST_HEADERS))extra,build/kmod/host/loadshare.ko)
	$(Q)$(if $(DESTDIR),,depmod)
endif

# Apart from "install", since the commands take the place of Slurm's own.
install-slurm: programs man
	$(Q)install -D -t "$(DESTDIR)$(PREFIX)/bin" build/slurm/loadshare-slurm
	$(Q)for name in $(SLURM_COMMANDS); do \
		ln -sf loadshare-slurm "$(DESTDIR)$(PREFIX)/bin/$$name" || exit; \
	done
	$(Q)$(call put,$(PREFIX)/share/man/man1,build/man/slurm/loadshare-slurm.1)
	$(Q)for name in $(SLURM_COMMANDS); do \
		ln -sf loadshare-slurm.1 "$(DESTDIR)$(PREFIX)/share/man/man1/$$name.1" || exit; \
	done

# The module's source, where "dkms install loadshare/$(VERSION)" finds it.
DKMS_TREE := /usr/src/loadshare-$(VERSION)

install-dkms:
	$(Q)for file in $(KMOD_SOURCES); do \
		install -D -m 644 $$file "$(DESTDIR)$(DKMS_TREE)/$$file" || exit; \
	done
	$(Q)$(call put_filled_in,$(DKMS_TREE)/dkms.conf,$(PACKAGING)/dkms.conf)

deb:
	$(Q)tools/setup deb
	$(Q)$(PACKAGING)/build-debs $(VERSION) build/deb

# The guest's release of Debian.
SUITE ?= $(shell . /etc/os-release && echo $$VERSION_CODENAME)

# The newest release's packages, as its own scripts make them.
build/deb-released: tools/release
	$(Q)cd "$$(tools/release $$(tools/release --list | tail -n 1))" && tools/setup deb && \
		$(PACKAGING)/build-debs "$$(sed -n 's/^VERSION := //p' Makefile)" "$(CURDIR)/$@.partial"
	$(Q)rm -rf $@ && mv $@.partial $@

# The second set is for the upgrade.
test-deb: deb
	$(Q)tools/setup test-deb
	$(Q)$(PACKAGING)/build-debs $(VERSION)+next build/deb-next
	$(Q)$(PACKAGING)/test/run lifecycle.sh $(SUITE) build/deb build/deb-next
	$(Q)$(MAKE) build/deb-released
	$(Q)$(PACKAGING)/test/run from_release.sh $(SUITE) build/deb-released build/deb
	$(Q)[ $(SUITE) != bookworm ] || $(PACKAGING)/test/run old_system.sh bullseye build/deb
