# For example: make pytest PYTEST_OPTIONS='tests/vm -k rare'

PYTEST_OPTIONS ?= -n 2

.PHONY: test pytest
test: ## install what is missing, build, and run every check and test
	$(call install_packages,build lint test unpacked)
	$(Q)$(MAKE) $(AGAIN) all
	$(Q)$(MAKE) $(AGAIN) -j$(JOBS) --output-sync lint
	$(Q)$(MAKE) $(AGAIN) unit-test
	$(Q)$(MAKE) $(AGAIN) pytest

pytest: all $(SHARED_PYTHON) reference ## the tests in tests/; PYTEST_OPTIONS picks some
	$(Q)VMTALLY_BUILD=$(BUILD) $(HOST_PYTHON) -B -m pytest $(PYTEST_OPTIONS)
