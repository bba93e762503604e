# SPDX-License-Identifier: GPL-2.0-or-later
# The programs and the library, twice: as shipped in build/, and for tests in build/sanitized/.

CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong
LDFLAGS ?= -Wl,-z,relro,-z,now
CLANG ?= clang
# protoc-c does the same, but from version 1.5 warns that it is deprecated.
PROTOC ?= $(shell command -v protoc || echo protoc-c)
BPFTOOL ?= $(shell PATH=$$PATH:/usr/sbin command -v bpftool)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wvla \
	-Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-truncation $(WERROR)
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -iquote userspace -iquote . \
	-isystem build/generated $(LIBNL_FLAGS)
LIBNL_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags libnl-genl-3.0))
# The kselftest runner preloads a library, which a shared ASan refuses to come after.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -static-libasan \
	-static-libubsan -U_FORTIFY_SOURCE -fno-omit-frame-pointer -O1
BPF_FLAGS = -target bpf -O2 -g -Wall $(WERROR) -idirafter /usr/include/$(shell $(CC) -dumpmachine)

# Each program names only what it uses, through --as-needed.
LIBRARIES := -Wl,--as-needed -levent_core -lprotobuf-c -ljansson -linih -lzmq -lbpf -lnl-genl-3 \
	-levent_extra -lnl-3 -lcap -lsqlite3 -lsystemd -lcsv -lz -lsodium -lm
# For the two that start or fork for every job, where each shared library costs about 0.1 ms.
LEAN_LIBRARIES ?= -Wl,-Bstatic -levent_core -lprotobuf-c -ljansson -linih -lcap -lcsv -lz \
	-lsodium -lncursesw -ltinfo -Wl,-Bdynamic -Wl,--as-needed -lm
# lsctl does without the shared C library too, which is an eighth of a short job. So it cannot use
# the name service. libevent refers to that, in parts that are never called.
never_called = -Wl,--wrap=$(1),--defsym=__wrap_$(1)=abort
CLIENT_LIBRARIES ?= -static-pie -levent_core -lprotobuf-c -ljansson -linih -lcap -lcsv -lz -lm \
	-lsodium -lncursesw -ltinfo \
	$(foreach name,getaddrinfo getservbyname getprotobynumber,$(call never_called,$(name)))
SONAME := libloadshare.so.0

SCHEMAS := $(patsubst userspace/%.proto,build/generated/%.pb-c,$(wildcard userspace/wire/*.proto))
GENERATED := $(SCHEMAS:=.h) build/generated/telemetry.skel.h build/generated/faults.skel.h

sources = $(wildcard $(foreach part,$(1),userspace/$(part)/*.c userspace/$(part)/*/*.c))
objects = $(patsubst %.c,$(1)/obj/%.o,$(2))
LIBRARY_SOURCES := $(call sources,lib paging job wire) $(SCHEMAS:=.c) \
	$(addprefix userspace/base/,embedded.c error.c loop.c units.c watchdog.c words.c)
PART_SOURCES := $(sort $(LIBRARY_SOURCES) kmod/load_state.c kmod/settings.c \
	$(call sources,base policy plan sim node cluster store supervisor batch slurm/parse) \
	$(filter-out %/main.c,$(call sources,files launcher agent)))
SLURM_SOURCES := $(filter-out $(PART_SOURCES),$(call sources,slurm))
SLURM_COMMANDS := sacct salloc sbatch scancel scontrol sinfo squeue srun

# $(1) is the directory and $(2) its own compiler flags.
define flavour
$(1)/obj/%.o: %.c | $(GENERATED)
	$$(call say,CC,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$$(CC) $$(SOURCE_FLAGS) $$(WARNINGS) $$(CPPFLAGS) $$(CFLAGS) $(2) -fPIC -MD -MP -c -o $$@ $$<

$(1)/obj/parts.a: $(call objects,$(1),$(PART_SOURCES)) build/obj/tunnel_image.o
	$(Q)rm -f $$@ && $$(AR) qcs $$@ $$^

$(1)/bin/lsctl: $(call objects,$(1),$(call sources,lsctl)) $(1)/obj/top_image.o $(1)/obj/parts.a
$(1)/obj/ls-top: $(call objects,$(1),$(call sources,top) \
	$(addprefix userspace/lsctl/common/,job_text.c output.c)) \
	$(1)/obj/parts.a
$(1)/obj/ls-launcher: $(1)/obj/userspace/launcher/main.o $(1)/obj/files_image.o $(1)/obj/parts.a
$(1)/obj/ls-files: $(1)/obj/userspace/files/main.o $(1)/obj/parts.a
$(1)/bin/loadshared: $(1)/obj/userspace/agent/main.o $(1)/obj/launcher_image.o $(1)/obj/parts.a
$(1)/slurm/loadshare-slurm: $(call objects,$(1),$(SLURM_SOURCES)) $(1)/obj/parts.a
$(1)/obj/ls-launcher $(1)/slurm/loadshare-slurm: private LIBRARIES := $(LEAN_LIBRARIES)
$(1)/obj/ls-files: private LIBRARIES := $(LEAN_LIBRARIES) $(if $(2),,-s)
$(1)/obj/ls-top: private LIBRARIES := $(if $(2),$(LEAN_LIBRARIES),$(CLIENT_LIBRARIES) -s)
$(1)/bin/lsctl: private LIBRARIES := $(if $(2),$(LEAN_LIBRARIES),$(CLIENT_LIBRARIES))
$(1)/bin/lsctl $(addprefix $(1)/obj/ls-,launcher files top) $(1)/bin/loadshared $(1)/slurm/loadshare-slurm:
	$$(call say,LINK,$$@)
	$(Q)mkdir -p $$(@D)
	$(Q)$$(CC) $(2) $$(LDFLAGS) -o $$@ $$^ $$(LIBRARIES)

$(addprefix $(1)/slurm/,$(SLURM_COMMANDS)): | $(1)/slurm/loadshare-slurm
	$(Q)ln -sf loadshare-slurm $$@

$(1)/obj/%_image.o: userspace/base/image.S $(1)/obj/ls-%
	$(Q)$$(CC) -DIMAGE='"$$(lastword $$^)"' -DBEGIN=$$*_image -DEND=$$*_image_end -c -o $$@ $$<

-include $(wildcard $(1)/obj/*/*.d $(1)/obj/*/*/*.d $(1)/obj/*/*/*/*.d)
endef

$(eval $(call flavour,build))
$(eval $(call flavour,build/sanitized,$(SANITIZE)))

# Every flavour embeds this one. It is stripped, since each start copies it.
build/obj/ls-tunnel: $(call objects,build,$(call sources,tunnel))
	$(call say,LINK,$@)
	$(Q)$(CC) $(LDFLAGS) -s -o $@ $^ -lssl -lcrypto

build/lib/libloadshare.so: $(call objects,build,$(LIBRARY_SOURCES)) build/obj/tunnel_image.o \
	userspace/lib/exports.map
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(LDFLAGS) -shared -o $(@D)/$(SONAME) $(filter %.o,$^) $(LIBRARIES) \
		-Wl,--no-undefined,-soname,$(SONAME),--version-script,$(filter %.map,$^)
	$(Q)ln -sf $(SONAME) $@

# As a user's program would be, but that it finds the library at $(1) from its own directory.
define link_as_user
	$(call say,CC,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -Iuserspace/lib -o $@ $< -Lbuild/lib \
		-lloadshare -Wl,-rpath,'$$ORIGIN/$(1)',--as-needed -ljansson
endef

EXAMPLES := $(patsubst Documentation/%.c,build/%,$(wildcard Documentation/examples/*.c))

build/examples/%: Documentation/examples/%.c build/lib/libloadshare.so
	$(call link_as_user,../lib)

build/generated/%.pb-c.c build/generated/%.pb-c.h: userspace/%.proto
	$(call say,PROTOC,$<)
	$(Q)mkdir -p build/generated
	$(Q)$(PROTOC) -Iuserspace --c_out=build/generated $<

build/generated/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h)
	$(call say,BPF,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -c -o $@ $<
	$(Q)llvm-strip -g $@

build/generated/%.skel.h: build/generated/%.bpf.o
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@
