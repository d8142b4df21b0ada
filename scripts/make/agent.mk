# The agent: one library for every stock CPython that it fits, and the sitecustomize that loads it.

AGENT_FOLDER := $(BUILD)/agent
AGENT_SOURCES := $(sort $(wildcard $(patsubst %,probes/%/*.c,agent common python runtime versions)))
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/obj/pic/%.o)
LOADER_OBJECTS := $(addprefix $(BUILD)/obj/pic/probes/agent/,loader/sitecustomize.o abi.o)

# -iquote finds the agent's own Python.h and tables, and leaves <poll.h> to the system. A process
# may have no sanitizer, whatever the collector has.
AGENT_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden -fno-plt -Wall -D_GNU_SOURCE \
	-iquote probes/agent -Iprobes -Iinclude -isystem $(BUILD)/gen $(CPPFLAGS) \
	$(filter-out -fsanitize%,$(CFLAGS))
# CPython may keep pointers into the library until the process ends.
link_agent = $(CC) -shared -pthread -Wl,-z,nodelete,--build-id $(LDFLAGS) -o $@.new $^ && mv $@.new $@

# Only these Pythons look for a module under such a name.
AGENT_TAGS := 312 313 314 315 314t
AGENT_PLATFORM := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))-linux-gnu
LOADER_NAMES := $(AGENT_TAGS:%=$(AGENT_FOLDER)/sitecustomize.cpython-%-$(AGENT_PLATFORM).so)
LOADER_TEXTS := $(addprefix $(AGENT_FOLDER)/,encodings.py _vmtally_pytest.py vmtally-preload.pth)
PLUGIN := $(patsubst scripts/%,$(AGENT_FOLDER)/plugin/%,$(wildcard scripts/pytest_vmtally/*.py))
AGENT := $(AGENT_FOLDER)/vmtally.so $(LOADER_TEXTS) $(LOADER_NAMES) $(PLUGIN) \
	$(AGENT_FOLDER)/__pycache__

.PHONY: agent stock-pythons
agent: $(AGENT) ## the agent for stock CPython, without building an interpreter
all: $(AGENT)
$(BUILD)/vmtally: | $(AGENT)

$(AGENT_FOLDER)/vmtally.so: $(AGENT_OBJECTS)
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D) && $(link_agent)

$(AGENT_FOLDER)/vmtally-loader.so: $(LOADER_OBJECTS)
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D) && $(link_agent)

$(LOADER_NAMES): $(AGENT_FOLDER)/vmtally-loader.so
	$(Q)ln -sf $(<F) $@

$(LOADER_TEXTS): $(AGENT_FOLDER)/%: probes/agent/loader/%
	$(Q)install -Dm644 $< $@

# Python saves a compiled module before it runs it, so the module itself cannot prevent that.
$(AGENT_FOLDER)/__pycache__: $(AGENT_FOLDER)/encodings.py
	$(Q)rm -rf $@ && echo 'A file, so that no program writes compiled modules here.' >$@

$(PLUGIN): $(AGENT_FOLDER)/plugin/%: scripts/%
	$(Q)install -Dm644 $< $@

$(BUILD)/obj/pic/%.o: %.c | $(TABLES)
	$(call say,CC,$< for the agent)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(AGENT_CFLAGS) -MD -MP -c -o $@ $<

MIDDLEWARE := $(BUILD)/gen/middleware.py.h
$(BUILD)/obj/pic/probes/python/module.o: $(MIDDLEWARE)
$(MIDDLEWARE): probes/tools/quote.sed probes/python/middleware.py
	$(Q)mkdir -p $(@D) && sed -f $^ >$@.new && mv $@.new $@

tidy/probes/agent/%: TIDY_FLAGS = $(AGENT_CFLAGS)

stock-pythons: ## every stock CPython that can be sampled, for tests (needs micromamba)
	$(Q)scripts/build/stock-pythons.sh $(BUILD)/stock

-include $(AGENT_OBJECTS:.o=.d) $(LOADER_OBJECTS:.o=.d)
