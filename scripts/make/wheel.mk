# The wheel: the collector with its libraries linked in, the agent, and the pytest plugin.

WHEEL_STAGE := $(BUILD)/wheel$(if $(MUSL),-musl)
STRIP ?= strip
# glibc stays shared, so that users, locales and character sets are the system's. For a system that
# has musl instead, it is linked in too.
GLIBC_LINK = $(if $(MUSL),-static,-Xlinker -Bdynamic) -lm
# The parts of libdw that read compressed files are not used.
STATIC_LIBS = -lsupc++ $(filter-out -ldl -lm -lpthread -pthread -lbz2 -llzma, \
	$(shell $(PKG_CONFIG) --static --libs $(PACKAGES)))

$(WHEEL_STAGE)/vmtally: $(BUILD)/obj/collector/main.o $(BUILD)/libvmtally.a
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -pthread -Wl,--trace,--strip-debug \
		-Wl,-Bstatic,--start-group $(STATIC_LIBS) -Wl,--end-group $(GLIBC_LINK) >$(@D)/linked.txt

.PHONY: wheel wheel-stage
# A wheel cannot hold links, so each name of the loader is a copy.
wheel-stage: $(WHEEL_STAGE)/vmtally $(AGENT)
	$(Q)rm -rf $(WHEEL_STAGE)/agent
	$(Q)install -Dt $(WHEEL_STAGE)/agent $(filter-out $(PLUGIN),$(AGENT))
	$(Q)install -Dt $(WHEEL_STAGE)/agent/plugin/pytest_vmtally $(PLUGIN)
	$(Q)$(STRIP) --strip-debug $(WHEEL_STAGE)/agent/*.so

wheel: ## a wheel for stock CPython, under build/; it builds no interpreter. MUSL=1: for Alpine
	$(call install_packages,wheel)
	$(Q)$(MAKE) $(AGAIN) wheel-stage
	$(Q)$(HOST_PYTHON) -B scripts/package/wheel_backend.py $(WHEEL_STAGE) "$(or $(WHEEL_FOLDER),$(BUILD))"
