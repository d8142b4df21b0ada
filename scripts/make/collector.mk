# The collector, with its BPF programs and the code that it shares with the VM.

PACKAGES := libbpf libdw libelf ncursesw zlib
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
COLLECTOR_CPPFLAGS = -D_GNU_SOURCE -Iinclude -Icollector -Ibpf -isystem $(BUILD)/gen \
	$(shell $(PKG_CONFIG) --cflags $(PACKAGES))
COLLECTOR_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(COLLECTOR_CPPFLAGS) $(CPPFLAGS) $(CFLAGS)
# libsupc++ is for the names of C++ functions.
COLLECTOR_LIBS = -pthread $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lsupc++ -lm

COLLECTOR_SOURCES := $(sort $(shell find collector probes/common probes/versions -name '*.c'))
COLLECTOR_OBJECTS := $(COLLECTOR_SOURCES:%.c=$(BUILD)/obj/%.o)
BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(BPF_SOURCES:bpf/%.bpf.c=$(BUILD)/gen/%.skel.h)
TABLES := $(BUILD)/gen/cpython_tables.h

BPF_ARCH ?= $(shell uname -m | sed 's/x86_64/x86/; s/aarch64/arm64/')
# For <asm/types.h>, where a native or a cross compiler has it.
MULTIARCH = $(shell $(CC) -print-multiarch)
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -Wall -D__TARGET_ARCH_$(BPF_ARCH) -Iinclude -Ibpf \
	-idirafter /usr/include/$(MULTIARCH) -idirafter /usr/$(MULTIARCH)/include \
	$(shell $(PKG_CONFIG) --cflags libbpf)

$(BUILD)/vmtally: $(BUILD)/obj/collector/main.o $(BUILD)/libvmtally.a
	$(call say,LINK,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(COLLECTOR_LIBS)

# Everything but main(), so that unit tests and fuzzers link what they need.
$(BUILD)/libvmtally.a: $(filter-out %/collector/main.o,$(COLLECTOR_OBJECTS))
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/obj/%.o: %.c | $(SKELETONS) $(TABLES)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(COLLECTOR_CFLAGS) -MD -MP -c -o $@ $<

# The opcode tables are kept in the repository, so that the collector and the agent can be built
# without CPython's source. A test compares them with it.
KEPT_TABLES := scripts/build/cpython_tables.txt

$(TABLES): $(KEPT_TABLES)
	$(Q)install -Dm644 $< $@

.PHONY: tables
tables: $(TARBALL) ## renew the kept opcode tables from CPython's source
	$(call say,GEN,$(KEPT_TABLES))
	$(Q)HOST_PYTHON=$(HOST_PYTHON) scripts/build/builtin-tables.sh $(TARBALL) >$(BUILD)/tables.new
	$(Q)mv $(BUILD)/tables.new $(KEPT_TABLES)

$(BUILD)/obj/bpf/%.bpf.o: bpf/%.bpf.c
	$(call say,BPF,$<)
	$(Q)mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/gen/%.skel.h: $(BUILD)/obj/bpf/%.bpf.o
	$(call say,SKEL,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

-include $(COLLECTOR_OBJECTS:.o=.d) $(BPF_SOURCES:%.c=$(BUILD)/obj/%.d)
