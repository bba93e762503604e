# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that the benchmarks' scripts use.

.PHONY: benchmarks

benchmarks: $(patsubst tools/%.c,build/%,$(wildcard tools/bench/*.c)) \
	build/bench/openssh/usr/sbin/sshd

build/bench/openssh/usr/sbin/sshd:
	$(call say,FETCH,openssh-server)
	$(Q)mkdir -p build/bench && cd build/bench && rm -f openssh-server_*.deb && \
		apt-get -qq -o APT::Sandbox::User=root download openssh-server && \
		dpkg-deb -x openssh-server_*.deb openssh

build/bench/gang_mpi: private LIBRARIES = $(shell pkg-config --libs ompi-c) -lm
build/bench/gang_mpi: private CFLAGS += $(MPI_FLAGS)

build/bench/plan_quality: selftests/unit/problems.h

build/bench/%: tools/bench/%.c $(wildcard tools/bench/*.h) build/obj/parts.a
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(SOURCE_FLAGS) $(WARNINGS) $(CFLAGS) -o $@ $(filter-out %.h,$^) $(LIBRARIES)
