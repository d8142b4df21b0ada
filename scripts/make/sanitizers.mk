# The collector under ASan and UBSan. `make test` runs its unit tests and tests/sanitized.

# Beside the plain collector, so that it finds the same interpreter and agent.
SANITIZED := $(BUILD)/vmtally-sanitized
SANITIZER_CFLAGS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZE := BUILD=$(BUILD)/sanitized CC=$(CLANG) CFLAGS='$(SANITIZER_CFLAGS)' AGENT=

.PHONY: sanitized unit-test-sanitized test-sanitizers
sanitized:
	$(call install_packages,test)
	$(Q)$(MAKE) $(AGAIN) $(SANITIZE) $(BUILD)/sanitized/vmtally
	$(Q)install -p $(BUILD)/sanitized/vmtally $(SANITIZED)

unit-test-sanitized: sanitized
	$(Q)$(MAKE) $(AGAIN) $(SANITIZE) unit-test

test-sanitizers: all $(SHARED_PYTHON) reference stock-pythons unit-test-sanitized ## the collector's tests under ASan and UBSan
	$(call install_packages,test unpacked)
	$(Q)VMTALLY_COLLECTOR=$(SANITIZED) $(PYTEST) $(PYTEST_OPTIONS) \
		$(addprefix tests/,sanitized results stat live sample agent)
